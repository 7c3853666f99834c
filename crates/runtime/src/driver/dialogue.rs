//! What the model has been told and has said. It is only ever added to, which keeps a provider's
//! cache and signed reasoning valid.

use remitrun_models::{Message, NOTE, Script, Stub, ToolResult};
use remitrun_referee::Feedback;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Dialogue {
    pub(super) system: String,
    /// What the model was last told of the date and the input.
    pub(super) context: String,
    pub(super) messages: Vec<Message>,
    /// The user's last message and the one before, which pick a script.
    pub(super) message: String,
    previous: Option<String>,
}

impl Dialogue {
    /// Adds the user's message.
    pub(super) fn open_turn(&mut self, instructions: &str, context: String, message: String) {
        let is_first = self.messages.is_empty();
        if is_first || !self.system.starts_with(instructions) {
            self.system = format!("{instructions}\n\n{context}");
        } else if self.context != context {
            self.note(&context);
        }
        self.context = context;
        self.messages.push(Message::User(message.clone()));
        let previous = std::mem::replace(&mut self.message, message);
        self.previous = (!is_first).then_some(previous);
    }

    /// Adds what the referee has to say about the last reply.
    pub(super) fn take(&mut self, feedback: Feedback) {
        if feedback.forget_reply {
            self.messages.pop_if(|last| matches!(last, Message::Assistant(_)));
        }
        if !feedback.results.is_empty() {
            let results = feedback.results.into_iter();
            let results = results.map(|told| {
                if told.is_error {
                    ToolResult::error(told.content)
                } else {
                    ToolResult::ok(told.content)
                }
            });
            self.messages.push(Message::Results(results.collect()));
        }
        if let Some(note) = feedback.note {
            self.note(&note);
        }
    }

    /// The script for the user's last message.
    pub(super) fn script<'s>(&self, stub: &'s Stub, assistant: &str) -> Option<&'s Script> {
        stub.script(assistant, &self.message, self.previous.as_deref())
    }

    fn note(&mut self, note: &str) {
        self.messages.push(Message::User(format!("{NOTE} {note}")));
    }
}
