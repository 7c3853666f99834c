//! A client's request, and the requests to the provider that are made from it.

use remitrun_base::recorded::Message;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Map, Value, json};

use super::Refusal;
use crate::wire::{list, parse, text};
use crate::{Api, Provider, Usage, recorded};

/// Tokens that a provider adds to ours, such as its own instructions for using tools.
const HIDDEN_TOKENS: u64 = 1024;
/// Providers scale a picture down, so that none takes more tokens than this.
const MOST_IMAGE_TOKENS: usize = 50_000;
/// The members that cap a reply's length, in one API or another.
const OUTPUT_CAPS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// What a thread is given only once, when it is created.
const OPENING: [&str; 2] = ["system", "tools"];

/// What a client has asked for, apart from its messages.
#[derive(Debug)]
pub struct Asked {
    /// The API that it used.
    pub api: Api,
    pub(super) members: Map<String, Value>,
    /// Whether Responses' `input` was plain text.
    was_text: bool,
    /// On Chat, a stream has usage only if the client asks for it.
    pub(super) wants_usage: bool,
}

impl Asked {
    /// Reads a request, and takes its messages out of it.
    pub fn read(api: Api, body: &[u8]) -> Result<(Self, Vec<Value>), Refusal> {
        let body =
            parse(body).map_err(|why| Refusal::bad_request(format!("it is not JSON: {why}")))?;
        let wants_usage = body["stream_options"]["include_usage"] == true;
        let Value::Object(mut members) = body else {
            return Err(Refusal::bad_request("it is not a JSON object"));
        };
        let name = messages_member(api);
        let given = members.entry(name).or_insert(Value::Null).take();
        let was_text = given.is_string();
        let messages = match given {
            Value::Array(messages) => messages,
            Value::String(words) if name == "input" => {
                vec![json!({ "role": "user", "content": words })]
            }
            Value::Null if name == "input" => Vec::new(),
            _ => return Err(Refusal::bad_request(format!("`{name}` is not a list"))),
        };
        Ok((Self { api, members, was_text, wants_usage }, messages))
    }

    pub(super) fn get(&self, name: &str) -> &Value {
        self.members.get(name).unwrap_or(&Value::Null)
    }

    /// The model's name, or empty text.
    pub fn model(&self) -> &str {
        text(self.get("model"))
    }

    /// Whether the reply is to be streamed.
    pub fn streams(&self) -> bool {
        *self.get("stream") == true
    }

    /// Whether the reply's text must be JSON, which cannot be patched up once it has begun.
    pub fn wants_json(&self) -> bool {
        let (text_format, output) =
            (&self.get("text")["format"], &self.get("output_config")["format"]);
        let formats = [self.get("response_format"), self.get("output_format"), text_format, output];
        formats.iter().any(|format| text(&format["type"]).starts_with("json"))
    }

    /// The id of the reply after which the provider is to go on, with the history that it has kept.
    pub fn continues(&self) -> Option<&str> {
        match self.api {
            Api::OpenaiResponses => self.get("previous_response_id").as_str(),
            Api::AnthropicMessages => self.get("thread")["previous_message_id"].as_str(),
            Api::OpenaiChat => None,
        }
    }

    /// Whether the provider will keep the reply, so that a later request may name it.
    pub fn is_kept(&self) -> bool {
        (self.api == Api::OpenaiResponses && *self.get("store") != false) || self.is_thread()
    }

    /// Whether it creates or continues one of Anthropic's threads.
    pub fn is_thread(&self) -> bool {
        self.api == Api::AnthropicMessages && self.get("thread").is_object()
    }

    /// The definitions of the tools on offer, or null.
    pub fn tools(&self) -> &Value {
        self.get("tools")
    }

    /// The instructions that stand outside the messages, or null.
    pub fn system(&self) -> &Value {
        self.get(if self.api == Api::OpenaiResponses { "instructions" } else { "system" })
    }

    /// The same, as the referee reads them.
    pub fn instructions(&self) -> Option<Message> {
        recorded::instructions(self.system())
    }

    /// What later requests of a thread leave out.
    pub fn opening(&self) -> Map<String, Value> {
        let given = OPENING.iter().filter(|_| self.is_thread());
        given
            .filter_map(|name| Some(((*name).to_owned(), self.members.get(*name)?.clone())))
            .collect()
    }

    /// Takes back what the thread's first request gave.
    pub fn reopen(&mut self, opening: Map<String, Value>) {
        self.members.extend(opening);
    }

    /// Refuses what would take a call, or a part of the history, out of the referee's sight.
    pub fn check(&self, checks_text: bool) -> Result<(), Refusal> {
        let has = |name: &str| !self.get(name).is_null();
        let speaks = list(self.get("modalities")).iter().any(|it| it == "audio");
        let faults = [
            (self.model().is_empty(), "it names no `model`"),
            (
                self.model().len() > 256 || self.model().contains('\0'),
                "`model` is not a model's name",
            ),
            (has("n") && *self.get("n") != 1, "`n` must be 1"),
            (has("functions"), "`functions` is the old form of `tools`; use those"),
            (*self.get("background") == true, "a `background` reply is fetched past the proxy"),
            (
                has("conversation"),
                "`conversation` has a history that the proxy has not seen; use `previous_response_id`",
            ),
            (
                self.get("prompt").is_object(),
                "a stored `prompt` has instructions and tools that the proxy cannot see",
            ),
            (speaks && checks_text, "the words of an `audio` reply cannot be checked"),
        ];
        match faults.iter().find(|(is_at_fault, _)| *is_at_fault) {
            Some((_, why)) => Err(Refusal::bad_request(why)),
            None => Ok(()),
        }
    }

    /// The most tokens that the client lets the reply have.
    pub fn output_cap(&self) -> Option<u64> {
        OUTPUT_CAPS.iter().filter_map(|name| self.get(name).as_u64()).max()
    }

    /// Caps the reply, under the name that this provider takes.
    pub fn set_output_cap(&mut self, provider: Option<&Provider>, tokens: u64) {
        let own = provider.filter(|it| it.api == self.api).and_then(|it| it.output_cap.as_deref());
        let is_openai = provider.is_some_and(|it| it.url.is_openai() || it.name == "openai");
        let usual = match self.api {
            Api::OpenaiResponses => "max_output_tokens",
            Api::OpenaiChat if is_openai => "max_completion_tokens",
            Api::OpenaiChat | Api::AnthropicMessages => "max_tokens",
        };
        self.members.insert(own.unwrap_or(usual).to_owned(), tokens.into());
    }

    /// The most that a request with these messages can use. No token is shorter than a byte.
    pub fn worst_case(&self, messages: &[Value], output: u64) -> Usage {
        let members = self.members.values().map(size).sum::<usize>();
        let input = members + messages.iter().map(size).sum::<usize>();
        Usage::new(input as u64 + HIDDEN_TOKENS, output)
    }

    /// The request for the provider. With `continues`, `messages` are those that follow that reply.
    pub fn body(&self, messages: &[Value], continues: Option<&str>) -> Vec<u8> {
        // Writing JSON values to memory cannot fail.
        serde_json::to_vec(&Outgoing { asked: self, messages, continues }).unwrap_or_default()
    }
}

struct Outgoing<'a> {
    asked: &'a Asked,
    messages: &'a [Value],
    continues: Option<&'a str>,
}

impl Serialize for Outgoing<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { asked, messages, continues } = *self;
        let (mut map, is_thread) = (serializer.serialize_map(None)?, asked.is_thread());
        // The ledger needs the usage of a stream, whether or not the client does.
        let needs_usage = asked.api == Api::OpenaiChat && asked.streams();
        for (name, value) in &asked.members {
            match (name.as_str(), messages) {
                ("input", [only]) if asked.was_text => {
                    map.serialize_entry(name, &only["content"])?
                }
                _ if name == messages_member(asked.api) => map.serialize_entry(name, messages)?,
                ("previous_response_id", _) if asked.api == Api::OpenaiResponses => {
                    map.serialize_entry(name, &continues)?;
                }
                ("thread", _) if is_thread => {
                    map.serialize_entry(name, &thread(value, continues))?
                }
                ("system" | "tools", _) if is_thread && continues.is_some() => {}
                ("stream_options", _) if needs_usage => {}
                _ => map.serialize_entry(name, value)?,
            }
        }
        if needs_usage {
            let mut options = asked.get("stream_options").as_object().cloned().unwrap_or_default();
            options.insert("include_usage".to_owned(), true.into());
            map.serialize_entry("stream_options", &options)?;
        }
        map.end()
    }
}

fn thread(given: &Value, continues: Option<&str>) -> Map<String, Value> {
    let mut thread = given.as_object().cloned().unwrap_or_default();
    thread.shift_remove("previous_message_id");
    thread.insert("type".to_owned(), continues.map_or("create", |_| "continue").into());
    thread.extend(continues.map(|id| ("previous_message_id".to_owned(), id.into())));
    thread
}

fn messages_member(api: Api) -> &'static str {
    if api == Api::OpenaiResponses { "input" } else { "messages" }
}

/// About as many bytes as the value has in JSON, with a picture counted by its tokens.
fn size(value: &Value) -> usize {
    match value {
        Value::Object(_)
            if matches!(text(&value["type"]), "image" | "image_url" | "input_image") =>
        {
            MOST_IMAGE_TOKENS.min(value.to_string().len().max(4096))
        }
        Value::Object(members) => members.iter().map(|(name, it)| name.len() + 4 + size(it)).sum(),
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::String(text) => text.len() + 2,
        Value::Number(number) => number.as_str().len(),
        Value::Bool(_) | Value::Null => 5,
    }
}
