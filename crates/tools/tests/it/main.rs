//! The back ends, tested through their public interface.

#![cfg(test)]

mod command;
mod documents;
mod http;
mod mcp_http;
mod mcp_sdk;
mod mcp_stdio;
mod postgres;
mod sql;
mod sqlite;
mod support;
