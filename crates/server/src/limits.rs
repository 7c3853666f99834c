//! How much the server takes on.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::auth::Caller;
use crate::problem::Problem;

const MINUTE: Duration = Duration::from_secs(60);
const TOKEN_RATE: u32 = 600;

/// The limits that answer 413 and 429.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The size of a request's body.
    pub body_bytes: usize,
    /// How many runs may be under way at once.
    pub runs: u32,
    /// Requests a minute by one caller. By default 600 for a token's actor, and any number for the host.
    pub rate: Option<NonZeroU32>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { body_bytes: 4 << 20, runs: 4096, rate: None }
    }
}

/// A tenant and an actor's id. The host has neither.
type Who = (Option<String>, Option<String>);

/// For each caller, when its allowance will be whole again. A minute's worth may come at once.
#[derive(Default)]
pub(crate) struct Rates(Mutex<HashMap<Who, Instant>>);

impl Rates {
    pub(crate) fn count(
        &self,
        caller: &Caller,
        limits: &Limits,
        now: Instant,
    ) -> Result<(), Problem> {
        let rate = limits.rate.map(NonZeroU32::get);
        let (who, rate) = match (caller, rate) {
            (Caller::User(actor), _) => {
                ((actor.tenant.clone(), actor.id.clone()), rate.unwrap_or(TOKEN_RATE))
            }
            (Caller::Host(_), Some(rate)) => (Who::default(), rate),
            (Caller::Host(_), None) => return Ok(()),
        };
        let mut callers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let whole = callers.entry(who).or_insert(now);
        let after = now.max(*whole) + MINUTE / rate;
        let wait = after.saturating_duration_since(now + MINUTE);
        if wait.is_zero() {
            *whole = after;
            return Ok(());
        }
        let detail = format!("this caller has made its {rate} requests a minute");
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail).retry_after(wait.as_secs() + 1))
    }

    /// Forgets the callers whose allowance is whole.
    pub(crate) fn tidy(&self, now: Instant) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).retain(|_, whole| *whole > now);
    }
}

#[cfg(test)]
mod tests {
    use remitrun_runtime::Actor;

    use super::*;

    #[test]
    fn an_allowance_comes_back_evenly_and_is_each_actors_own() {
        let limits = Limits { rate: NonZeroU32::new(3), ..Limits::default() };
        let (rates, start) = (Rates::default(), Instant::now());
        let passes = |id: &str, seconds| {
            let now = start + Duration::from_secs(seconds);
            rates.tidy(now);
            rates.count(&Caller::User(Actor::new(id)), &limits, now).is_ok()
        };
        let passed = [0, 0, 0, 0, 19, 20, 20].map(|seconds| passes("a", seconds));
        assert_eq!(passed, [true, true, true, false, false, true, false]);
        assert!(passes("b", 20));
    }
}
