//! Input: `PATTERN | SUBJECT`.

use regex::bytes::RegexBuilder;
use remitrun_rules::{Engine, Operators};
use serde_json::json;

use crate::{ask, halves};

pub fn run(data: &[u8]) -> bool {
    let Some((pattern, subject)) = halves(data) else { return false };
    let expression = json!({ "op": "matches", "args": [subject, pattern] });
    let command = json!({ "command": "expression", "expr": expression });
    let reply = ask(&mut Engine::new(Operators::NONE), &command);
    let Some(is_found) = reply["result"].as_bool() else {
        assert_eq!(reply["error"]["code"], "EVALUATION_ERROR");
        return false;
    };
    if let Some(expected) = untranslated(pattern, subject) {
        assert_eq!(is_found, expected);
    }
    true
}

/// What the `regex` crate makes of the pattern as it stands, where it should read it alike.
fn untranslated(pattern: &str, subject: &str) -> Option<bool> {
    // Its `\d` and `\w` go beyond ASCII, and its classes have two more operators.
    let differs = (pattern.contains('\\') && !subject.is_ascii())
        || pattern.contains("--")
        || pattern.contains("~~");
    if differs {
        return None;
    }
    let mut builder = RegexBuilder::new(pattern);
    builder.dot_matches_new_line(true).unicode(!subject.is_ascii()).size_limit(1 << 16);
    Some(builder.build().ok()?.is_match(subject.as_bytes()))
}
