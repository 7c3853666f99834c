//! Drives one random conversation, and shows the observer all that crosses the boundary.

use std::time::Duration;

use jiff::Timestamp;
use remitrun_referee::{
    Charge, Consent, Contract, FINISHING_TOOLS, Fate, Memory, Next, Origin, Permit, Read, Reply,
    Run,
};
use serde_json::{Value, json};

use super::again::{Move, Played, compare_recorded};
use super::observer::Observer;
use super::world::{self, World, dollars};
use super::{Afterwards, Counts};
use crate::shop::{NOW, from, parse};

pub(super) struct Driver<'a> {
    world: World,
    observer: Observer,
    afterwards: Afterwards,
    /// Seconds since the conversation began.
    seconds: u64,
    began: Timestamp,
    counts: &'a mut Counts,
    /// The current run's, one for each step that it has or may yet have.
    moves: Vec<Move>,
    /// The roles that an answer in the current run gave.
    roles: Option<Value>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(seed: u64, afterwards: Afterwards, counts: &'a mut Counts) -> Self {
        Self {
            afterwards,
            world: World::new(seed),
            observer: Observer::default(),
            seconds: 0,
            began: parse(NOW),
            counts,
            moves: Vec::new(),
            roles: None,
        }
    }

    fn clock(&self) -> Timestamp {
        self.began.checked_add(Duration::from_secs(self.seconds)).unwrap()
    }

    fn count(&mut self, word: &str) {
        *self.counts.entry(word.to_owned()).or_default() += 1;
    }

    pub(super) fn converse(&mut self) {
        let actor = self.world.chance(96).then_some("ida");
        let (mut terms, mut memory) = (self.world.terms(), Memory::default());
        let mut contract = world::contract(&terms);
        // In a steady conversation only the message changes, so that one transcript can hold it all.
        let is_steady = self.world.chance(40);
        let (mut played, mut request, mut now) = (Vec::new(), Value::Null, 0);
        for number in 0..self.world.random.u8(1..6) {
            self.seconds += self.world.pick(&[1, 100, 400]);
            let mut next = self.world.request(actor);
            if number > 0 {
                self.count("later-message");
            }
            if is_steady && number > 0 {
                request["message"] = next["message"].take();
            } else {
                if number > 0 && self.world.chance(30) {
                    terms = self.world.terms();
                    contract = world::contract(&terms);
                }
                (request, now) = (next, self.seconds);
                request["now"] = json!(self.clock());
                if is_steady {
                    request["grants"] = json!([]);
                }
                self.resolve(&mut memory);
            }
            self.observer.request(&terms, &request, now);
            let origin = Origin { run: format!("r{number}"), ..Origin::default() };
            let mut run =
                Run::start(&contract, from(request.clone()), origin, memory, self.clock());
            let opening = (self.afterwards == Afterwards::PlayAgain).then(|| run.memory().clone());
            self.drive(&contract, &mut run);
            self.report(&json!(run.result()));
            let (moves, steps) = (std::mem::take(&mut self.moves), run.steps().collect::<Vec<_>>());
            for why in steps.iter().filter_map(|step| step.detail.why.as_ref()) {
                if why.contains("was sent before") {
                    self.count("barred");
                }
            }
            if let Some(memory) = opening {
                let (contract, request) = (contract.clone(), request.clone());
                played.push(Played { contract, request, memory, moves, steps });
            }
            (memory, self.roles) = (run.memory().clone(), None);
        }
        if self.afterwards == Afterwards::PlayAgain {
            played.iter().for_each(|run| run.compare_relayed(self.counts));
            compare_recorded(&played[..if is_steady { played.len() } else { 1 }], self.counts);
        }
    }

    /// Now and then, someone finds out what became of an unknown write.
    fn resolve(&mut self, memory: &mut Memory) {
        for key in self.observer.unknown_keys() {
            if self.world.chance(30) {
                let (status, fate) = match self.world.random.bool() {
                    true => ("done", Fate::Done(Value::Null)),
                    false => ("failed", Fate::Failed(String::new())),
                };
                memory.resolve(&key, &fate);
                self.observer.resolved(&key, status);
                self.count("resolved");
            }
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
                Next::Read(reads) => self.read(contract, run, &reads),
                Next::Write(permit) => self.write(contract, run, permit),
                Next::Paused => self.answer_pause(contract, run),
                Next::Ended => return,
            }
        }
        panic!("the run does not end");
    }

    fn read(&mut self, contract: &Contract, run: &mut Run, reads: &[Read]) {
        let fates: Vec<_> =
            reads.iter().map(|it| self.world.look_up(&it.tool, &it.arguments)).collect();
        let is_compared = self.afterwards == Afterwards::PlayAgain;
        let records = |run: &Run| {
            let mut memory = json!(run.memory());
            let sources = memory["sources"].as_object_mut().unwrap().values_mut();
            sources.map(|it| [it["record"].take(), it["altered"].take()]).collect::<Vec<_>>()
        };
        let is_reread = self.observer.has_seen(&reads[0].arguments);
        let before = (is_reread && is_compared).then(|| records(run));
        run.take_feedback();
        run.handle_reads(contract, fates.clone());
        let mut told = run.take_feedback().results.into_iter().map(|told| told.content);
        for (read, fate) in reads.iter().zip(fates) {
            let (result, told) = (result_of(&fate), told.next().unwrap_or_default());
            self.observer.read(&read.tool, &read.arguments, result, &told);
            if is_reread {
                let made = &mut self.moves[run.steps().len()];
                made.is_off_record |= before.as_ref().is_some_and(|before| *before != records(run));
                made.reread = Some(fate);
            } else {
                let note = &read.arguments["note"];
                let is_it = |made: &&mut Move| {
                    made.call.as_ref().is_some_and(|call| call.arguments["note"] == *note)
                };
                let made = self.moves.iter_mut().find(is_it).unwrap();
                (made.fate, made.is_off_record) = (Some(fate), told.contains("is cut at"));
            }
        }
    }

    fn reload(&self, contract: &Contract, run: &mut Run) {
        *run = serde_json::from_str(&serde_json::to_string(run).unwrap()).unwrap();
        run.resume(contract, self.clock());
    }

    fn ask(&mut self, contract: &Contract, run: &mut Run, turn: u32) {
        // The referee answers the rule tools itself, so a cut in such a result is seen only here.
        if run.take_feedback().results.iter().any(|told| told.content.contains("is cut at")) {
            self.moves.last_mut().unwrap().is_off_record = true;
        }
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
        let is_outside =
            |tool: &str| !contract.tools.contains_key(tool) && !FINISHING_TOOLS.contains(&tool);
        let made = Move { roles: self.roles.clone(), ..Move::default() };
        match (&reply, calls.iter().find(|call| is_outside(&call.tool))) {
            (Reply::Text(text), _) => self.moves.push(Move { text: text.clone(), ..made }),
            (Reply::Calls(_), outside) => {
                for call in outside.map_or(calls, std::slice::from_ref) {
                    // A transcript gives a rule tool's result, which the referee then works out again.
                    let fate = (call.tool == "evaluate_rules").then_some(Fate::Done(Value::Null));
                    self.moves.push(Move { call: Some(call.clone()), fate, ..made.clone() });
                }
            }
            _ => self.moves.push(made),
        }
        run.handle_reply(contract, reply);
    }

    fn write(&mut self, contract: &Contract, run: &mut Run, permit: Permit) {
        let (tool, arguments) = (permit.tool().to_owned(), permit.arguments().clone());
        let (key, step) = (permit.key().to_owned(), run.steps().len() - 1);
        self.observer.write(&tool, &arguments, &key);
        let luck = self.world.random.u8(..100);
        let result = if luck < 15 { Value::Null } else { self.world.apply(&arguments) };
        let (status, fate) = match luck {
            ..15 => ("failed", Fate::Failed("no".into())),
            15..27 => ("unknown", Fate::Unknown("timed out".into())),
            _ => ("done", Fate::Done(result.clone())),
        };
        self.moves[step].fate = Some(fate.clone());
        self.count(&format!("{status}:{tool}"));
        if tool == "share" {
            self.count(&format!("shared:{}", arguments["to"].as_str().unwrap()));
        }
        run.take_feedback();
        if (21..27).contains(&luck) {
            self.reload(contract, run);
            self.count("crashed");
        } else {
            run.handle_write(contract, permit, fate);
        }
        let told = run.take_feedback().results.remove(0).content;
        self.moves[step].is_off_record |= told.contains("is cut at");
        self.observer.written(&tool, &arguments, &key, status, &result, &told);
        if status == "unknown" {
            self.world.retry = self.moves[step].call.clone();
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
        let actor = self.world.chance(35).then(|| {
            let roles = self.world.pick(&[None, Some(&[][..]), Some(&["guest"]), Some(&["agent"])]);
            json!({ "id": run.request().actor.id, "roles": roles })
        });
        let consent = json!({
            "confirm": self.world.chance(88), "resolutions": self.world.resolutions(), "actor": actor,
        });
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
                let roles = &consent["actor"]["roles"];
                if !roles.is_null() && *roles != json!(run.request().actor.roles) {
                    self.roles = Some(roles.clone());
                    self.count("roles-changed");
                }
                let answer: Consent = from(consent.clone());
                for made in &mut self.moves[run.steps().len()..] {
                    (made.consent, made.roles) = (Some(answer.clone()), self.roles.clone());
                }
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
        if let Some(last) = each("steps").next_back().filter(|step| step["verdict"] == "allowed") {
            self.count(&format!("end:{}", last["tool"].as_str().unwrap()));
        }
        for claim in each("claims") {
            self.count(&format!("claim:{}", claim["field"].as_str().unwrap()));
        }
    }
}

fn result_of(fate: &Fate) -> Option<&Value> {
    if let Fate::Done(result) = fate { Some(result) } else { None }
}
