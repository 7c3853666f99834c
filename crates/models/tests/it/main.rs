//! The models crate from outside: what reaches the wire, and what comes back.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod failures;
mod history;
mod keys;
mod prices;
mod replies;
mod requests;
mod schemas;
mod scripts;
mod server;
mod stand_in;
