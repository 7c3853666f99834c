//! Tools that the application runs through the Rust API.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use remitrun_tools::{Call, Failure};
use serde_json::Value;

pub(crate) type Handler =
    Arc<dyn Fn(ToolCall) -> BoxFuture<'static, Result<Value, ToolError>> + Send + Sync>;

/// A call that the referee has allowed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolCall {
    /// The arguments, with the bound and computed ones.
    pub arguments: Value,
    /// For a write, a key that no other write has.
    pub idempotency_key: Option<String>,
}

/// Why an in-process tool has no result. The model is told the text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(Failure);

impl ToolError {
    /// The call had no effect.
    pub fn failed(why: impl Into<String>) -> Self {
        Self(Failure::Failed(why.into()))
    }

    /// A write may or may not have taken effect. The run is handed off.
    pub fn unknown(why: impl Into<String>) -> Self {
        Self(Failure::Unknown(why.into()))
    }
}

/// A tool that panics or runs out of time may have got anywhere.
pub(super) async fn call(handler: &Handler, call: Call<'_>) -> Result<Value, Failure> {
    let given = ToolCall {
        arguments: Value::Object(call.arguments.clone()),
        idempotency_key: call.idempotency_key.map(str::to_owned),
    };
    let running = AssertUnwindSafe(async { handler(given).await }).catch_unwind();
    match tokio::time::timeout(call.time_left, running).await {
        Ok(Ok(result)) => result.map_err(|error| error.0),
        Ok(Err(_)) => Err(Failure::Unknown("the tool panicked".to_owned())),
        Err(_) => Err(Failure::Unknown("the tool ran out of time".to_owned())),
    }
}
