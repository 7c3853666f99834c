//! The headers in which the current revision repeats parts of a call, for gateways to route by.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::call::plain;

/// `Mcp-Name`, and `Mcp-Param-*` for each argument that the schema marks with `x-mcp-header`.
pub(super) fn of_call(tool: &str, schema: Option<&Value>, arguments: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    insert(&mut headers, "mcp-name", tool);
    if let Some(schema) = schema {
        mirror(&mut headers, schema, arguments);
    }
    headers
}

fn mirror(headers: &mut HeaderMap, schema: &Value, value: &Value) {
    match (value, schema["x-mcp-header"].as_str()) {
        (Value::Object(members), _) => {
            for (name, member) in members {
                mirror(headers, &schema["properties"][name], member);
            }
        }
        (Value::String(_) | Value::Number(_) | Value::Bool(_), Some(name)) => {
            insert(headers, &format!("mcp-param-{name}"), &plain(value));
        }
        _ => {}
    }
}

/// A name that HTTP cannot carry is left out, and the server then refuses the call.
fn insert(headers: &mut HeaderMap, name: &str, text: &str) {
    let survives = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let text =
        if survives { text.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        let _ = headers.try_insert(name, value);
    }
}
