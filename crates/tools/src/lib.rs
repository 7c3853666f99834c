//! Remit's tool back ends: JSON in, JSON out.

pub mod documents;

mod call;
mod command;
mod database;
mod endpoint;
mod http;
mod mcp;
mod process;
mod tls;

pub use call::{Call, Error, Failure};
pub use command::Command;
pub use database::{Database, Dialect, Rows, Seed, Sql};
pub use http::{Http, UrlPart};
pub use mcp::{McpServer, McpTool};
