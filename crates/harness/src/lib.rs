//! Remit's harness: scenarios, probes, audits and live checks.
//!
//! It serves the `remit` command and its server, and may change in any release.

pub mod audit;
pub mod documents;
pub mod live;
pub mod openapi;
pub mod probe;
pub mod record;
pub mod scenario;
pub mod worst_case;
