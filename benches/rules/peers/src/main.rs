//! Cedar's and ZEN's side.

mod cedar;
mod zen;

use bench_common::{Outcome, round};

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [policy, requests] = &arguments[..] else {
        return Err("usage: bench-peers POLICY REQUESTS".into());
    };
    let text = std::fs::read_to_string(policy)?;
    if policy.ends_with(".cedar") {
        round(&cedar::Cedar::new(&text)?, requests)
    } else {
        round(&zen::Zen::new(&text)?, requests)
    }
}
