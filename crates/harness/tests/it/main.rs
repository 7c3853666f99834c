//! Tests of the harness, through its public items.

mod predictions;
mod scenario;
