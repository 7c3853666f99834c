//! Remit's models: wire formats, scripts, prices and credentials.
//!
//! A [`LiveModel`] and a [`Script`] both give a [`Reply`], and [`Prices`] prices the [`Usage`] of
//! either. For each request the caller prepares a [`Prompt`], reserves
//! [`Prepared::worst_case`], sends it once, settles the cost, and asks a [`ModelError`] whether to
//! go round again.

mod environment;
mod error;
mod headers;
mod http;
mod keys;
mod live;
mod message;
mod prepared;
mod prices;
mod provider;
pub mod proxy;
pub mod recorded;
pub mod stand_in;
mod stub;
mod too_long;
mod usage;
mod wire;

pub use environment::Environment;
pub use error::{Charge, ErrorKind, ModelError, SettingError};
pub use headers::{Header, Headers};
pub use keys::{Key, Secret};
pub use live::LiveModel;
pub use message::{
    Arguments, Call, Message, NOTE, Prompt, Reply, ToolDefinition, ToolResult, wire_name,
};
pub use prepared::Prepared;
pub use prices::{End, PriceTable, Prices, Pricing, Rate, Rates, Retirement, Tier};
pub use provider::{Api, Endpoint, Provider};
pub use remitrun_base::Usd;
pub use stub::{Move, Script, ScriptedCall, ScriptedError, Stub, Turn};
pub use usage::Usage;
#[cfg(feature = "fuzzing")]
pub use wire::read_reply;
