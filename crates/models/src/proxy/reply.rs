//! A provider's reply in its plain form, with the edits that the proxy may make to it.

use serde_json::{Map, Value, json};

use super::{Offered, Refusal};
use crate::wire::{Decoder, list, read_body, text, whole_body};
use crate::{Api, Arguments, ModelError, Reply};

/// The tools that OpenAI runs itself. The item of each is its name with `_call`.
const HOSTED: [&str; 6] =
    ["code_interpreter", "file_search", "image_generation", "mcp", "tool_search", "web_search"];

/// A reply that is arriving, plain or streamed.
pub struct Reading(Api, Decoder);

impl Reading {
    /// Begins to read.
    pub fn new(api: Api) -> Self {
        Self(api, Decoder::new(api))
    }

    /// Takes more of the body.
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), ModelError> {
        self.1.push(chunk)?;
        self.1.take_words();
        Ok(())
    }

    /// Whether a stream has given all that it will.
    pub fn is_complete(&self) -> bool {
        self.1.is_complete()
    }

    /// The reply, if it is whole.
    pub fn finish(self) -> Result<Whole, ModelError> {
        Whole::new(self.0, self.1.into_body()?)
    }
}

/// A whole reply.
#[derive(Clone, Debug)]
pub struct Whole {
    pub(super) api: Api,
    pub(super) body: Value,
    /// What Remit reads in it.
    pub reply: Reply,
    /// Whether it differs from what the provider sent.
    pub(super) is_edited: bool,
}

impl Whole {
    /// Reads a reply in its plain form.
    pub fn new(api: Api, body: Value) -> Result<Self, ModelError> {
        let mut reply = read_body(api, &body)?;
        reply.cut_off |= !reply.calls.is_empty() && reply.refusal.is_some();
        Ok(Self { api, body, reply, is_edited: false })
    }

    /// A reply that is nothing but these words of Remit's. `id` must be unique.
    pub fn of_words(api: Api, id: &str, model: &str, words: &str) -> Self {
        let reply = Reply { text: words.to_owned(), ..Reply::default() };
        let mut body = whole_body(api, id, model, &reply);
        let created = ["created", "created_at"].into_iter().find(|name| body.get(name).is_some());
        created.into_iter().for_each(|name| body[name] = jiff::Timestamp::now().as_second().into());
        Self { api, body, reply, is_edited: true }
    }

    /// Gives it the usage of the reply that it stands in for.
    pub fn charge_as(&mut self, other: &Self) {
        if other.body["usage"].is_object() {
            self.body["usage"] = other.body["usage"].clone();
        }
    }

    /// Its JSON.
    pub fn body(&self) -> &Value {
        &self.body
    }

    /// Its id, or empty text.
    pub fn id(&self) -> &str {
        text(&self.body["id"])
    }

    /// Makes it a reply that has this id and has cost nothing, since the client was told its usage before.
    pub fn reissue(&mut self, id: &str) {
        let blank = Self::of_words(self.api, id, "", "");
        self.body["id"] = blank.id().into();
        self.charge_as(&blank);
        self.is_edited = true;
    }

    /// The ids of its calls, as the provider gave them.
    pub fn call_ids(&self) -> Vec<String> {
        let calls = self.parts().iter().filter(|part| is_call(self.api, part));
        calls.map(|call| super::history::call_id(call).to_owned()).collect()
    }

    /// All that a user would read in it.
    pub fn words(&self) -> String {
        // Anthropic's reason for a refusal is the provider's own, and no part of the message.
        let refusal = self.reply.refusal.as_deref().filter(|_| self.api != Api::AnthropicMessages);
        format!("{}{}", self.reply.text, refusal.unwrap_or_default())
    }

    /// Its blocks, its items, or on Chat its calls.
    pub(super) fn parts(&self) -> &[Value] {
        list(self.body.pointer(parts_at(self.api)).unwrap_or(&Value::Null))
    }

    fn call_mut(&mut self, position: usize) -> Option<&mut Value> {
        let (api, parts) = (self.api, self.body.pointer_mut(parts_at(self.api))?.as_array_mut()?);
        self.is_edited = true;
        parts.iter_mut().filter(|part| is_call(api, part)).nth(position)
    }

    /// Replaces the arguments of the call at this position.
    pub fn set_arguments(&mut self, position: usize, arguments: Value) {
        let api = self.api;
        let Some(call) = self.call_mut(position) else { return };
        match api {
            Api::AnthropicMessages => call["input"] = arguments.clone(),
            Api::OpenaiResponses => call["arguments"] = arguments.to_string().into(),
            Api::OpenaiChat => call["function"]["arguments"] = arguments.to_string().into(),
        }
        self.reply.calls[position].arguments = Arguments::Json(arguments);
    }

    /// Replaces the id of the call at this position.
    pub fn set_call_id(&mut self, position: usize, id: String) {
        let name = if self.api == Api::OpenaiResponses { "call_id" } else { "id" };
        if let Some(call) = self.call_mut(position) {
            call[name] = id.as_str().into();
            self.reply.calls[position].id = id;
        }
    }

    /// Refuses a reply with something that a client might run, and that is not a call of a function.
    pub fn check(&self, offered: &dyn Offered) -> Result<(), Refusal> {
        let refuse = |what: String| {
            Err(Refusal::new(
                502,
                "unjudged_reply",
                format!("Remit cannot judge the provider's reply: {what}"),
            ))
        };
        let message = &self.body["choices"][0]["message"];
        if list(&self.body["choices"]).len() > 1 {
            return refuse("it has several choices".to_owned());
        }
        if !text(&message["function_call"]["name"]).is_empty() {
            return refuse("it has a `function_call`, which is the old form of a call".to_owned());
        }
        let others = self.parts().iter().filter(|part| !is_call(self.api, part));
        for part in others.chain(list(&message["content"])) {
            let kind = text(&part["type"]);
            match hosted_names(part) {
                Some([name, family]) if !(offered.may_host(name) || offered.may_host(family)) => {
                    return refuse(format!(
                        "the provider has run `{name:.64}`, which the contract does not allow"
                    ));
                }
                None if may_be_a_call(part) => {
                    return refuse(format!("`{kind:.64}` is an unknown kind of call"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The messages that put it into a history.
    pub fn messages(&self) -> Vec<Value> {
        let mut sendable = self.clone();
        // A provider refuses a history with arguments that are not an object.
        for (position, call) in self.reply.calls.iter().enumerate() {
            if call.arguments.object().is_none() {
                sendable.set_arguments(position, json!({}));
            }
        }
        let body = &mut sendable.body;
        match self.api {
            Api::AnthropicMessages => {
                let mut blocks =
                    body["content"].as_array_mut().map(std::mem::take).unwrap_or_default();
                blocks.retain(|block| {
                    block["type"] != "text" || !text(&block["text"]).trim().is_empty()
                });
                vec![json!({ "role": "assistant", "content": blocks })]
            }
            Api::OpenaiResponses => {
                body["output"].as_array_mut().map(std::mem::take).unwrap_or_default()
            }
            Api::OpenaiChat => {
                let given = body["choices"][0]["message"].as_object().into_iter().flatten();
                let is_idle =
                    |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
                let given = given.filter(|(name, it)| !is_idle(it) && *name != "function_call");
                let mut message = Map::from_iter([
                    ("role".into(), "assistant".into()),
                    ("content".into(), Value::Null),
                ]);
                message.extend(given.map(|(name, value)| (name.clone(), value.clone())));
                vec![message.into()]
            }
        }
    }
}

fn parts_at(api: Api) -> &'static str {
    match api {
        Api::AnthropicMessages => "/content",
        Api::OpenaiResponses => "/output",
        Api::OpenaiChat => "/choices/0/message/tool_calls",
    }
}

fn is_call(api: Api, part: &Value) -> bool {
    match api {
        Api::AnthropicMessages => part["type"] == "tool_use",
        Api::OpenaiResponses => part["type"] == "function_call",
        Api::OpenaiChat => {
            part["function"].is_object() && matches!(text(&part["type"]), "" | "function")
        }
    }
}

/// If the part is a call that the provider has run, the names under which a contract may list its tool.
fn hosted_names(part: &Value) -> Option<[&str; 2]> {
    let name = text(&part["name"]);
    match text(&part["type"]) {
        "mcp_tool_use" => Some(["mcp"; 2]),
        "server_tool_use" if name.ends_with("_code_execution") => Some([name, "code_execution"]),
        "server_tool_use" => Some([name; 2]),
        kind => {
            let name = kind.strip_suffix("_call").filter(|name| HOSTED.contains(name))?;
            (part["execution"] != "client").then_some([name; 2])
        }
    }
}

fn may_be_a_call(part: &Value) -> bool {
    let kind = text(&part["type"]);
    let has = |name: &&str| part.get(name).is_some();
    let is_result = kind.ends_with("_result") || kind.ends_with("_output");
    !is_result
        && (["call", "_use", "request"].iter().any(|word| kind.contains(word))
            || ["call_id", "arguments", "input", "action", "custom", "function"].iter().any(has))
}
