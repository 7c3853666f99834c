//! The rules crate, through its public interface.

#![expect(clippy::unwrap_used, reason = "the helpers of tests fail by panicking")]

mod common;
mod conformance;
mod documents;
mod evaluation;
mod malformed;
mod short_form;
mod tools;
mod traps;
