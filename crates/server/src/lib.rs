//! Remit's servers: the HTTP API, MCP, the proxy, the stand-in model server, and the lab with its console.
//!
//! They decide who calls, and leave every check on a model's proposal to the referee.

mod api;
mod app;
mod auth;
mod body;
mod console;
mod cors;
mod events;
mod limits;
mod listen;
mod mcp;
mod problem;
mod proxy;
mod server;
mod stand_in;
mod telemetry;
mod webhook;

pub use console::{Example, Lab, Listening};
pub use cors::WebOrigin;
pub use limits::Limits;
pub use mcp::{Mcp, Offer};
pub use proxy::{ProxySettings, Watch, Watched};
pub use server::{Reloader, ServeError, Server, Settings};
pub use stand_in::{Bill, StandIn};
pub use telemetry::Telemetry;
