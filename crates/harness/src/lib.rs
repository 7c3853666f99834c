//! Remit's harness: scenarios, probes, audits and live checks.

pub mod scenario;
