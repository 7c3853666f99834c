//! A conversation as its user saw it, which is less than the model was sent.

use jiff::Timestamp;
use remitrun_referee::Confirmation;
use remitrun_store::{RunStatus, SavedRun, Scope};
use serde::{Deserialize, Serialize};

use super::history::SHOWN;
use super::job::{Conversation, State, read_json};
use crate::{Error, Records};

/// A message of the user's, or a text that the user was shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shown {
    role: Role,
    text: String,
    run: String,
    time: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    User,
    Assistant,
}

/// What a chat page needs to show a conversation again. It serialises to the JSON of its route.
#[derive(Debug, Default, Serialize)]
pub struct Chat {
    messages: Vec<Shown>,
    /// The pause that the next message would end.
    confirmation: Option<Confirmation>,
    /// The pauses that no message ends, since their runs have waited for an approver.
    waiting: Vec<Confirmation>,
}

impl State {
    pub(super) fn show(&mut self, role: Role, text: &str) {
        if self.run.request().conversation.is_some() && !self.run.is_relayed() && !text.is_empty() {
            let (text, run) = (text.to_owned(), self.run.id().to_owned());
            self.shown.push(Shown { role, text, run, time: Timestamp::now() });
        }
    }
}

impl Records {
    /// A conversation's messages and pauses, while it is kept. It waits for no run that is under way.
    #[doc(hidden)]
    pub async fn chat(&self, scope: &Scope, name: &str) -> Result<Option<Chat>, Error> {
        if name.starts_with(super::relay::RESERVED) {
            return Ok(None);
        }
        let found = self.store().conversation(scope, name).await?;
        let mut chat = Chat::default();
        // An open run has a later view than the conversation, which is saved when the run ends.
        let (lists, aside, latest) = match (state_of(found.open)?, found.state) {
            (Some((state, pause)), _) => {
                chat.confirmation = pause;
                (state.lists, state.dialogue.aside, state.shown)
            }
            (None, Some(state)) => {
                let Conversation { lists, dialogue, .. } = read_json(name, &state)?;
                (lists, dialogue.aside, Vec::new())
            }
            (None, None) => return Ok(None),
        };
        let stored = lists.iter().find(|list| list.name == SHOWN).map_or(0, |list| list.stored);
        for item in self.store().list_start(scope, name, SHOWN, stored).await? {
            chat.messages.push(read_json(name, &item)?);
        }
        chat.messages.extend(latest);
        for run in aside {
            if let Some((state, pause)) = state_of(self.store().run(&run).await?)? {
                chat.messages.extend(state.shown);
                chat.waiting.extend(pause);
            }
        }
        Ok(Some(chat))
    }
}

/// A run's state, and its pause if that can be answered.
fn state_of(saved: Option<SavedRun>) -> Result<Option<(State, Option<Confirmation>)>, Error> {
    let Some(SavedRun { id, status, state: Some(state), .. }) = saved else { return Ok(None) };
    let state: State = read_json(&id, &state)?;
    let pause = state.run.confirmation().filter(|_| status == RunStatus::Paused).cloned();
    Ok(Some((state, pause)))
}
