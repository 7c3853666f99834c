//! Remit's business rules: a compiler and evaluator for the Rule Cascade 1.0 format.
//!
//! The crate has no I/O, clock or randomness. Read a [`Document`], [`compile`] it once into a
//! [`Ruleset`], and then [`evaluate`](Ruleset::evaluate) JSON requests or
//! [`judge`](Ruleset::judge) a borrowed [`Request`]. A rule that cannot be evaluated denies.

mod bindings;
mod channel;
mod compile;
mod date;
mod decimal;
mod document;
mod draft;
mod engine;
mod evaluate;
mod expr;
mod golden;
mod json;
mod outline;
mod pattern;
mod problem;
mod ruleset;
mod strict;
mod token;
mod tools;

pub use bindings::check_bindings;
pub use channel::Channel;
pub use compile::{Compiled, Sources, compile, ruleset_schema};
pub use document::{Document, Location};
pub use draft::{rule_draft_format, rule_of_draft};
pub use engine::Engine;
pub use evaluate::{
    Decision, Effect, Evaluation, Finding, Request, Resolution, ResolutionKind, Severity, Status,
    may_resolve,
};
pub use expr::Operators;
pub use golden::TestResult;
pub use json::{MAX_INPUT_BYTES, MAX_VALUES, check_value_count, parse_json};
pub use outline::Outline;
pub use problem::{BadRequest, Problem};
pub use ruleset::Ruleset;
pub use tools::tool_definitions;
