//! Saves what a later request will need, before the client gets its reply.

use jiff::{SignedDuration, Timestamp};
use remitrun_models::Api;
use remitrun_models::proxy::{Refusal, Trail, Whole};
use remitrun_referee::Effect;
use remitrun_store::{Kept, NewNote};
use serde::Serialize;

use super::Failure;
use super::exchange::Exchange;
use super::history::{Amendment, Link, Pause, expiry, item_name, link_name};

/// How long the same history gets the same write.
const REPEAT_WITHIN: SignedDuration = SignedDuration::from_mins(10);

/// What the client is about to get.
pub(super) enum Given {
    /// A reply of the model's. It is amended if the model has seen more, or something else.
    Reply { whole: Whole, is_amended: bool },
    /// Remit's question about a reply.
    Question(Whole, Box<Pause>),
    /// Remit's last words on the request.
    Closing(Whole),
}

impl Exchange<'_> {
    /// Gives all that the client has not been sent yet.
    pub(super) async fn give(&mut self, given: Given) -> Result<Vec<u8>, Failure> {
        let (whole, pause, is_amended) = match given {
            Given::Reply { whole, is_amended } => (whole, None, is_amended),
            Given::Question(whole, pause) => (whole, Some(pause), true),
            Given::Closing(whole) => (whole, None, true),
        };
        self.name_conversation(&whole);
        let (history, store) = (&self.history, self.runtime.records().store());
        let in_thread = || history.name("pause", &self.entry.run);
        let pause_name =
            history.pause_names.as_ref().map_or_else(in_thread, |[own, _]| own.clone());
        let mut notes = self.for_thread(&whole, pause.is_some().then(|| pause_name.clone()));
        let has_calls = !whole.reply.calls.is_empty();
        let counts_cost = has_calls && self.contract.limits.cost_usd.is_some();
        let rewinds = history.confirmed.is_some();
        if self.asked.continues().is_none() && (is_amended || rewinds || counts_cost) {
            let messages = history.view[history.start..].to_vec();
            let name = history.name_of_amendment(&self.after(&history.trail, &whole));
            notes.push(self.note(name, &Amendment { rewinds, messages, spent: history.spent }));
        }
        if let Some(pause) = &pause {
            let pointer =
                history.pause_names.as_ref().map(|[_, it]| self.note(it.clone(), &pause_name));
            let both = pointer.into_iter().chain([self.note(pause_name, pause)]);
            notes.extend(both.map(|note| NewNote { replaces: true, ..note }));
        } else if let Some(names) = history.pause_names.as_ref().filter(|_| !has_calls) {
            // These words may be those of a question that was left open. A yes to them must release nothing.
            let open = store.notes(&history.scope, names).await?;
            for (name, _) in names.iter().zip(open).filter(|(_, note)| note.is_some()) {
                store.keep_notes(&history.scope, None, Some(name), &[]).await?;
            }
        }

        let claim = history.claim.clone().filter(|_| self.has_write(&whole)).map(|name| {
            let mut body = whole.body().clone();
            self.outlet.id().into_iter().for_each(|id| body["id"] = id.into());
            NewNote { expires: Timestamp::now() + REPEAT_WITHIN, ..self.note(name, &body) }
        });
        if claim.is_none() && notes.is_empty() {
            return Ok(self.outlet.finish(&whole));
        }
        match store
            .keep_notes(&history.scope, claim.as_ref(), history.confirmed.as_deref(), &notes)
            .await?
        {
            Kept::All => Ok(self.outlet.finish(&whole)),
            Kept::Claimed(body) if self.outlet.id().is_none() => {
                self.repeat(crate::driver::read_json("a write of the proxy", &body)?)
            }
            Kept::Claimed(_) | Kept::Gone => {
                let why = "another request with this history was answered first; send it again";
                Err(Refusal::new(409, "busy", why).into())
            }
        }
    }

    /// The log groups requests by conversation, so one that the client does not name gets a name.
    pub(super) fn name_conversation(&mut self, reply: &Whole) {
        if self.entry.conversation.is_none() {
            let first = self.history.first_reply.clone();
            let Trail { digest, .. } =
                first.unwrap_or_else(|| self.after(&self.history.trail, reply));
            self.entry.conversation = Some(format!("proxy-{digest:.24}"));
        }
    }

    fn has_write(&self, whole: &Whole) -> bool {
        let mut tools =
            whole.reply.calls.iter().filter_map(|call| self.contract.tool_on_wire(&call.name));
        tools.any(|tool| tool.effect == Effect::Write)
    }

    /// The trail that the client's history will have with this reply.
    fn after(&self, trail: &Trail, whole: &Whole) -> Trail {
        let words = format!("{}{}", self.outlet.earlier_words(), whole.words());
        trail.after_reply(&words, whole.reply.calls.iter().map(|call| call.id.as_str()))
    }

    /// The notes that let a later request name this reply, or one of its items.
    fn for_thread(&self, whole: &Whole, pause: Option<String>) -> Vec<NewNote> {
        if !self.asked.is_kept() {
            return Vec::new();
        }
        let history = &self.history;
        let link = Link {
            held: history.view[history.held_before..history.held].to_vec(),
            owed: history.view[history.held..].to_vec(),
            upstream: history.upstream.clone(),
            opening: if self.asked.continues().is_none() {
                self.asked.opening()
            } else {
                Default::default()
            },
            conversation: self.entry.conversation.clone(),
            spent: history.spent,
            pause,
        };
        let link = self.note(link_name(self.outlet.id().unwrap_or(whole.id())), &link);
        let output = whole.body()["output"].as_array().into_iter().flatten();
        let items = self.outlet.earlier_items().iter().chain(output);
        let items =
            items.filter(|item| self.asked.api == Api::OpenaiResponses && item["id"].is_string());
        let items =
            items.map(|item| NewNote { replaces: true, ..self.note(item_name(&item["id"]), item) });
        items.chain([NewNote { parent: self.asked.continues().map(link_name), ..link }]).collect()
    }

    fn note(&self, name: String, body: &impl Serialize) -> NewNote {
        // Writing these values to memory cannot fail.
        let body = serde_json::to_string(body).unwrap_or_default();
        NewNote { name, parent: None, expires: expiry(self.runtime), body, replaces: false }
    }
}
