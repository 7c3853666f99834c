//! Writes a scripted error as a provider would send it.

use serde_json::{Value, json};

use super::Response;
use crate::{Api, ScriptedError};

/// An error in the API's own shape.
pub fn error_body(api: Api, status: u16, code: Option<&str>, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let mut body =
        json!({ "error": { "type": kind, "message": message, "code": code, "param": null } });
    if api == Api::AnthropicMessages {
        body["type"] = "error".into();
    }
    body
}

pub(super) fn response(api: Api, error: &ScriptedError) -> Response {
    let body = error_body(api, error.status, error.code.as_deref(), error.words());
    let mut headers = vec![("content-type", "application/json".into())];
    if error.to_model_error().retry_after(1).is_some() {
        // The SDKs take a wait of nothing as none given, and choose their own.
        let milliseconds = error.retry_after.unwrap_or_default().as_millis().max(1);
        headers.push(("retry-after-ms", milliseconds.to_string()));
        headers.extend(
            error.retry_after.map(|_| ("retry-after", milliseconds.div_ceil(1000).to_string())),
        );
    } else {
        headers.push(("x-should-retry", "false".into()));
    }
    Response { status: error.status, headers, body: body.to_string(), ..Response::default() }
}
