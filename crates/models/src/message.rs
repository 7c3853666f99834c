//! What is said to a model and what it says back, the same for every API.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Api, Usage};

/// How a user message begins when it is Remit that speaks.
pub const NOTE: &str = "[remit]";

const LONGEST_NAME: usize = 64;

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The project's name for it, which may hold dots.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments. Clones share it, so they are seen to be equal at once.
    pub parameters: Arc<Value>,
}

impl ToolDefinition {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters: parameters.into() }
    }
}

/// A tool's name in the form that every provider accepts: `orders.lookup` is `orders_lookup`.
pub fn wire_name(name: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(is_allowed) {
        return Cow::Borrowed(name);
    }
    let lead = (!starts_well).then_some('t');
    let rest = name.chars().map(|c| if is_allowed(c) { c } else { '_' });
    Cow::Owned(lead.into_iter().chain(rest).take(LONGEST_NAME).collect())
}

/// One entry in a conversation's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "about half of all messages are replies")]
pub enum Message {
    /// The user's words, or a note that begins with [`NOTE`].
    User(String),
    /// What the model said.
    Assistant(Reply),
    /// The results of the preceding reply's calls, in their order. If that reply had no call or
    /// was cut off, they are sent as a note.
    Results(Vec<ToolResult>),
}

/// What the model is told about one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The result, or why there is none.
    pub content: String,
    /// Whether the call failed or was rejected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    /// The result of a call that worked.
    pub fn ok(content: impl Into<String>) -> Self {
        Self { content: content.into(), is_error: false }
    }

    /// The reason why a call failed or was rejected.
    pub fn error(content: impl Into<String>) -> Self {
        Self { content: content.into(), is_error: true }
    }
}

/// One turn of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// Its words, without reasoning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The calls that it proposes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The reply did not end cleanly, so none of its calls may run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
    /// The model or the provider's filter refused, in these words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The provider's own word for why the reply ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
    /// What it consumed, if the provider said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The model that the provider says replied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) blocks: Option<Blocks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
}

/// Which model gave a reply, and to what request. It decides what of the reply can be sent back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// A digest of the provider and the model.
    pub(crate) model: String,
    /// A digest of the model, instructions, tools and messages, if the reply has blocks. A provider
    /// refuses signed reasoning once any of those has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) prefix: Option<String>,
    /// The provider could not enforce the tools' schemas, so later requests do not ask it to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) refused_strict: bool,
    /// The request had to leave out all earlier signed reasoning, so later requests do too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) restarts_reasoning: bool,
}

/// The parts of a reply that must go back as they came, such as signed reasoning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blocks {
    pub(crate) api: Api,
    pub(crate) items: Vec<Value>,
}

impl Reply {
    /// Whether it was cut off because the model's context window is full.
    pub fn filled_window(&self) -> bool {
        // The second is Mistral's word.
        matches!(self.stop.as_deref(), Some("model_context_window_exceeded" | "model_length"))
    }

    /// Whether the provider broke off, and will go on when the reply is sent back as it is.
    pub fn is_paused(&self) -> bool {
        self.stop.as_deref() == Some("pause_turn")
    }

    /// Whether it holds words, or blocks that go back to the provider.
    pub fn has_content(&self) -> bool {
        !self.text.trim().is_empty() || self.blocks.is_some()
    }

    /// The blocks to send back over `api`. Those of another API, or of half a reply, are no use.
    pub(crate) fn blocks_for(&self, api: Api) -> Option<&[Value]> {
        let is_whole = !self.cut_off || self.is_paused();
        let blocks = self.blocks.as_ref().filter(|blocks| blocks.api == api && is_whole)?;
        Some(&blocks.items)
    }
}

/// A call that a model proposes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The provider's id, which may be empty or repeated: tell calls apart by position.
    pub id: String,
    /// The project's name for the tool, or the model's word if no tool offered has that name.
    pub name: String,
    /// The arguments.
    pub arguments: Arguments,
}

impl Call {
    /// Makes a call.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Arguments) -> Self {
        Self { id: id.into(), name: name.into(), arguments }
    }
}

/// A call's arguments. They are never repaired.
///
/// It is exhaustive, so that a driver must say what the referee is shown of each form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arguments {
    /// Valid JSON, though not always an object.
    Json(Value),
    /// Text that is not JSON.
    Malformed(String),
}

impl Arguments {
    /// The arguments, if they are JSON.
    pub fn json(&self) -> Option<&Value> {
        match self {
            Self::Json(value) => Some(value),
            Self::Malformed(_) => None,
        }
    }

    /// The arguments as a provider would send them.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Json(value) => value.to_string(),
            Self::Malformed(text) => text.clone(),
        }
    }

    /// The arguments, if a provider would take them back.
    pub(crate) fn object(&self) -> Option<&Map<String, Value>> {
        self.json()?.as_object()
    }
}

/// Everything that one request tells a model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Prompt<'a> {
    /// The instructions.
    pub system: &'a str,
    /// The tools on offer.
    pub tools: &'a [ToolDefinition],
    /// The history. A reply's signed reasoning is left out of the request if the model, the
    /// instructions, the tools or any earlier message has changed since the reply was made.
    pub messages: &'a [Message],
    /// The most tokens that the reply may have, reasoning included.
    pub output_tokens: u64,
    /// Ask for at most one call.
    pub one_call: bool,
    /// Ask for a call rather than words. Only a small model is told: some large ones reject it.
    pub must_call: bool,
    /// Ask for no call, and for text that is JSON of this schema.
    pub format: Option<&'a Value>,
    /// The assistant's name, by which a stand-in server settles a tie between scripts.
    pub assistant: Option<&'a str>,
    /// Ask for a streamed reply, even from a provider that is not set to stream.
    pub stream: bool,
}

impl<'a> Prompt<'a> {
    /// A prompt that leaves the model free to call any number of the tools.
    pub fn new(
        system: &'a str,
        tools: &'a [ToolDefinition],
        messages: &'a [Message],
        output_tokens: u64,
    ) -> Self {
        Self {
            system,
            tools,
            messages,
            output_tokens,
            one_call: false,
            must_call: false,
            format: None,
            assistant: None,
            stream: false,
        }
    }
}
