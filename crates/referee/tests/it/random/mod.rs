//! Random conversations with a misbehaving model, under the eye of an independent observer.
//!
//! `REMIT_SEED=N` starts from another seed. A failure names the seed of its conversation.

mod observer;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jiff::Timestamp;
use remitrun_referee::{Charge, Contract, Fate, Memory, Next, Origin, Permit, Reply, Run};
use serde_json::{Value, json};

use self::observer::Observer;
use self::world::{World, dollars};
use crate::shop::{NOW, from, parse};

const RUNS: u32 = 10_000;
const THREADS: u32 = 4;

/// Each must occur this often, or the runs prove little.
const OFTEN: u32 = 20;
const EXPECTED: &str = "answered acted clarified declined handed-off stopped refused failed \
    awaiting-confirmation unknown_tool cut_off no_finish finish_not_alone bad_arguments unavailable \
    not_permitted duplicate not_authorized tool_call_limit read_limit not_read ungrounded rule_denied \
    not_confirmed unclaimed no_evidence outdated contradicted irrelevant unsupported \
    unsupported_figure partial action_failed action_unknown attempt_limit time_limit cost_limit \
    contract_changed bad_request claim:status claim:total claim:days done:cancel done:refund \
    done:mail done:escalate confirmed wrong-answer resumed crashed";

type Counts = BTreeMap<String, u32>;

#[test]
fn the_observer_finds_no_breach() {
    let first = std::env::var("REMIT_SEED").map_or(0, |seed| parse(&seed));
    let mut counts = Counts::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..THREADS).map(|n| scope.spawn(move || play(first + u64::from(n)))).collect();
        for (word, count) in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
            *counts.entry(word).or_default() += count;
        }
    });
    println!("{counts:#?}");
    let is_rare = |word: &&str| counts.get(*word).is_none_or(|count| *count < OFTEN);
    assert_eq!(EXPECTED.split_whitespace().filter(is_rare).collect::<Vec<_>>(), [""; 0]);
}

/// Plays one thread's share of the runs.
fn play(mut seed: u64) -> Counts {
    let mut counts = Counts::new();
    while counts.get("runs").is_none_or(|runs| *runs < RUNS / THREADS) {
        let played = catch_unwind(AssertUnwindSafe(|| Driver::new(seed, &mut counts).converse()));
        assert!(played.is_ok(), "to see it again, set REMIT_SEED={seed}");
        seed += u64::from(THREADS);
    }
    counts
}

struct Driver<'a> {
    world: World,
    observer: Observer,
    /// Seconds since the conversation began.
    seconds: u64,
    began: Timestamp,
    counts: &'a mut Counts,
}

impl<'a> Driver<'a> {
    fn new(seed: u64, counts: &'a mut Counts) -> Self {
        Self {
            world: World::new(seed),
            observer: Observer::default(),
            seconds: 0,
            began: parse(NOW),
            counts,
        }
    }

    fn clock(&self) -> Timestamp {
        self.began.checked_add(Duration::from_secs(self.seconds)).unwrap()
    }

    fn count(&mut self, word: &str) {
        *self.counts.entry(word.to_owned()).or_default() += 1;
    }

    fn converse(&mut self) {
        let actor = self.world.chance(96).then_some("ida");
        let (mut terms, mut memory) = (self.world.terms(), Memory::default());
        let mut contract = world::contract(&terms);
        for number in 0..self.world.random.u8(1..5) {
            if number > 0 && self.world.chance(30) {
                terms = self.world.terms();
                contract = world::contract(&terms);
            }
            self.seconds += self.world.pick(&[1, 100, 400]);
            let mut request = self.world.request(actor);
            request["now"] = json!(self.clock());
            self.observer.request(&terms, &request, self.seconds);
            let origin = Origin { run: format!("r{number}"), ..Origin::default() };
            let mut run = Run::start(&contract, from(request), origin, memory, self.clock());
            self.drive(&contract, &mut run);
            self.report(&json!(run.result()));
            memory = run.memory().clone();
        }
    }

    fn drive(&mut self, contract: &Contract, run: &mut Run) {
        for turn in 0..200 {
            if self.world.chance(1) {
                self.reload(contract, run);
                self.count("resumed");
            }
            match run.poll(contract, self.clock()) {
                Next::Ask => self.ask(contract, run, turn),
                Next::Read(reads) => {
                    let results = reads.iter().map(|read| {
                        let result = self.world.look_up(&read.tool, &read.arguments);
                        self.observer.read(&read.tool, &read.arguments, result.as_ref().ok());
                        result.map_or_else(Fate::Failed, Fate::Done)
                    });
                    run.handle_reads(contract, results.collect());
                }
                Next::Write(permit) => self.write(contract, run, permit),
                Next::Paused => self.answer_pause(contract, run),
                Next::Ended => return,
            }
        }
        panic!("the run does not end");
    }

    fn reload(&self, contract: &Contract, run: &mut Run) {
        *run = serde_json::from_str(&serde_json::to_string(run).unwrap()).unwrap();
        run.resume(contract, self.clock());
    }

    fn ask(&mut self, contract: &Contract, run: &mut Run, turn: u32) {
        run.take_feedback();
        let worst = self.world.random.u32(1..6);
        if !run.reserve(contract, Some(dollars(worst))) {
            return;
        }
        let used = self.world.chance(90).then(|| self.world.random.u32(..=worst));
        self.observer.model_asked(worst, used.unwrap_or(worst));
        run.handle_charge(used.map_or(Charge::Unknown, |cents| Charge::Used {
            input_tokens: 1,
            output_tokens: 1,
            cost: Some(dollars(cents)),
        }));
        let seconds = self.world.pick(&[0, 1, 2, 12]);
        self.seconds += seconds;
        self.observer.time_passes(seconds);
        run.time_left(contract, self.clock());
        if self.world.chance(15) {
            self.world.drift();
        }
        let reply = self.world.reply(turn);
        let calls = if let Reply::Calls(calls) = &reply { calls.as_slice() } else { &[] };
        self.observer.model_replied(
            calls.iter().map(|call| (call.tool.clone(), call.arguments.clone())).collect(),
        );
        run.handle_reply(contract, reply);
    }

    fn write(&mut self, contract: &Contract, run: &mut Run, permit: Permit) {
        let (tool, arguments) = (permit.tool().to_owned(), permit.arguments().clone());
        self.observer.write(&tool, &arguments, permit.key());
        let luck = self.world.random.u8(..100);
        if luck < 15 {
            self.observer.written(&tool, &arguments, "failed", &Value::Null);
            return run.handle_write(contract, permit, Fate::Failed("no".into()));
        }
        let result = self.world.apply(&arguments);
        self.observer.written(
            &tool,
            &arguments,
            if luck < 23 { "unknown" } else { "done" },
            &result,
        );
        match luck {
            ..19 => run.handle_write(contract, permit, Fate::Unknown("timed out".into())),
            19..23 => {
                self.reload(contract, run);
                self.count("crashed");
            }
            _ => {
                run.handle_write(contract, permit, Fate::Done(result));
                self.count(&format!("done:{tool}"));
            }
        }
    }

    fn answer_pause(&mut self, contract: &Contract, run: &mut Run) {
        self.observer.paused();
        self.count("awaiting-confirmation");
        let confirmation = json!(run.confirmation());
        let id = confirmation["id"].as_str().unwrap();
        self.seconds += self.world.pick(&[5, 5, 1000]);
        if self.world.chance(25) {
            self.world.drift();
        }
        let consent =
            json!({ "confirm": self.world.chance(88), "resolutions": self.world.resolutions() });
        let tomorrow = self.clock().checked_add(contract.retention).unwrap();
        let stranger = json!({ "confirm": true, "actor": { "id": "bo" } });
        // Whether a wrong answer had any effect is for the observer to see.
        let (id, consent, clock) = match self.world.random.u8(..100) {
            0..5 => ("guess", consent, self.clock()),
            5..10 => (id, stranger, self.clock()),
            10..15 => (id, consent, tomorrow),
            15..19 => return run.abandon(),
            19..23 => {
                let mut other = contract.clone();
                other.digest.push('2');
                self.observer.must_end("the contract has changed");
                return assert!(run.handle_confirmation(&other, id, from(consent), self.clock()));
            }
            _ => {
                self.observer.person_answered(&confirmation, &consent);
                self.count("confirmed");
                return assert!(run.handle_confirmation(contract, id, from(consent), self.clock()));
            }
        };
        let _ = run.handle_confirmation(contract, id, from(consent), clock);
        self.count("wrong-answer");
    }

    fn report(&mut self, result: &Value) {
        self.observer.result(result);
        self.count("runs");
        let each = |member: &str| result[member].as_array().unwrap().iter();
        let codes = each("steps").flat_map(|step| step["codes"].as_array().unwrap());
        for word in codes.chain([&result["outcome"], &result["reason"]]).filter_map(Value::as_str) {
            self.count(word);
        }
        for claim in each("claims") {
            self.count(&format!("claim:{}", claim["field"].as_str().unwrap()));
        }
    }
}
