//! A fuzz target for each of Remit's parsers.
//!
//! Each module's `run` takes any bytes, and panics if a property does not hold. It returns whether
//! the parser accepted them.

pub mod expressions;
pub mod patterns;
pub mod streams;
pub mod transcripts;

use remitrun_referee::fuzzing::halves;
pub use remitrun_referee::fuzzing::{spellings, templates};
use remitrun_rules::Engine;
use serde_json::Value;

fn ask(engine: &mut Engine, command: &Value) -> Value {
    let mut reply = Vec::new();
    engine.answer(command.to_string().as_bytes(), &mut reply);
    remitrun_rules::parse_json(std::str::from_utf8(&reply).unwrap()).expect("a reply is JSON")
}
