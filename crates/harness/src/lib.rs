//! Remit's harness: scenarios, probes, audits and live checks.

pub mod audit;
pub mod live;
pub mod probe;
pub mod record;
pub mod scenario;
pub mod worst_case;
