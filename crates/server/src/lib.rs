//! Remit's servers.

mod api;
mod app;
mod auth;
mod body;
mod console;
mod limits;
mod listen;
mod problem;
mod server;
mod telemetry;

pub use console::{Example, Lab, Listening};
pub use limits::Limits;
pub use server::{Reloader, ServeError, Server, Settings};
pub use telemetry::Telemetry;
