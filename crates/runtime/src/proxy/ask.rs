//! Gets one reply from the provider or a script, and enters it in the ledger.

use std::time::Duration;

use jiff::Timestamp;
use remitrun_models::proxy::{Incoming, Reading, Refusal, Whole};
use remitrun_models::{Charge, ModelError, Prices, Stub, stand_in};
use remitrun_referee::{Code, Release, Sentences};
use remitrun_store::Settlement;
use tokio::time::Instant;

use super::Failure;
use super::exchange::Exchange;
use crate::driver::{await_settlement, tokens};
use crate::{GuardMode, Models};

/// In shadow mode the contract's time does not hold, but a provider that hangs must still be given up on.
const SHADOW_PATIENCE: Duration = Duration::from_secs(60 * 60);

/// A request that got no reply, and whether the provider may charge for it all the same.
struct Lost(Failure, Charge);

impl From<ModelError> for Lost {
    fn from(error: ModelError) -> Self {
        let charge = error.charge();
        Self(Refusal::from(error).into(), charge)
    }
}

impl Exchange<'_> {
    /// The next reply, or the limit that forbids one.
    pub(super) async fn ask(&mut self) -> Result<Result<Whole, Code>, Failure> {
        let (records, now) = (self.runtime.records(), Timestamp::now());
        let prices = self.prices()?;
        let output = self.asked.output_cap().unwrap_or(self.contract.limits.output_tokens.into());
        let worst_case = self.asked.worst_case(&self.history.view, output);
        let cost = prices.as_ref().map(|prices| prices.worst_cost(&worst_case, now));
        let is_enforced = self.mode == GuardMode::Enforce;
        if let Some(limit) =
            self.judged.spent_limit(self.history.spent, cost).filter(|_| is_enforced)
        {
            return Ok(Err(limit));
        }
        let mut charge =
            records.estimate(&self.contract.name, &self.entry.model, &worst_case, cost);
        charge.run.clone_from(&self.entry.run);
        records.bill_to(&mut charge, &self.actor);
        charge.scripted = !matches!(self.runtime.models(), Models::Live);
        charge.deadline = now.checked_add(self.deadline.duration_since(Instant::now())).ok();
        let reserved = records.store().reserve_or_wait(&charge, records.cap().as_ref()).await?;
        await_settlement(self.settling.take()).await;
        let Some(reservation) = reserved else { return Ok(Err(Code::SpendLimit)) };

        let deadline = if is_enforced { self.deadline } else { Instant::now() + SHADOW_PATIENCE };
        let received = tokio::time::timeout_at(deadline, self.receive()).await;
        let usage = received.as_ref().ok().and_then(|it| it.as_ref().ok()?.reply.usage);
        let (settlement, usd) = match (usage, &received) {
            (Some(usage), _) => {
                let usd = prices.map(|prices| prices.cost(&usage, now));
                let spent = &mut self.entry.spent;
                spent.input_tokens = spent.input_tokens.saturating_add(usage.total_input());
                spent.output_tokens = spent.output_tokens.saturating_add(usage.output);
                (Settlement::Used { tokens: tokens(&usage), usd }, usd)
            }
            (None, Ok(Err(Lost(_, Charge::Nothing)))) => {
                (Settlement::Released, Some(Default::default()))
            }
            (None, _) => (Settlement::Unknown, cost),
        };
        self.history.spent += usd.unwrap_or_default();
        self.cost = self.cost.zip(usd).map(|(earlier, more)| earlier + more);
        *self.settling = Some(records.store().settle_soon(&reservation, settlement));
        match received {
            Ok(received) => received.map(Ok).map_err(|Lost(failure, _)| failure),
            Err(_) => Ok(Err(Code::TimeLimit)),
        }
    }

    /// The prices of the model that the request names. A cap on cost needs them, and a cap on the reply.
    fn prices(&mut self) -> Result<Option<Prices>, Refusal> {
        let (project, contract) = (self.runtime.project(), self.contract);
        let is_scripted = !matches!(self.runtime.models(), Models::Live);
        let declared = || is_scripted.then(|| project.prices(&contract.model)).flatten();
        let prices = project.prices(&self.entry.model).or_else(declared);
        let has_own_cap = contract.limits.cost_usd.is_some() && self.mode == GuardMode::Enforce;
        if !has_own_cap && project.spend_caps().is_empty() {
            return Ok(prices);
        }
        if self.asked.output_cap().is_none() {
            let provider = project.provider(provider_name(&contract.model));
            self.asked.set_output_cap(provider, contract.limits.output_tokens.into());
        }
        let model = &self.entry.model;
        let why = || {
            format!(
                "`{model:.100}` has no price, so a cap on cost cannot be kept; give its provider `prices`"
            )
        };
        prices.map(Some).ok_or_else(|| Refusal::bad_request(why()))
    }

    /// Reads the reply to its end. The sentences of a stream go out as they pass.
    async fn receive(&mut self) -> Result<Whole, Lost> {
        let mut incoming = Box::pin(self.send()).await?;
        let headers = std::mem::take(&mut incoming.headers);
        if incoming.status >= 300 {
            let (status, body) =
                (incoming.status, incoming.chunk().await?.unwrap_or_default().into());
            // A client would follow a redirect, and then talk to the provider past the referee.
            let status = if status < 400 { 502 } else { status };
            return Err(Lost(Failure::Provider { status, headers, body }, Charge::Nothing));
        }
        self.client.headers = headers;
        let (mut reading, mut sentences) = (Reading::new(self.asked.api), Sentences::default());
        let is_enforced = self.mode == GuardMode::Enforce;
        let may_release = self.asked.streams() && !(is_enforced && self.asked.wants_json());
        while !reading.is_complete()
            && let Some(chunk) = incoming.chunk().await?
        {
            let words = self.outlet.hold(&chunk);
            reading.push(&chunk).map_err(|error| self.lost(error, &incoming))?;
            if !may_release || words.is_empty() || reading.is_complete() {
                continue;
            }
            let passed = match is_enforced {
                true => self.judged.release(&mut sentences, &words),
                false => vec![Release::Text(words)],
            };
            for release in passed {
                if let Release::Text(words) = release {
                    self.client.send(self.outlet.release(&words));
                }
            }
        }
        reading.finish().map_err(|error| self.lost(error, &incoming))
    }

    fn lost(&self, error: ModelError, incoming: &Incoming) -> Lost {
        let mut refusal = Refusal::from(error);
        refusal.message = incoming.scrubbed(refusal.message.as_bytes());
        let failure = match self.outlet.providers_error() {
            Some(event) => Failure::Reported(refusal, incoming.scrubbed(&event).into()),
            None => refusal.into(),
        };
        Lost(failure, Charge::Unknown)
    }

    async fn send(&mut self) -> Result<Incoming, Lost> {
        let history = &self.history;
        // Many servers accept a request to keep a reply and do not keep it. So only a client's own choice is followed.
        let follows = self.asked.continues().is_some() || self.asked.is_thread();
        let continues = history.upstream.as_deref().filter(|_| follows);
        let unseen = &history.view[continues.map_or(0, |_| history.held)..];
        let body = self.asked.body(unseen, continues);
        if let Models::Stub(stub) = self.runtime.models() {
            return Ok(self.play(stub, &body).await);
        }
        let upstream = self.runtime.upstream(self.contract, self.asked.api);
        let upstream = upstream.map_err(|error| Lost(error.into(), Charge::Nothing))?;
        Ok(upstream.send(body, &self.headers).await?)
    }

    async fn play(&self, stub: &Stub, body: &[u8]) -> Incoming {
        let ending = format!("_{}", uuid::Uuid::now_v7().simple());
        let played = stand_in::respond(stub, self.asked.api, body, |name| match name {
            "remit-assistant" => Some(&self.contract.name),
            "remit-id-ending" => Some(&ending),
            _ => self.headers.get(name)?.to_str().ok(),
        });
        if let Some(problem) = &played.problem {
            tracing::warn!(problem, "the stub has no turn to play");
        }
        if let Some(delay) = played.delay {
            tokio::time::sleep(delay).await;
        }
        Incoming::whole(played.status, played.headers, played.body)
    }
}

/// What stands before the slash in a contract's `model`.
pub(super) fn provider_name(model: &str) -> &str {
    model.split_once('/').map_or(model, |(provider, _)| provider)
}
