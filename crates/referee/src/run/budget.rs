//! The limits on a whole run: time and cost.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::facts::Tally;
use crate::vet::{Checked, Rejection};
use crate::{Code, Contract, Left, Spent, Usd};

/// What a model request turned out to cost.
#[derive(Clone, Debug)]
pub enum Charge {
    /// It got an error status, or was never sent.
    Nothing,
    /// The provider reported its usage.
    Used {
        /// Tokens sent, cached ones included.
        input_tokens: u64,
        /// Tokens written.
        output_tokens: u64,
        /// The cost, if the model has a price.
        cost: Option<Usd>,
    },
    /// Its usage is unknown, so its reservation stays.
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Budget {
    elapsed: Duration,
    last_seen: Timestamp,
    input_tokens: u64,
    output_tokens: u64,
    /// The known costs, and the reservations of the requests whose cost is not known.
    committed: Usd,
    reserved: Option<Usd>,
    is_exact: bool,
}

impl Budget {
    pub(super) fn new(clock: Timestamp) -> Self {
        Self {
            elapsed: Duration::ZERO,
            last_seen: clock,
            input_tokens: 0,
            output_tokens: 0,
            committed: Usd::default(),
            reserved: None,
            is_exact: true,
        }
    }

    pub(super) fn tick(&mut self, clock: Timestamp) {
        // A clock that is set back gives no time back.
        self.elapsed +=
            Duration::try_from(clock.duration_since(self.last_seen)).unwrap_or_default();
        self.last_seen = clock;
    }

    pub(super) fn restart(&mut self, clock: Timestamp) {
        self.last_seen = clock;
        self.keep_reservation();
    }

    /// A request that was never charged may have cost its worst case.
    fn keep_reservation(&mut self) {
        if self.reserved.is_some() {
            self.charge(Charge::Unknown);
        }
    }

    fn charge(&mut self, charge: Charge) {
        let reserved = self.reserved.take().unwrap_or_default();
        let cost = match charge {
            Charge::Nothing => return,
            Charge::Unknown => None,
            Charge::Used { input_tokens, output_tokens, cost } => {
                self.input_tokens = self.input_tokens.saturating_add(input_tokens);
                self.output_tokens = self.output_tokens.saturating_add(output_tokens);
                cost
            }
        };
        self.is_exact &= cost.is_some();
        self.committed += cost.unwrap_or(reserved);
    }

    pub(super) fn spent(&self, tally: &Tally) -> Spent {
        Spent {
            attempts: tally.attempts,
            tool_calls: tally.tool_calls,
            reads: tally.reads,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cost_usd: self.is_exact.then_some(self.committed),
            ms: u64::try_from(self.elapsed.as_millis()).unwrap_or(u64::MAX),
        }
    }
}

impl Run {
    /// Reserves the worst case of a model request, which is unknown for a model with no price.
    /// If it does not fit, the run stops and the request must not be sent.
    #[must_use]
    pub fn reserve(&mut self, contract: &Contract, worst_case: Option<Usd>) -> bool {
        self.budget.keep_reservation();
        if let Err(spent) = check_cost(contract, self.budget.committed, worst_case) {
            self.stop(spent.code);
            return false;
        }
        self.budget.reserved = Some(worst_case.unwrap_or_default());
        true
    }

    /// Whether [`Run::reserve`] would take this worst case.
    pub fn can_afford(&self, contract: &Contract, worst_case: Option<Usd>) -> bool {
        check_cost(contract, self.budget.committed, worst_case).is_ok()
    }

    /// Replaces the reservation with what the request cost.
    pub fn handle_charge(&mut self, charge: Charge) {
        self.budget.charge(charge);
    }

    /// How long a model request or a tool call may still take.
    pub fn time_left(&mut self, contract: &Contract, clock: Timestamp) -> Duration {
        self.budget.tick(clock);
        // A relayed call gets the whole time. Otherwise a write that arrived at the last moment
        // would be cut short, and end `unknown`.
        let used = if self.is_relayed() { Duration::ZERO } else { self.budget.elapsed };
        contract.limits.time.saturating_sub(used)
    }

    /// What is left of the counted limits.
    pub fn left(&self, contract: &Contract) -> Left {
        let (limits, used) = (&contract.limits, &self.facts.tally);
        Left {
            attempts: limits.attempts.saturating_sub(used.attempts),
            tool_calls: limits.tool_calls.saturating_sub(used.tool_calls),
            reads: limits.reads.map(|reads| reads.saturating_sub(used.reads)),
        }
    }

    /// Whether only a finishing call can still be of use: one attempt is left, or no tool call.
    pub fn must_finish(&self, contract: &Contract) -> bool {
        self.facts.tally.attempts + 1 >= contract.limits.attempts
            || self.facts.tally.tool_calls >= contract.limits.tool_calls
    }

    pub(super) fn check_time(&self, contract: &Contract) -> Checked {
        if self.budget.elapsed < contract.limits.time {
            return Ok(());
        }
        Err(Rejection::new(Code::TimeLimit, "The time is up."))
    }
}

pub(super) fn check_cost(contract: &Contract, spent: Usd, worst_case: Option<Usd>) -> Checked {
    let fits = |cap: Usd| worst_case.is_some_and(|worst| spent + worst <= cap);
    if contract.limits.cost_usd.is_none_or(fits) {
        return Ok(());
    }
    Err(Rejection::new(Code::CostLimit, "The next request might cost too much."))
}
