//! Tests of the `remit` command, run as a user runs it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "helpers of tests")]

mod approvers;
mod audit;
mod batch;
mod common;
mod conversations;
mod cors;
mod crash;
mod docs;
mod documents;
mod frameworks;
mod guard;
mod hide;
mod http_tools;
mod live_batch;
mod live_checks;
mod mcp;
mod prices;
mod probe;
mod projects;
mod promises;
mod released;
mod rule_drafts;
mod rule_slips;
mod rules;
mod runs;
mod scenarios;
mod schemas;
mod serve;
mod served;
mod service;
mod stand_in;
mod till;
mod transcripts;
mod usage;
mod words;
