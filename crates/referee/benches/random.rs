//! Plays a million of the tests' random runs under their observer, and stops at the first breach.
//!
//! `cargo bench -p remitrun-referee --bench random`. `REMIT_RUNS=N` plays another number, and `REMIT_SEED=N` other runs.
//! With `-- again`, each is also played again as MCP calls and as a transcript.

#![cfg(test)]
#![allow(dead_code, reason = "the modules of the tests hold more than this uses")]

#[path = "../tests/it/desk.rs"]
mod desk;
#[path = "../tests/it/random/mod.rs"]
mod random;
#[path = "../tests/it/shop.rs"]
mod shop;

use random::Afterwards;

fn main() {
    let runs = std::env::var("REMIT_RUNS").map_or(1_000_000, |runs| shop::parse(&runs));
    let started = std::time::Instant::now();
    let again = std::env::args().any(|argument| argument == "again");
    let counts =
        random::play(runs, if again { Afterwards::PlayAgain } else { Afterwards::Nothing });
    counts.iter().for_each(|(word, count)| println!("{count:>9} {word}"));
    println!("no breach in {} runs, in {:.0?}", counts["runs"], started.elapsed());
}
