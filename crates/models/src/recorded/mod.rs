//! Reads the messages that another agent sent or saved.
//!
//! Formats are mixed in practice: a LangChain message may hold Anthropic's blocks, for example. So
//! no format is chosen for a whole conversation. Each message, and each part of one, is offered to
//! the readers below until one knows its shape. What none of them knows is an error, because it
//! might be a call. To add a format, write such a reader and list it in `MESSAGES` or `PARTS`.

mod agents;
mod langchain;
mod pydantic;
mod python;
mod result;
mod vercel;

use remitrun_base::recorded::{Call, Message, Reply, Sent, ToolResult};
use serde_json::{Map, Value};

pub use self::agents::saved_run;
pub(crate) use self::result::{failed_if, tool_result};
pub(crate) use self::vercel::holds_results;
use crate::NOTE;
use crate::wire::{anthropic, chat, list, responses, text};

/// The most messages, and the most calls, in one conversation.
const MAX_COUNT: usize = 10_000;

/// Each takes in a message and returns `Some`, or returns `None` if the shape is not its own.
const MESSAGES: [fn(&mut Reader, &Value) -> Option<()>; 6] = [
    langchain::read_message,
    pydantic::read_message,
    agents::read_message,
    vercel::read_message,
    responses::request::read_message,
    chat::request::read_message,
];

/// Each is given a part's `type`, and the part.
const PARTS: [fn(&str, &Value) -> Option<Part>; 5] = [
    chat::request::read_part,
    anthropic::request::read_part,
    responses::request::read_part,
    langchain::read_part,
    vercel::read_part,
];

/// A message that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("message {message}: {cause}")]
pub struct MessageError {
    message: usize,
    cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("`{0:.64}` is a tool that the provider runs or defines, which Remit cannot judge")]
    Hosted(String),
    #[error("Remit cannot read `{0:.64}`, which might be a call")]
    Unknown(String),
    #[error("unknown role `{0:.40}`")]
    Role(String),
    #[error("it has no `role` or `type`")]
    NoRole,
    #[error("`{0}` is not a list")]
    NotAList(&'static str),
    #[error("a call has no `name`")]
    NoName,
    #[error("it holds a call, but is not the assistant's")]
    MisplacedCall,
    #[error("there are more than {MAX_COUNT} {0}")]
    TooMany(&'static str),
}

/// Reads a conversation, or names the first message that cannot be read.
pub fn read(messages: &[Value]) -> Result<Vec<Message>, MessageError> {
    Reader::default().read_whole(messages)
}

/// Reads a history whose replies have come through the proxy, which has let no unknown call pass. So a
/// tool that the provider ran is no error here, and nor is an unknown part that does not look like a call.
pub fn read_proxied(messages: &[Value]) -> Result<Vec<Message>, MessageError> {
    Reader { is_proxied: true, ..Reader::default() }.read_whole(messages)
}

/// Reads what can be read, for a caller that judges nothing.
pub(crate) fn skim(messages: &[Value]) -> Vec<Message> {
    Reader::default().read_each(messages).messages
}

/// Whether a value has the shape of a message, rather than of a tool's definition.
pub fn is_message(value: &Value) -> bool {
    MESSAGES.iter().any(|read| read(&mut Reader::default(), value).is_some())
}

/// The text of instructions that stand outside the messages, as Anthropic's `system` does.
pub fn instructions(content: &Value) -> Option<Message> {
    let mut reader = Reader::default();
    reader.add(Speaker::System, parts(content));
    reader.messages.pop()
}

/// An id as text, which is empty if there is none.
pub fn id_text(id: &Value) -> String {
    match id {
        Value::String(id) => id.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Whose message it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Speaker {
    System,
    User,
    Model,
    /// The framework, with results or notes.
    Tool,
}

/// A piece of a message.
#[derive(Clone)]
pub(crate) enum Part {
    Text(String),
    /// Text that the framework marks as its own.
    Note(String),
    Call(Call),
    Result(ToolResult),
    /// A picture, a file or a sound.
    Media,
    /// Reasoning or bookkeeping, which is known to be neither words nor a call.
    Other,
    Unreadable(Cause),
}

impl Part {
    pub(crate) fn text(words: &Value) -> Self {
        Self::Text(text(words).to_owned())
    }

    pub(crate) fn call(id: &Value, tool: &Value, arguments: &Value) -> Self {
        let Some(tool) = tool.as_str() else { return Self::Unreadable(Cause::NoName) };
        let arguments = match arguments {
            Value::String(text) if !text.trim().is_empty() => {
                result::json(text).unwrap_or_else(|| arguments.clone())
            }
            Value::String(_) | Value::Null => Value::Object(Map::new()),
            other => other.clone(),
        };
        Self::Call(Call { message: 0, id: id_text(id), tool: tool.to_owned(), arguments })
    }

    pub(crate) fn hosted(name: &str) -> Self {
        Self::Unreadable(Cause::Hosted(name.to_owned()))
    }

    pub(crate) fn unknown(name: &str) -> Self {
        Self::Unreadable(Cause::Unknown(name.to_owned()))
    }
}

/// The parts of a message's `content`.
pub(crate) fn parts(content: &Value) -> Vec<Part> {
    match content {
        Value::Array(items) => items.iter().map(part).collect(),
        Value::Null => Vec::new(),
        one => vec![part(one)],
    }
}

fn part(value: &Value) -> Part {
    match (value, value["type"].as_str()) {
        (_, Some(kind)) => {
            PARTS.iter().find_map(|read| read(kind, value)).unwrap_or_else(|| Part::unknown(kind))
        }
        (Value::Object(members), _) => match members.keys().find(|name| *name != "text") {
            Some(name) => Part::unknown(name),
            None => Part::text(&value["text"]),
        },
        (Value::String(_), _) => Part::text(value),
        _ => Part::unknown(&value.to_string()),
    }
}

/// The parts that `read` makes of each element of a member, which must be a list or absent.
pub(crate) fn each(owner: &Value, name: &'static str, read: impl Fn(&Value) -> Part) -> Vec<Part> {
    match &owner[name] {
        Value::Array(_) | Value::Null => list(&owner[name]).iter().map(read).collect(),
        _ => vec![Part::Unreadable(Cause::NotAList(name))],
    }
}

/// The first of these members that is not null.
pub(crate) fn first<'a>(object: &'a Value, names: &[&str]) -> &'a Value {
    names.iter().map(|name| &object[name]).find(|it| !it.is_null()).unwrap_or(&Value::Null)
}

/// Refuses a member that has not been read, if its name or its elements suggest calls.
pub(crate) fn stray_calls(message: &Value, read: &[&str]) -> Option<Part> {
    let (name, _) = message.as_object()?.iter().find(|(name, value)| {
        let holds_data =
            !list(value).is_empty() || value.as_object().is_some_and(|it| !it.is_empty());
        let is_call = |(name, kind): (&String, &Value)| {
            let names_call = |kind: &str| kind.ends_with("call") || kind == "tool_use";
            name.ends_with("type") && kind.as_str().is_some_and(names_call)
        };
        // The parts of `content` are read one by one.
        let mut members = list(value).iter().filter_map(Value::as_object).flatten();
        let lists_call = *name != "content" && members.any(is_call);
        holds_data
            && !read.contains(&name.as_str())
            && (lists_call
                || ["call", "tool", "function"]
                    .iter()
                    .any(|word| name.to_lowercase().contains(word)))
    })?;
    Some(Part::unknown(name))
}

/// A conversation as far as it has been read.
#[derive(Default)]
pub(crate) struct Reader {
    messages: Vec<Message>,
    /// The place of the message that is being read.
    index: usize,
    calls: usize,
    /// Whether the last reply is made of Responses items, which hold one call each.
    is_in_items: bool,
    /// The instructions that pydantic-ai last sent. It repeats them in every request.
    instructions: String,
    is_proxied: bool,
    error: Option<MessageError>,
}

impl Reader {
    fn read_whole(self, messages: &[Value]) -> Result<Vec<Message>, MessageError> {
        if messages.len() > MAX_COUNT {
            return Err(MessageError { message: MAX_COUNT, cause: Cause::TooMany("messages") });
        }
        let reader = self.read_each(messages);
        reader.error.map_or(Ok(reader.messages), Err)
    }

    fn read_each(mut self, messages: &[Value]) -> Self {
        for (index, message) in messages.iter().enumerate() {
            self.index = index;
            self.read(message);
        }
        self
    }

    fn read(&mut self, message: &Value) {
        if !MESSAGES.iter().any(|read| read(self, message).is_some()) {
            let kind = message["type"].as_str().filter(|kind| *kind != "message");
            self.refuse(kind.map_or(Cause::NoRole, |kind| Cause::Unknown(kind.to_owned())));
        }
    }

    /// Reading goes on, for the sake of [`skim`].
    pub(crate) fn refuse(&mut self, cause: Cause) {
        let is_harmless = match &cause {
            Cause::Hosted(_) => true,
            Cause::Unknown(name) => !name.contains("call") && !name.contains("tool_use"),
            _ => false,
        };
        if self.is_proxied && is_harmless {
            return;
        }
        self.error.get_or_insert(MessageError { message: self.index, cause });
    }

    /// Takes in one message. Results in a message of the model's follow its reply.
    pub(crate) fn add(&mut self, speaker: Speaker, parts: Vec<Part>) {
        let (mut sent, mut calls, mut texts) = (Sent::default(), Vec::new(), Vec::new());
        let mut has_media = false;
        for part in parts {
            match part {
                // Remit's own notes quote what it has rejected, which must not become the user's words.
                Part::Text(text) if speaker == Speaker::User && text.starts_with(NOTE) => {
                    sent.notes.push(text)
                }
                Part::Text(text) => texts.push(text),
                Part::Note(text) => sent.notes.push(text),
                Part::Call(_) if speaker != Speaker::Model => self.refuse(Cause::MisplacedCall),
                Part::Call(call) => calls.push(Call { message: self.index, ..call }),
                Part::Result(result) => sent.results.push(result),
                Part::Media => has_media = true,
                Part::Other => {}
                Part::Unreadable(cause) => self.refuse(cause),
            }
        }
        match speaker {
            Speaker::System if texts.is_empty() => {}
            Speaker::System => self.messages.push(Message::Instructions(texts.join("\n"))),
            Speaker::User if has_media || !texts.is_empty() || sent == Sent::default() => {
                sent.words = Some(texts);
            }
            Speaker::User | Speaker::Tool => sent.notes.extend(texts),
            Speaker::Model => self.add_reply(&texts.join("\n"), calls),
        }
        if sent != Sent::default() {
            self.messages.push(Message::Sent(sent));
        }
    }

    /// Takes in a Responses item of the model's. Items that follow each other are one reply, with
    /// any text just before or after them.
    pub(crate) fn add_item(&mut self, item: Part) {
        let mut calls = Vec::new();
        match item {
            Part::Call(call) => calls.push(Call { message: self.index, ..call }),
            Part::Unreadable(cause) => self.refuse(cause),
            _ => {}
        }
        self.count(&calls);
        match self.messages.last_mut() {
            Some(Message::Reply(reply)) if self.is_in_items || reply.calls.is_empty() => {
                reply.calls.extend(calls);
                self.is_in_items = !reply.calls.is_empty();
            }
            _ => {
                self.is_in_items = !calls.is_empty();
                self.messages.push(Message::Reply(Reply { text: None, calls }));
            }
        }
    }

    fn add_reply(&mut self, text: &str, calls: Vec<Call>) {
        self.count(&calls);
        let text = (!text.trim().is_empty()).then(|| (self.index, text.to_owned()));
        match self.messages.last_mut() {
            Some(Message::Reply(reply)) if self.is_in_items && calls.is_empty() => {
                match (&mut reply.text, text) {
                    (Some((_, earlier)), Some((_, more))) => earlier.extend(["\n", &more]),
                    (earlier @ None, text) => *earlier = text,
                    _ => {}
                }
            }
            _ => {
                self.messages.push(Message::Reply(Reply { text, calls }));
                self.is_in_items = false;
            }
        }
    }

    fn count(&mut self, calls: &[Call]) {
        self.calls += calls.len();
        if self.calls > MAX_COUNT {
            self.refuse(Cause::TooMany("calls"));
        }
    }
}
