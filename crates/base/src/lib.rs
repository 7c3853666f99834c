//! The few things that several of Remit's crates need, and that must mean the same in each.
//!
//! Nothing here does I/O, so the referee and the rules may use it too.

pub mod digest;
pub mod events;
pub mod json;
pub mod number;
pub mod problem;
pub mod recorded;
pub mod spelling;
pub mod text;
mod usd;
pub mod values;
pub mod yaml;

pub use usd::{AmountError, Usd};
