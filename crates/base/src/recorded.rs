//! The messages of another agent, the same whichever API or framework wrote them.
//!
//! `models` reads them, and the referee decides what they mean for a run.

use serde_json::Value;

/// One thing that a model was told, or said.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// A system or developer message.
    Instructions(String),
    /// What was sent to the model between two replies, in one message.
    Sent(Sent),
    /// One turn of the model, which may have been recorded as several messages.
    Reply(Reply),
}

/// A message to the model. One message may hold both results and text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sent {
    /// The results of calls.
    pub results: Vec<ToolResult>,
    /// The pieces of text that were sent in the user's name. There are none in a message that is
    /// only a picture, and no list at all in one that holds nothing of the user's.
    pub words: Option<Vec<String>>,
    /// Text that the framework marks as its own, such as a request to try again.
    pub notes: Vec<String>,
}

/// What the model said in one turn, without its reasoning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Its words, and the place of the message that holds them, from 0.
    pub text: Option<(usize, String)>,
    /// Its calls.
    pub calls: Vec<Call>,
}

/// A call of a tool that the agent runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The place of the message that holds it, from 0.
    pub message: usize,
    /// Its id, which may be empty or repeated.
    pub id: String,
    /// The tool, as the model named it.
    pub tool: String,
    /// The arguments, or their text if that is not JSON.
    pub arguments: Value,
}

/// What came back from a call.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    /// The call's id, or empty text if the result names none.
    pub id: String,
    /// The result as the model saw it.
    pub text: String,
    /// The data in that text, or else the text itself.
    pub record: Value,
    /// What the framework says of the call.
    pub mark: Mark,
}

/// What a framework says of a call, apart from the result's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It says nothing, or that the tool returned.
    Returned,
    /// The call failed, or was not made.
    Failed,
    /// The framework stopped waiting, so the call may or may not have taken effect.
    Interrupted,
}
