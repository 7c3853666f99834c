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
    /// Whether it stands for the whole turn, with Remit's question and the user's yes.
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
    pub(super) question: String,
    /// What the model saw in this turn before the reply. A client may have dropped that by the next.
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
    /// Where the messages begin that follow the user's latest, not counting a yes.
    pub(super) turn_start: usize,
    /// The trail of the client's history, and the digest of its instructions.
    pub(super) trail: Trail,
    instructions: String,
    /// The names for a question that this request may end in, if the client holds the history.
    pub(super) pause_names: Option<[String; 2]>,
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

        history.instructions = proxy::digest_of_instructions(asked.system(), &given);
        let (mut replies, trail) = proxy::replies_in(&given);
        (history.trail, history.first_reply) = (trail, replies.first().map(|(_, it)| it.clone()));
        let last_reply = replies.last().map_or(0..0, |(place, _)| place.clone());
        // Only the message just after a question answers it.
        let answer = proxy::users_words(&given).filter(|(place, _)| last_reply.end <= *place);
        let can_pause = history.claim.is_some();
        let pause_names = if asked.continues().is_some() {
            // The provider holds the history, so nothing in these messages is amended.
            replies.clear();
            Vec::from_iter(history.follow_thread(runtime, asked).await?)
        } else if can_pause {
            history.pause_names = Some(history.names_of_pause(&given));
            match answer.is_some() && !last_reply.is_empty() {
                true => history.names_of_pause(&given[..last_reply.start]).to_vec(),
                false => Vec::new(),
            }
        } else {
            Vec::new()
        };
        if is_enforced {
            hide(contract, &history.view, &mut given);
        }

        // The pause is read before the claim. Another request's yes turns the one into the other, and
        // in this order at least one of them is found.
        let mut waiting = None;
        if answer.is_some() && can_pause {
            let is_asked = |(_, pause): &(_, Pause)| {
                asked.continues().is_some()
                    || proxy::ends_with(&given[last_reply.clone()], &pause.question)
            };
            waiting = history.find_pause(runtime, pause_names).await?.filter(is_asked);
        }
        let amendments = replies.iter().map(|(_, trail)| history.name_of_amendment(trail));
        let names: Vec<_> = amendments.chain(history.claim.clone()).collect();
        let mut notes = store.notes(&history.scope, &names).await?;
        let repeated = history.claim.as_ref().and_then(|_| notes.pop()?);
        history.repeated = repeated.as_ref().map(read).transpose()?;
        renew(runtime, notes.iter().flatten()).await?;

        let is_alone = proxy::is_one_message(&given[last_reply.end..]);
        let asked_in =
            history.splice(given, replies.into_iter().map(|(place, _)| place).zip(notes))?;
        let Some((_, words)) = answer else { return Ok(history) };
        (history.spent, history.turn_start) = (Usd::default(), history.view.len());
        if let Some((name, pause)) = waiting.filter(|_| history.repeated.is_none()) {
            if words
                .is_some_and(|words| is_alone && contract.is_yes(&words, request.locale.as_deref()))
            {
                history.rewind(name, pause, asked_in);
            } else {
                store.keep_notes(&history.scope, None, Some(&name), &[]).await?;
            }
        }
        Ok(history)
    }

    /// The names under which a question that follows these messages is kept. The second note only
    /// points to the first, for a client that cuts its history or changes its instructions.
    fn names_of_pause(&self, messages: &[Value]) -> [String; 2] {
        let latest = proxy::users_words(messages).map_or(0, |(place, _)| place);
        let whole = format!("{}{}", self.instructions, proxy::digest_of_user(messages));
        [
            self.name("pause", &whole),
            self.name("to pause", &proxy::digest_of_user(&messages[latest..])),
        ]
    }

    async fn find_pause(
        &self,
        runtime: &Runtime,
        mut names: Vec<String>,
    ) -> Result<Option<(String, Pause)>, Error> {
        let store = runtime.records().store();
        let mut notes = store.notes(&self.scope, &names).await?;
        if let [None, Some(pointer)] = &notes[..] {
            names = vec![read(pointer)?];
            notes = store.notes(&self.scope, &names).await?;
        }
        let found =
            names.into_iter().zip(notes).next().and_then(|(name, note)| Some((name, note?)));
        found.map(|(name, note)| Ok((name, read(&note)?))).transpose()
    }

    /// Conversations with the same words and no call yet are told apart by their instructions.
    pub(super) fn name_of_amendment(&self, trail: &Trail) -> String {
        let instructions = if trail.has_calls { "" } else { &self.instructions };
        self.name("reply", &format!("{}{instructions}", trail.digest))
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
    /// in the view where the turn of the last of those replies begins.
    fn splice(
        &mut self,
        given: Vec<Value>,
        replies: impl Iterator<Item = (std::ops::Range<usize>, Option<Note>)>,
    ) -> Result<Option<usize>, Error> {
        let (mut given, mut taken, mut turn) = (given.into_iter(), 0, None);
        for (place, note) in replies {
            let between = self.view.len();
            self.view.extend(given.by_ref().take(place.start - taken));
            let own: Vec<_> = given.by_ref().take(place.len()).collect();
            taken = place.end;
            let amendment = match note {
                Some(note) => read(&note)?,
                None => Amendment { messages: own, ..Amendment::default() },
            };
            match turn {
                Some(start) if amendment.rewinds => self.view.truncate(start),
                Some(_) if proxy::users_words(&self.view[between..]).is_none() => {}
                _ => turn = Some(self.view.len()),
            }
            self.spent = amendment.spent;
            self.view.extend(amendment.messages);
        }
        self.view.extend(given);
        (self.start, self.turn_start) = (self.view.len(), turn.unwrap_or(self.view.len()));
        Ok(turn)
    }

    /// Takes the question and the yes out of the view, since the model has seen neither.
    fn rewind(&mut self, name: String, mut pause: Pause, turn: Option<usize>) {
        self.view.truncate(turn.unwrap_or(self.held));
        (self.start, self.turn_start) = (self.view.len(), self.view.len());
        match turn {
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
