//! Random conversations with a misbehaving model, under the eye of an independent observer.
//!
//! `REMIT_SEED=N` starts from another seed. A failure names the seed of its conversation.

mod again;
mod driver;
mod observer;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::driver::Driver;
use crate::shop::parse;

const THREADS: u32 = 4;

/// How often each outcome, code and event occurred.
pub(crate) type Counts = BTreeMap<String, u32>;

/// What becomes of a conversation once the observer has watched it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Afterwards {
    Nothing,
    PlayAgain,
}

#[test]
fn the_observer_finds_no_breach() {
    let expected = "answered acted clarified declined handed-off stopped refused failed \
        awaiting-confirmation unknown_tool cut_off no_finish finish_not_alone bad_arguments unavailable \
        not_permitted duplicate not_authorized tool_call_limit read_limit not_read ungrounded rule_denied \
        not_confirmed unclaimed no_evidence outdated contradicted irrelevant unsupported \
        unsupported_figure partial action_failed action_unknown attempt_limit time_limit cost_limit \
        contract_changed bad_request model_refused claim:status claim:total claim:days done:cancel \
        done:refund done:mail done:pay done:escalate confirmed wrong-answer resumed crashed later-message \
        untraced shared:ida@example.com shared:bo@example.com shared:mal@example.com \
        barred resolved roles-changed end:answer end:clarify end:decline end:hand_off";
    assert_often(&play(10_000, Afterwards::Nothing), "", expected);
}

#[test]
fn a_live_run_gets_the_same_verdicts_over_mcp_and_as_a_transcript() {
    let counts = play(5000, Afterwards::PlayAgain);
    let expected = "allowed unknown_tool bad_arguments unavailable not_permitted duplicate \
        not_authorized tool_call_limit read_limit not_read ungrounded untraced rule_denied";
    assert_often(&counts, "relayed:", expected);
    assert_often(&counts, "recorded:", expected);
    assert_often(&counts, "recorded:", "awaiting no_finish no_evidence unsupported");
}

/// Each word must occur 20 times, or the runs prove little.
fn assert_often(counts: &Counts, prefix: &str, words: &str) {
    println!("{counts:#?}");
    let is_rare = |word: &&str| counts.get(&format!("{prefix}{word}")).is_none_or(|n| *n < 20);
    assert_eq!(words.split_whitespace().filter(is_rare).collect::<Vec<_>>(), [""; 0]);
}

/// Plays at least so many runs, and panics at a breach.
pub(crate) fn play(runs: u32, afterwards: Afterwards) -> Counts {
    let first: u64 = std::env::var("REMIT_SEED").map_or(0, |seed| parse(&seed));
    let share = move |thread: u32| {
        let (mut counts, mut seed) = (Counts::new(), first + u64::from(thread));
        while counts.get("runs").is_none_or(|played| *played < runs / THREADS) {
            let converse = || Driver::new(seed, afterwards, &mut counts).converse();
            assert!(
                catch_unwind(AssertUnwindSafe(converse)).is_ok(),
                "to see it again, set REMIT_SEED={seed}"
            );
            seed += u64::from(THREADS);
        }
        counts
    };
    let mut counts = Counts::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|n| scope.spawn(move || share(n))).collect();
        for (word, count) in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
            *counts.entry(word).or_default() += count;
        }
    });
    counts
}
