//! The referee: the model proposes, and this crate decides.
//!
//! It has no I/O, clock or randomness. A driver hands a [`Run`] what happened, and asks it what must
//! happen next. Start reading there, then at `facts`, which holds the life of a call.
//!
//! Every check on a model's proposal is a function named `check_*` in this crate, which gives `Ok` if
//! it passes. Those on a call are in `vet` and `origin`, and those on an answer in `evidence` and `words`.

pub mod briefing;
pub mod code;
mod compose;
mod contract;
mod evidence;
mod facts;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod json;
mod locale;
mod memory;
mod named;
mod origin;
mod request;
mod result;
mod rule_tools;
mod run;
mod text;
mod vet;
mod words;

pub use code::Code;
pub use compose::Phrasebook;
pub use contract::{
    Authorize, Catalog, Contract, Dispute, Document, Effect, Evidence, FINISHING_TOOLS, Field,
    Gate, Lapse, Limits, Mark, Marked, Part, Path, Quota, QuotaHolder, QuotaPeriod, Schema,
    SourceSpec, SyntaxError, Template, Tool, WhenUntraced, Yields,
};
pub use json::equal;
pub use memory::Memory;
pub use origin::Pattern;
pub use remitrun_base::Usd;
pub use request::{Actor, Consent, Grant, Request};
pub use result::{
    Action, ActionStatus, Check, Citation, Claim, Clearance, Confirmation, Detail, Left, Outcome,
    PendingCall, Provenance, RejectedText, RejectedWords, RunResult, Spent, Step, UntracedValue,
    Verdict,
};
pub use run::transcript;
pub use run::{
    Answered, Call, Charge, Fate, Feedback, Next, Origin, Permit, Read, Relay, Release, Reply, Run,
    Sentences, Told, Unanswered,
};
pub use text::same;
pub use vet::Portion;
pub use words::{Vocabulary, Words};
