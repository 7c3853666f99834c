//! Remit's tool back ends: JSON in, JSON out.

pub mod documents;

mod call;
mod command;
mod database;
mod endpoint;
mod error;
mod http;
mod mcp;
mod process;

pub use call::{Call, redact};
pub use command::Command;
pub use database::{Database, Dialect, Rows, Seed, Sql};
pub use error::{Error, Failure};
pub use http::{HeaderPart, Http, Outgoing, UrlPart, may_have_holes};
pub use mcp::{McpServer, McpTool};
