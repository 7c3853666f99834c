//! Tests of the harness, through its public items.

mod scenario;
mod predictions;
