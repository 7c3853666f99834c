//! Reserves before each model request, and settles after it: in the run's budget and in the ledger.

use std::sync::Arc;

use futures_util::future::join;
use jiff::Timestamp;
use remitrun_models::{ModelError, Reply, Usage, Usd};
use remitrun_referee::{self as referee, Actor, Code};
use remitrun_store::{Cap, Charge, Reservation, Settlement, Settling, Tokens};
use tracing::Span;

use super::job::{Job, Setback};
use super::{Drive, spans};
use crate::{Error, Models, Records};

/// A request's worst case, held until its usage is known.
pub(super) struct Hold {
    reservation: Reservation,
    span: Span,
}

impl Drive {
    /// None if a cap does not leave room in time, and then the run has stopped.
    pub(super) async fn reserve(
        &mut self,
        worst_case: &Usage,
        cost: Option<Usd>,
    ) -> Result<Option<Hold>, Error> {
        let model = Arc::clone(self.model());
        let (run, contract) = (&mut self.job.state.run, &self.assistant.contract);
        if !run.reserve(contract, cost) {
            self.note_setback(Setback::Refused);
            return Ok(None);
        }
        let records = &self.job.records;
        let mut charge = records.estimate(&contract.name, &model.name, worst_case, cost);
        charge.run = run.id().to_owned();
        records.bill_to(&mut charge, &run.request().actor);
        charge.scripted = !matches!(self.runtime.0.models, Models::Live);
        charge.deadline = charge.time.checked_add(run.time_left(contract, charge.time)).ok();
        let reserved = self.job.reserve_charge(&charge).await?;
        let (run, contract) = (&mut self.job.state.run, &self.assistant.contract);
        let Some(reservation) = reserved else {
            let has_waited_in_vain = run.time_left(contract, Timestamp::now()).is_zero();
            run.handle_charge(referee::Charge::Nothing);
            run.stop(Code::SpendLimit);
            self.job.setback = has_waited_in_vain.then_some(Setback::Passing);
            return Ok(None);
        };
        let span = spans::chat(&self.span, contract, &charge.model, charge.scripted);
        Ok(Some(Hold { reservation, span }))
    }

    pub(super) fn settle(&mut self, hold: Hold, sent: &Result<Reply, ModelError>) {
        if let Err(error) = sent {
            spans::no_reply(&hold.span, error.kind);
        }
        match sent {
            Ok(reply) => self.settle_usage(hold, reply.usage),
            Err(error) if matches!(error.charge(), remitrun_models::Charge::Nothing) => {
                self.job.state.run.handle_charge(referee::Charge::Nothing);
                self.job.settle_charge(&hold.reservation, Settlement::Released);
            }
            Err(_) => self.settle_usage(hold, None),
        }
    }

    pub(super) fn settle_usage(&mut self, hold: Hold, usage: Option<Usage>) {
        let Hold { reservation, span } = hold;
        let model = Arc::clone(self.model());
        let run = &mut self.job.state.run;
        let settlement = if let Some(usage) = usage {
            let cost = model.cost(&usage, run.now());
            spans::used(&span, &usage, cost);
            let (input_tokens, output_tokens) = (usage.total_input(), usage.output);
            run.handle_charge(referee::Charge::Used { input_tokens, output_tokens, cost });
            Settlement::Used { tokens: tokens(&usage), usd: cost }
        } else {
            run.handle_charge(referee::Charge::Unknown);
            Settlement::Unknown
        };
        drop(span);
        self.job.settle_charge(&reservation, settlement);
    }
}

impl Job {
    /// Reserves in the ledger, and waits for room if need be. None if a cap leaves none.
    async fn reserve_charge(&mut self, charge: &Charge) -> Result<Option<Reservation>, Error> {
        let (cap, store) = (self.records.cap(), self.records.store().clone());
        // Asked for together, the two share a transaction.
        let (mut saved, reserved) =
            join(self.remember_request(), store.reserve(charge, cap.as_ref())).await;
        let mut reserved = reserved?;
        if reserved.is_none() && saved.is_ok() {
            reserved = store.reserve_or_wait(charge, cap.as_ref()).await?;
            // The lease may have been lost during the wait.
            saved = self.remember_request().await;
        }
        if let (Err(_), Some(unused)) = (&saved, &reserved) {
            // If this fails too, the reservation stands.
            let _ = store.settle(unused, Settlement::Released).await;
        }
        self.await_settlement().await;
        saved.map(|()| reserved)
    }

    /// A run that can be resumed must remember each request, or a crash would renew its budget.
    async fn remember_request(&mut self) -> Result<(), Error> {
        if self.run().request().key.is_some() { self.checkpoint().await } else { Ok(()) }
    }

    /// The settlement shares a transaction with the run's next reservation or save.
    fn settle_charge(&mut self, reservation: &Reservation, settlement: Settlement) {
        self.settling = Some(self.records.store().settle_soon(reservation, settlement));
    }

    pub(super) async fn await_settlement(&mut self) {
        await_settlement(self.settling.take()).await;
    }
}

/// Waits until a request's cost is in the ledger. If it cannot be written, the request's worst case
/// stays spent, so no cap is passed and the run's result still holds.
pub(crate) async fn await_settlement(settling: Option<Settling>) {
    if let Some(settling) = settling
        && let Err(error) = settling.wait().await
    {
        tracing::warn!(%error, "a model request stays in the ledger at its worst case");
    }
}

impl Records {
    /// Sends a live request that belongs to no run, such as for a rule draft, and enters it in the
    /// ledger under the name `purpose`. None if the project's cap does not leave room.
    #[doc(hidden)]
    pub async fn buy(
        &self,
        purpose: &str,
        model: &str,
        worst_case: &Usage,
        send: impl Future<Output = Result<Reply, ModelError>>,
    ) -> Result<Option<Result<Reply, ModelError>>, Error> {
        let (prices, now) = (self.project().prices(model), Timestamp::now());
        let cost = prices.as_ref().map(|prices| prices.worst_cost(worst_case, now));
        let charge = self.estimate(purpose, model, worst_case, cost);
        let reservation = self.store().reserve(&charge, self.cap().as_ref()).await?;
        let Some(reservation) = reservation else { return Ok(None) };
        let sent = send.await;
        let settlement = match sent.as_ref().map(|reply| reply.usage).map_err(ModelError::charge) {
            Ok(Some(usage)) => {
                let usd = prices.map(|prices| prices.cost(&usage, now));
                Settlement::Used { tokens: tokens(&usage), usd }
            }
            Err(remitrun_models::Charge::Nothing) => Settlement::Released,
            _ => Settlement::Unknown,
        };
        self.store().settle(&reservation, settlement).await?;
        Ok(Some(sent))
    }

    pub(crate) fn estimate(
        &self,
        assistant: &str,
        model: &str,
        usage: &Usage,
        cost: Option<Usd>,
    ) -> Charge {
        let time = Timestamp::now();
        let mut charge = Charge::default();
        charge.time = time;
        charge.day = time.to_zoned_datetime(self.project().timezone().clone()).date();
        charge.assistant = assistant.to_owned();
        charge.model = model.to_owned();
        charge.tokens = tokens(usage);
        charge.usd = cost;
        charge
    }

    /// Makes a charge an actor's, and puts it under the caps on each actor and tenant.
    pub(crate) fn bill_to(&self, charge: &mut Charge, actor: &Actor) {
        (charge.tenant, charge.actor) = (actor.tenant.clone(), actor.id.clone());
        let caps = self.project().spend_caps().iter();
        charge.payer_caps =
            caps.filter_map(|cap| Some((cap.by?, Cap::new(cap.usd, cap.per)))).collect();
    }

    pub(crate) fn cap(&self) -> Option<Cap> {
        let spend = self.project().spend()?;
        Some(Cap::new(spend.usd, spend.per))
    }
}

pub(crate) fn tokens(usage: &Usage) -> Tokens {
    let cache_write = usage.cache_write.saturating_add(usage.cache_write_1h);
    let input = usage.total_input().saturating_sub(usage.cache_read).saturating_sub(cache_write);
    let mut tokens = Tokens::default();
    tokens.input = input;
    tokens.output = usage.output;
    tokens.cache_read = usage.cache_read;
    tokens.cache_write = cache_write;
    tokens
}
