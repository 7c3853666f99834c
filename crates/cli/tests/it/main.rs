//! Tests of the `remit` command, run as a user runs it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "helpers of tests")]

mod batch;
mod common;
mod docs;
mod projects;
mod runs;
mod scenarios;
mod documents;
mod rule_drafts;
mod rules;
mod usage;
