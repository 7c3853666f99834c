//! The back ends, tested through their public interface.

mod documents;
mod command;
mod http;
mod mcp_http;
mod mcp_sdk;
mod mcp_stdio;
mod postgres;
mod sql;
mod sqlite;
mod support;
