//! A fuzz target for each of Remit's parsers.
//!
//! Each module's `run` takes any bytes, and panics if a property does not hold. It returns whether
//! the parser accepted them.

pub mod expressions;
pub mod patterns;
pub mod spellings;
pub mod streams;
pub mod templates;
pub mod transcripts;

// The referee keeps these to itself, so their source is compiled here once more.
#[path = "../../crates/referee/src/contract"]
mod contract {
    #![allow(dead_code, reason = "only the parsers are used")]

    mod path;
    mod template;

    pub(crate) use path::{Path, SyntaxError};
    pub(crate) use template::Template;
}
#[allow(dead_code, reason = "only what templates need is used")]
#[path = "../../crates/referee/src/json.rs"]
mod json;
#[allow(dead_code, reason = "only the parsers are used")]
#[path = "../../crates/referee/src/text/mod.rs"]
mod text;

use remitrun_rules::Engine;
use serde_json::Value;

/// The text before the first ` | `, and after it.
fn halves(data: &[u8]) -> Option<(&str, &str)> {
    let text = std::str::from_utf8(data).ok()?;
    Some(text.split_once(" | ").unwrap_or((text, "")))
}

fn ask(engine: &mut Engine, command: &Value) -> Value {
    let mut reply = Vec::new();
    engine.answer(command.to_string().as_bytes(), &mut reply);
    remitrun_rules::parse_json(std::str::from_utf8(&reply).unwrap()).expect("a reply is JSON")
}
