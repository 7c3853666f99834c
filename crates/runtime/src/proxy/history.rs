//! Rebuilds a conversation as the model has seen it.
//!
//! The client's history lacks the rejected replies, has Remit's questions in the model's name, and has
//! arguments that were filled in. Notes in the store hold the difference. They are named after the
//! trail of the reply that they amend or, where the provider keeps the history, after the reply's id.

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_models::Usd;
use remitrun_models::proxy::{self, Asked, Refusal, Trail};
use remitrun_referee::transcript::Shown;
use remitrun_referee::{Contract, Effect, Request};
use remitrun_store::{Note, Scope};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Failure;
use crate::driver::read_json;
use crate::{Error, GuardMode, Models, Runtime};

/// What the model saw in place of one reply of the client's history.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Amendment {
    /// Whether it also stands for the question before it, and for the user's yes.
    pub(super) rewinds: bool,
    pub(super) messages: Vec<Value>,
    /// What the user's latest message had cost by then.
    pub(super) spent: Usd,
}

/// One reply of a conversation whose history the provider keeps.
#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    /// What the provider has come to hold since the link before.
    pub(super) held: Vec<Value>,
    /// What it has yet to be sent.
    pub(super) owed: Vec<Value>,
    /// The provider's id for the end of what it holds.
    pub(super) upstream: Option<String>,
    pub(super) opening: Map<String, Value>,
    pub(super) conversation: Option<String>,
    pub(super) spent: Usd,
    /// The name of the pause, if the reply was Remit's question.
    pub(super) pause: Option<String>,
}

/// A reply that waits for the user's yes.
#[derive(Serialize, Deserialize)]
pub(super) struct Pause {
    /// What the model saw in place of the question, before the reply itself.
    pub(super) before: Vec<Value>,
    pub(super) reply: Value,
    pub(super) shown: Shown,
    /// The request that got the reply.
    pub(super) run: String,
    pub(super) spent: Usd,
}

/// A conversation, as one request shows it.
#[derive(Default)]
pub(super) struct History {
    pub(super) scope: Scope,
    /// It keeps apart the notes of conversations that have the same words.
    salt: String,
    /// The messages as the model sees them.
    pub(super) view: Vec<Value>,
    /// Where those messages begin that stand for the reply which the client is about to get.
    pub(super) start: usize,
    /// How many of them the provider held when the request came, and holds now under `upstream`.
    pub(super) held_before: usize,
    pub(super) held: usize,
    pub(super) upstream: Option<String>,
    /// The trail of the client's history, and that of its latest turn alone.
    pub(super) trail: Trail,
    pub(super) turn: Trail,
    /// The trail after its first reply, which names a conversation that has no name.
    pub(super) first_reply: Option<Trail>,
    pub(super) conversation: Option<String>,
    pub(super) spent: Usd,
    /// The name under which a write is kept for a repeat of this request, and the reply that was.
    pub(super) claim: Option<String>,
    pub(super) repeated: Option<Value>,
    /// The name of the pause that the user has said yes to. The view then ends before its reply.
    pub(super) confirmed: Option<String>,
    pub(super) pause: Option<Pause>,
}

impl History {
    /// `given` are the client's messages.
    pub(super) async fn of(
        runtime: &Runtime,
        contract: &Contract,
        request: &Request,
        mode: GuardMode,
        asked: &mut Asked,
        mut given: Vec<Value>,
    ) -> Result<Self, Failure> {
        let (store, mut history) = (runtime.records().store(), Self::default());
        history.scope.assistant.clone_from(&contract.name);
        history.scope.actor.clone_from(&request.actor.id);
        history.scope.tenant.clone_from(&request.actor.tenant);
        history.conversation.clone_from(&request.conversation);
        let stub =
            if let Models::Stub(stub) = runtime.models() { stub.id() } else { String::new() };
        history.salt = format!("{} {stub} {mode:?} {:?}", asked.api, request.conversation);
        let is_enforced = mode == GuardMode::Enforce;
        history.resolve_references(runtime, &mut given).await?;
        if is_enforced && contract.tools.values().any(|tool| tool.effect == Effect::Write) {
            let whole = (asked.continues(), asked.system(), &request.input, &given);
            let whole = digest::hex(serde_json::to_vec(&whole).unwrap_or_default());
            history.claim = Some(history.name("sent", &whole));
        }

        let user = proxy::users_words(&given);
        let (mut replies, trail) = proxy::replies_in(&given);
        history.first_reply = replies.first().map(|(_, trail)| trail.clone());
        let turn_start = user.as_ref().map_or(0, |(place, _)| *place);
        (history.trail, history.turn) = (trail, proxy::replies_in(&given[turn_start..]).1);
        // Only the message just after a question answers it.
        let answer =
            user.as_ref().filter(|_| replies.last().is_none_or(|(it, _)| it.end <= turn_start));
        let pause = if asked.continues().is_some() {
            // The provider holds the history, so nothing in these messages is amended.
            replies.clear();
            history.follow_thread(runtime, asked).await?
        } else {
            let before = &given[..replies.last().map_or(0, |(place, _)| place.end)];
            let asked_at = proxy::users_words(before).map_or(0, |(place, _)| place);
            (!before.is_empty())
                .then(|| history.name("pause", &proxy::replies_in(&before[asked_at..]).1.0))
        };
        let pause = pause.filter(|_| answer.is_some() && history.claim.is_some());
        if is_enforced {
            hide(contract, &history.view, &mut given);
        }

        let amendments = replies.iter().map(|(_, trail)| history.name("reply", &trail.0));
        let names: Vec<_> = amendments.chain(history.claim.clone()).chain(pause.clone()).collect();
        let mut notes = store.notes(&history.scope, &names).await?;
        let waiting = pause.and_then(|name| Some((name, notes.pop()??)));
        let repeated = history.claim.as_ref().and_then(|_| notes.pop()?);
        history.repeated = repeated.as_ref().map(read).transpose()?;
        renew(runtime, notes.iter().flatten()).await?;

        let is_alone = proxy::is_one_message(&given[replies.last().map_or(0, |(it, _)| it.end)..]);
        let last_reply =
            history.splice(given, replies.into_iter().map(|(place, _)| place).zip(notes))?;
        if answer.is_some() {
            history.spent = Usd::default();
        }
        if let Some((name, note)) = waiting.filter(|_| history.repeated.is_none()) {
            let words = answer.and_then(|(_, words)| words.as_deref()).filter(|_| is_alone);
            if words.is_some_and(|words| contract.is_yes(words, request.locale.as_deref())) {
                history.rewind(name, read(&note)?, last_reply);
            } else {
                store.keep_notes(&history.scope, None, Some(&name), &[]).await?;
            }
        }
        Ok(history)
    }

    /// The name of a note of this kind.
    pub(super) fn name(&self, kind: &str, key: &str) -> String {
        format!("{kind} {key} {}", self.salt)
    }

    /// A client of Responses may name an item of an earlier reply, and not repeat it.
    async fn resolve_references(
        &self,
        runtime: &Runtime,
        given: &mut [Value],
    ) -> Result<(), Failure> {
        let references: Vec<_> =
            given.iter_mut().filter(|it| it["type"] == "item_reference").collect();
        let names: Vec<_> = references.iter().map(|it| item_name(&it["id"])).collect();
        let notes = runtime.records().store().notes(&self.scope, &names).await?;
        for (reference, note) in references.into_iter().zip(&notes) {
            *reference = read(note.as_ref().ok_or_else(|| unseen(reference["id"].as_str()))?)?;
        }
        Ok(renew(runtime, notes.iter().flatten()).await?)
    }

    /// Takes in the history that the request continues, and gives the name of the pause at its end.
    async fn follow_thread(
        &mut self,
        runtime: &Runtime,
        asked: &mut Asked,
    ) -> Result<Option<String>, Failure> {
        let name = link_name(asked.continues().unwrap_or_default());
        let notes = runtime.records().store().thread(&self.scope, &name).await?;
        renew(runtime, &notes).await?;
        let mut last = None;
        for note in &notes {
            let mut link: Link = read(note)?;
            self.view.append(&mut link.held);
            asked.reopen(std::mem::take(&mut link.opening));
            last = Some(link);
        }
        let last = last.ok_or_else(|| unseen(asked.continues()))?;
        (self.held_before, self.held) = (self.view.len(), self.view.len());
        self.view.extend(last.owed);
        (self.upstream, self.spent) = (last.upstream, last.spent);
        self.conversation = self.conversation.take().or(last.conversation);
        Ok(last.pause)
    }

    /// Adds the client's messages to the view, with each reply as the model saw it. It gives the place
    /// in the view where the last of those replies begins.
    fn splice(
        &mut self,
        given: Vec<Value>,
        replies: impl Iterator<Item = (std::ops::Range<usize>, Option<Note>)>,
    ) -> Result<Option<usize>, Error> {
        let (mut given, mut taken, mut last_reply) = (given.into_iter(), 0, None);
        for (place, note) in replies {
            self.view.extend(given.by_ref().take(place.start - taken));
            let own: Vec<_> = given.by_ref().take(place.len()).collect();
            taken = place.end;
            let amendment = match note {
                Some(note) => read(&note)?,
                None => Amendment { messages: own, ..Amendment::default() },
            };
            if let Some(question) = last_reply.filter(|_| amendment.rewinds) {
                self.view.truncate(question);
            }
            (last_reply, self.spent) = (Some(self.view.len()), amendment.spent);
            self.view.extend(amendment.messages);
        }
        self.view.extend(given);
        self.start = self.view.len();
        Ok(last_reply)
    }

    /// Takes the question and the yes out of the view, since the model has seen neither.
    fn rewind(&mut self, name: String, mut pause: Pause, question: Option<usize>) {
        self.view.truncate(question.unwrap_or(self.held));
        self.start = self.view.len();
        match question {
            Some(_) => self.view.append(&mut pause.before),
            None => pause.before.clear(),
        }
        (self.spent, self.confirmed, self.pause) = (pause.spent, Some(name), Some(pause));
    }
}

/// The provider's ids are its own, so these names need no salt.
pub(super) fn link_name(id: &str) -> String {
    format!("link {id}")
}

pub(super) fn item_name(id: &Value) -> String {
    format!("item {id}")
}

fn unseen(id: Option<&str>) -> Refusal {
    let id = id.unwrap_or_default();
    Refusal::bad_request(format!(
        "`{id:.80}` has not come through the proxy for this actor, or is past the project's `retention`; send the whole history"
    ))
}

/// Takes the paths of `source.hide` out of the results. One whose call is not there loses every tool's.
fn hide(contract: &Contract, earlier: &[Value], given: &mut [Value]) {
    if contract.tools.values().all(|tool| tool.source.hide.is_empty()) {
        return;
    }
    proxy::edit_results(earlier, given, |name, result| {
        match name.and_then(|it| contract.tool_on_wire(it)) {
            Some(tool) => _ = tool.hide(result),
            None => contract.tools.values().for_each(|tool| _ = tool.hide(result)),
        }
    });
}

fn read<T: DeserializeOwned>(note: &Note) -> Result<T, Error> {
    read_json("a conversation of the proxy", &note.body)
}

/// When a note that is kept now will be erased.
pub(super) fn expiry(runtime: &Runtime) -> Timestamp {
    Timestamp::now().checked_add(runtime.project().retention()).unwrap_or(Timestamp::MAX)
}

/// A conversation that goes on keeps its notes. Renewing only the older ones spares most requests a write.
async fn renew(runtime: &Runtime, notes: impl IntoIterator<Item = &Note>) -> Result<(), Error> {
    let soon =
        Timestamp::now().checked_add(runtime.project().retention() / 2).unwrap_or(Timestamp::MAX);
    let old: Vec<_> = notes.into_iter().filter(|note| note.expires < soon).collect();
    Ok(runtime.records().store().renew_notes(&old, expiry(runtime)).await?)
}
