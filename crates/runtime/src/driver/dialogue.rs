//! What the model has been told and has said. It is added to at its end, and only now and then
//! cut at its start, so that a provider's cache stays useful.

use std::collections::BTreeMap;

use remitrun_models::{Message, NOTE, Script, Stub, ToolResult};
use remitrun_referee::Feedback;
use serde::{Deserialize, Serialize};

/// What the instructions end with once turns have been left out.
const LEFT_OUT: &str =
    "The start of this conversation is no longer shown to you. What was done in it stays done.";

const MOST_SCRIPTED_MESSAGES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Dialogue {
    pub(super) system: String,
    /// What the model was last told of the date and the input.
    pub(super) context: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<Message>,
    /// How many of the oldest messages were left in the store, and so come before `messages`.
    #[serde(skip)]
    unread: usize,
    /// How many of the oldest messages are no longer sent.
    left_out: usize,
    /// For each model that has shown its limit, the size of the largest request that is likely to fit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) windows: BTreeMap<String, u64>,
    /// The user's last message and the one before, which pick a script.
    pub(super) message: String,
    previous: Option<String>,
    /// The runs that have stepped aside for an approver, until the model is told how they ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) aside: Vec<String>,
    /// What the requests of a conversation stated, for its transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stated: Option<super::transcript::Stated>,
}

impl Dialogue {
    /// Adds the user's message.
    pub(super) fn open_turn(&mut self, instructions: &str, context: String, message: String) {
        let is_first = self.messages.is_empty();
        if is_first || !self.system.starts_with(instructions) {
            self.system = self.system_from(instructions, &context);
        } else if self.context != context {
            self.note(&context);
        }
        self.context = context;
        self.messages.push(Message::User(message.clone()));
        let previous = std::mem::replace(&mut self.message, message);
        self.previous = (!is_first).then_some(previous);
    }

    fn system_from(&self, instructions: &str, context: &str) -> String {
        match self.left_out {
            0 => format!("{instructions}\n\n{context}"),
            _ => format!("{instructions}\n\n{context} {LEFT_OUT}"),
        }
    }

    pub(super) fn push(&mut self, message: Message) {
        self.messages.push(message);
    }

    /// The messages that a request carries.
    pub(super) fn sent(&self) -> &[Message] {
        self.messages_from(self.left_out)
    }

    pub(super) fn left_out(&self) -> usize {
        self.left_out
    }

    /// The messages from this position in the whole conversation on.
    pub(super) fn messages_from(&self, position: usize) -> &[Message] {
        self.messages.get(position.saturating_sub(self.unread)..).unwrap_or_default()
    }

    /// The rest of the dialogue, for when its messages are saved apart.
    pub(super) fn without_messages(&mut self) -> Self {
        let messages = std::mem::take(&mut self.messages);
        let rest = self.clone();
        self.messages = messages;
        rest
    }

    /// Takes the messages back, from position `first` on.
    pub(super) fn restore(&mut self, first: usize, messages: Vec<Message>) {
        (self.unread, self.messages) = (first, messages);
    }

    /// Forgets the messages that were left in the store, so that the dialogue can be saved whole.
    pub(super) fn start_at_first_read(&mut self) {
        self.left_out = self.left_out.saturating_sub(std::mem::take(&mut self.unread));
    }

    /// Keeps a scripted conversation quick to load. A script reads only the last two messages of the user.
    pub(super) fn shorten_for_script(&mut self, instructions: &str) {
        let length = self.sent().len();
        if length > MOST_SCRIPTED_MESSAGES {
            let start = self.turn_starts().into_iter().find(|start| *start >= length / 2);
            self.leave_out(start.unwrap_or(0), instructions);
        }
    }

    /// The user's last message, and all that has followed it.
    pub(super) fn current_turn(&self) -> &[Message] {
        let opens = |it: &Message| matches!(it, Message::User(words) if *words == self.message);
        let sent = self.sent();
        sent.split_at(sent.iter().rposition(opens).unwrap_or(0)).1
    }

    /// Where in [`Self::sent`] each turn starts. The last is the current one.
    pub(super) fn turn_starts(&self) -> Vec<usize> {
        let opens = |it: &Message| matches!(it, Message::User(words) if !words.starts_with(NOTE));
        let current = self.sent().len() - self.current_turn().len();
        let earlier = self.sent().iter().take(current).enumerate();
        earlier.filter(|(_, it)| opens(it)).map(|(start, _)| start).chain([current]).collect()
    }

    /// Stops sending the first `count` messages of [`Self::sent`].
    pub(super) fn leave_out(&mut self, count: usize, instructions: &str) {
        self.left_out += count;
        // The note that gave the present date and input may be among them.
        self.system = self.system_from(instructions, &self.context);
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

    pub(super) fn note(&mut self, note: &str) {
        self.messages.push(Message::User(format!("{NOTE} {note}")));
    }
}
