//! Evaluating a request against a manifest.

mod program;
mod request;
mod result;
mod run;

pub(crate) use program::Program;
pub(crate) use request::MAX_VALUE_DEPTH;
pub use request::Request;
pub use result::{
    Decision, Effect, Evaluation, Finding, Resolution, ResolutionKind, Severity, Status,
    may_resolve,
};

/// The parts of a user interface that a target or a view can name.
pub(crate) const PLACES: [&str; 4] = ["page", "screen", "section", "component"];
