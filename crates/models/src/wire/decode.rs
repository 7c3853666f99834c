//! Reads a reply, plain or streamed. A stream is first put together into the plain form.

use remitrun_base::events::Events;
use serde_json::{Map, Value};

use super::{anthropic, chat, responses, text};
use crate::{Api, Arguments, Call, ErrorKind, ModelError, Reply, Usage};

const LARGEST_REPLY: usize = 32 << 20;
/// The most values in a plain reply, an event or a call. Each takes about a hundred bytes of
/// memory, however short its text.
const MOST_VALUES: usize = 1_000_000;

/// Puts one API's events together.
pub(super) trait Assembly: Send {
    fn add(&mut self, event: &Value) -> Result<(), ModelError>;
    /// Whether the event that ends a reply has come.
    fn is_complete(&self) -> bool;
    fn into_body(self: Box<Self>) -> Value;
}

/// Reads the body that came with status 200. Its first byte tells its form, as some servers
/// mislabel it and some ignore `stream`.
pub(crate) struct Decoder {
    api: Api,
    size: usize,
    plain: Vec<u8>,
    stream: Option<Stream>,
}

struct Stream {
    api: Api,
    events: Events,
    assembly: Box<dyn Assembly>,
    saw_event: bool,
    /// The reply's words that nobody has taken yet.
    words: String,
    /// Whether the last event has come. What follows it in the same chunk is not read either.
    is_over: bool,
}

impl Decoder {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, size: 0, plain: Vec::new(), stream: None }
    }

    pub(crate) fn push(&mut self, mut chunk: &[u8]) -> Result<(), ModelError> {
        self.size += chunk.len();
        if self.size > LARGEST_REPLY {
            return Err(bad_reply("it is larger than 32 MiB"));
        }
        if self.plain.is_empty() && self.stream.is_none() {
            chunk = chunk.trim_ascii_start();
            match chunk.first() {
                None => return Ok(()),
                Some(b'{' | b'[') => {}
                Some(_) => self.stream = Some(Stream::new(self.api)),
            }
        }
        match &mut self.stream {
            Some(stream) => return stream.push(chunk),
            None => self.plain.extend_from_slice(chunk),
        }
        Ok(())
    }

    /// The words that a stream has brought since the last call.
    pub(crate) fn take_words(&mut self) -> String {
        self.stream.as_mut().map(|stream| std::mem::take(&mut stream.words)).unwrap_or_default()
    }

    /// Whether a stream has given all that it will, though the connection may stay open.
    pub(crate) fn is_complete(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_over)
    }

    pub(crate) fn finish(self) -> Result<Reply, ModelError> {
        read_body(self.api, &self.into_body()?)
    }

    /// The reply in its plain form.
    pub(crate) fn into_body(self) -> Result<Value, ModelError> {
        Ok(match self.stream {
            Some(stream) => stream.finish()?,
            None => parse(&self.plain).map_err(|error| {
                let cause = error.to_string();
                let cause =
                    cause.replace("recursion limit exceeded", "it nests more than 127 deep");
                if error.is_eof() { ended_early() } else { bad_reply(&cause) }
            })?,
        })
    }
}

pub(crate) fn read_body(api: Api, body: &Value) -> Result<Reply, ModelError> {
    if has_error(body) {
        return Err(ModelError::inside_reply(body));
    }
    let reply = match api {
        Api::AnthropicMessages => anthropic::read(body),
        Api::OpenaiResponses => responses::read(body),
        Api::OpenaiChat => chat::read(body),
    }?;
    Ok(Reply {
        usage: Usage::from_wire(api, &body["usage"]),
        model: body["model"].as_str().map(str::to_owned),
        ..reply
    })
}

impl Stream {
    fn new(api: Api) -> Self {
        let assembly: Box<dyn Assembly> = match api {
            Api::AnthropicMessages => Box::<anthropic::Message>::default(),
            Api::OpenaiResponses => Box::<responses::Response>::default(),
            Api::OpenaiChat => Box::<chat::Completion>::default(),
        };
        Self {
            api,
            events: Events::default(),
            assembly,
            saw_event: false,
            words: String::new(),
            is_over: false,
        }
    }

    fn push(&mut self, chunk: &[u8]) -> Result<(), ModelError> {
        self.events.push(chunk).iter().try_for_each(|event| {
            let (name, data) = (&event.name[..], &event.data[..]);
            self.saw_event = true;
            self.is_over |= data == b"[DONE]";
            // The last event of Responses repeats all that its deltas said, so only its words are read.
            if self.is_over
                || name == b"ping"
                || (name.starts_with(b"response.")
                    && name.ends_with(b".delta")
                    && name != b"response.output_text.delta")
            {
                return Ok(());
            }
            match &parse(data) {
                Ok(event) if name == b"error" || has_error(event) => {
                    Err(ModelError::inside_reply(event))
                }
                Ok(event) => self.assembly.add(event).map(|()| {
                    self.words.push_str(words_in(self.api, event));
                    // On Chat the usage follows the last choice.
                    self.is_over = self.api != Api::OpenaiChat && self.assembly.is_complete();
                }),
                // Passing over it could drop a piece of a call's arguments.
                Err(_) if name.is_empty() || data.starts_with(b"{") => {
                    Err(bad_reply("an event is not JSON"))
                }
                Err(_) if name == b"error" => {
                    Err(ModelError::inside_reply(&String::from_utf8_lossy(data).into()))
                }
                Err(_) => Ok(()),
            }
        })
    }

    fn finish(mut self) -> Result<Value, ModelError> {
        // Some servers leave out the last empty line. Half an event is a stream that ended early.
        self.push(b"\n\n").map_err(|error| {
            if error.kind == ErrorKind::BadReply { ended_early() } else { error }
        })?;
        if !self.saw_event {
            return Err(bad_reply("it is neither JSON nor a stream of events"));
        }
        let is_whole = self.assembly.is_complete() || (self.api == Api::OpenaiChat && self.is_over);
        if is_whole { Ok(self.assembly.into_body()) } else { Err(ended_early()) }
    }
}

/// The words for the user that one event adds. Reasoning and a call's arguments are not among them.
fn words_in(api: Api, event: &Value) -> &str {
    match api {
        Api::AnthropicMessages if event["delta"]["type"] == "text_delta" => {
            text(&event["delta"]["text"])
        }
        Api::OpenaiResponses if event["type"] == "response.output_text.delta" => {
            text(&event["delta"])
        }
        Api::OpenaiChat => text(&event["choices"][0]["delta"]["content"]),
        Api::AnthropicMessages | Api::OpenaiResponses => "",
    }
}

/// Reads JSON. Its values are counted first, by `,`, `[` and `{`, so that too many are never built.
pub(crate) fn parse(json: &[u8]) -> serde_json::Result<Value> {
    let marks = || json.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    if json.len() > MOST_VALUES && marks() > MOST_VALUES {
        return Err(serde::de::Error::custom(format!("it has more than {MOST_VALUES} values")));
    }
    remitrun_base::json::from_slice(json)
}

pub(super) fn has_error(body: &Value) -> bool {
    !body["error"].is_null() || body["type"] == "error" || body["object"] == "error"
}

pub(super) fn bad_reply(why: &str) -> ModelError {
    ModelError::sent(ErrorKind::BadReply, format!("cannot read the provider's reply: {why}"))
        .with_help("check the provider's `api` and `url`")
}

fn ended_early() -> ModelError {
    ModelError::sent(ErrorKind::Connection, "the provider's reply ended early")
}

/// Adds a call to a reply whose `cut_off` is known. Arguments that stop short make it cut off,
/// whatever the provider's label.
pub(super) fn add_call(reply: &mut Reply, id: &Value, name: &Value, arguments: &Value) {
    let says_none =
        arguments.is_null() || matches!(arguments.as_str().map(str::trim), Some("" | "null"));
    let arguments = match arguments.as_str() {
        _ if says_none && !reply.cut_off => Arguments::Json(Map::new().into()),
        Some(text) => parse(text.as_bytes()).map(Arguments::Json).unwrap_or_else(|error| {
            reply.cut_off |= error.is_eof();
            Arguments::Malformed(text.to_owned())
        }),
        None => Arguments::Json(arguments.clone()),
    };
    reply.calls.push(Call::new(text(id), text(name), arguments));
}

/// Reads a body as a live model's is read, for the fuzz target.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn read_reply<'a>(
    api: Api,
    mut chunks: impl Iterator<Item = &'a [u8]>,
) -> Result<Reply, ModelError> {
    let mut decoder = Decoder::new(api);
    while !decoder.is_complete()
        && let Some(chunk) = chunks.next()
    {
        decoder.push(chunk)?;
    }
    decoder.finish()
}
