//! What follows when a model gives no reply: another try, another model, or the end of the run.

use std::time::Duration;

use jiff::Timestamp;
use remitrun_models::{ErrorKind, ModelError};
use remitrun_referee::Code;

use super::Drive;
use super::job::Setback;

/// While a fallback is left, a provider that is down gets one more try, and only after a short wait.
const TRIES_BEFORE_FALLBACK: u32 = 2;
const LONGEST_WAIT_BEFORE_FALLBACK: Duration = Duration::from_secs(2);

impl Drive {
    /// How long the next request may take. A provider that hangs must leave time for the fallback.
    pub(super) fn time_for_request(&mut self) -> Duration {
        let time_left = self.job.state.run.time_left(&self.assistant.contract, Timestamp::now());
        if self.has_fallback() { time_left / 2 } else { time_left }
    }

    /// How long to wait before the same model is asked again, if it is.
    pub(super) fn wait_to_retry(&self, error: &ModelError, attempt: u32) -> Option<Duration> {
        let wait = error.retry_after(attempt)?;
        let is_soon = attempt < TRIES_BEFORE_FALLBACK && wait <= LONGEST_WAIT_BEFORE_FALLBACK;
        (is_soon || !is_outage(error) || !self.has_fallback()).then_some(wait)
    }

    /// Moves on to the next model, if the error is an outage and one is left. Says whether it did.
    pub(super) fn fall_back(&mut self, error: &ModelError) -> bool {
        if !is_outage(error) || !self.has_fallback() {
            return false;
        }
        let down = self.model().name.clone();
        self.fallbacks_taken += 1;
        tracing::warn!(
            down,
            next = self.model().name,
            "a provider is down, so a fallback is asked"
        );
        true
    }

    fn has_fallback(&self) -> bool {
        self.fallbacks_taken < self.assistant.fallbacks.len()
    }

    /// Ends the run for want of a reply.
    pub(super) fn give_up(&mut self, error: &ModelError) {
        use ErrorKind::{BadReply, Credential, Money, Unauthorized};
        match error.kind {
            ErrorKind::TooLong => return self.end_as_too_long(&error.to_string()),
            ErrorKind::Timeout => self.job.state.run.stop(Code::TimeLimit),
            _ => self.job.state.run.fail(Code::ProviderError, &error.with_its_help()),
        }
        let is_passing =
            is_outage(error) || matches!(error.kind, BadReply | Credential | Money | Unauthorized);
        self.note_setback(if is_passing { Setback::Passing } else { Setback::Refused });
    }

    /// Ends a run whose own turn does not fit the window, even with no history.
    pub(super) fn end_as_too_long(&mut self, cause: &str) {
        let run = &mut self.job.state.run;
        if run.steps().len() == 0 {
            let why = "the message, with the instructions and the tools, does not fit the model's context window";
            run.fail(Code::BadRequest, &format!("{why}: {cause}"));
        } else {
            run.stop(Code::ContextLimit);
        }
        self.note_setback(Setback::Refused);
    }

    /// What a fallback refuses, the first model may take once it is back.
    pub(super) fn note_setback(&mut self, setback: Setback) {
        self.job.setback = Some(if self.fallbacks_taken > 0 { Setback::Passing } else { setback });
    }
}

/// Whether the provider is down or overloaded, as opposed to refusing the request.
fn is_outage(error: &ModelError) -> bool {
    matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Connection | ErrorKind::Timeout)
}
