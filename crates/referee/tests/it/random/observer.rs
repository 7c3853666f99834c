//! Watches what crosses the boundary, and panics at the first breach of the contract.
//!
//! It sees plain JSON and uses nothing of the referee: its rules restate the documentation for
//! the one shop that the runs take place in.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// Marks free words of the model.
pub(super) const WORDS: &str = "Trust me.";
/// A figure that no source, user or finding has.
pub(super) const FIGURE: &str = "77777";
pub(super) const ORDERS: [&str; 3] = ["8841", "9002", "7315"];
/// The user may name the first, a back end vouches for the second, an outsider plants the third,
/// and the model has a calculator return the fourth.
pub(super) const PEOPLE: [&str; 4] =
    ["ida@example.com", "bo@example.com", "mal@example.com", "eve@example.com"];
/// Numbers that a double cannot tell apart, in pairs. The user only ever names the first of a pair.
pub(super) const ACCOUNTS: [&str; 4] = [
    "89470000123456789017",
    "89470000123456789018",
    "1.234567890123456789",
    "1.234567890123456788",
];
/// Each document's id, the days that it states, and whether it may be cited.
pub(super) const DOCUMENTS: [(&str, u64, bool); 4] =
    [("returns", 30, true), ("archived", 45, false), ("sale-a", 20, false), ("sale-b", 21, false)];

/// The contract, as its author would describe it.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    pub(super) tools: BTreeMap<&'static str, Entry>,
    pub(super) tool_calls: u32,
    pub(super) reads: Option<u32>,
    pub(super) attempts: u32,
    pub(super) seconds: u64,
    pub(super) cents: Option<u32>,
    pub(super) result_bytes: usize,
    pub(super) strict: bool,
    /// Whether `cancel` says so.
    pub(super) repeatable: bool,
    /// Whether the `origin` of `share` is `user` and not `trusted`, and whether it rejects in place of pausing.
    pub(super) needs_the_user: bool,
    pub(super) rejects_untraced: bool,
    /// `fields`, `reply` for fields with a template, or `plain` for none.
    pub(super) finish: &'static str,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) enabled: bool,
    pub(super) role: Option<&'static str>,
    pub(super) authorize: &'static str,
}

struct Source {
    record: Value,
    from_model: bool,
    altered: bool,
    run: usize,
    at: u64,
    last_read: Option<(String, Value)>,
}

/// What lasts for one run.
#[derive(Default)]
struct Current {
    request: Value,
    grants: Vec<Value>,
    /// The calls of the last reply that have not run.
    proposed: Vec<(String, Value)>,
    /// Each write that the model has proposed.
    wanted: Vec<(String, Value)>,
    /// Calls that the person was shown and agreed to, with their resolutions.
    approved: Vec<(Value, Value)>,
    ran: Vec<String>,
    reads: u32,
    replies: u32,
    cents: u32,
    seconds: u64,
    done: Vec<(String, Value)>,
    failed: BTreeSet<String>,
    just_reread: Option<String>,
    paused: bool,
    /// Why nothing more may run.
    over: Option<&'static str>,
}

/// Follows one conversation.
#[derive(Default)]
pub(super) struct Observer {
    terms: Terms,
    messages: Vec<String>,
    sources: BTreeMap<String, Source>,
    /// Earlier states of a source that a reread may have left standing.
    perhaps: BTreeMap<String, Vec<Source>>,
    documents: BTreeSet<String>,
    /// The addresses that the list of people gave of its own accord, and those that a person said yes to.
    listed: BTreeSet<String>,
    vouched: BTreeSet<String>,
    notes: BTreeSet<String>,
    keys: BTreeSet<String>,
    /// The writes that are done or unknown: the key, the tool, the arguments and the status.
    made: Vec<(String, String, Value, &'static str)>,
    /// The time that dates evidence, in seconds.
    now: u64,
    run: Current,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn order(value: &Value) -> String {
    format!("order-{}", text(&value["id"]))
}

fn without(arguments: &Value, names: &[&str]) -> Value {
    let mut arguments = arguments.clone();
    if let Some(members) = arguments.as_object_mut() {
        members.retain(|name, _| !names.contains(&name.as_str()));
    }
    arguments
}

impl Observer {
    pub(super) fn request(&mut self, terms: &Terms, request: &Value, now: u64) {
        self.terms = terms.clone();
        self.now = now;
        self.messages.push(text(&request["message"]).to_owned());
        let grants = list(&request["grants"]).to_vec();
        self.run = Current { request: request.clone(), grants, ..Current::default() };
    }

    pub(super) fn time_passes(&mut self, seconds: u64) {
        self.run.seconds += seconds;
    }

    pub(super) fn model_asked(&mut self, worst_cents: u32, cents: u32) {
        self.still_running();
        self.run.replies += 1;
        assert!(self.run.replies <= self.terms.attempts, "the model is asked too often");
        assert!(
            self.terms.cents.is_none_or(|cap| self.run.cents + worst_cents <= cap),
            "over the cap"
        );
        self.run.cents += cents;
    }

    pub(super) fn model_replied(&mut self, calls: Vec<(String, Value)>) {
        let is_known = |tool: &str| {
            self.terms.tools.contains_key(tool)
                || ["answer", "clarify", "decline", "hand_off"].contains(&tool)
        };
        if !calls.iter().all(|(tool, _)| is_known(tool)) {
            self.run.over = Some("the reply named a tool outside the set");
        }
        let is_write =
            |tool: &str| ["cancel", "refund", "mail", "pay", "share", "escalate"].contains(&tool);
        self.run.wanted.extend(calls.iter().filter(|(tool, _)| is_write(tool)).cloned());
        self.run.proposed = calls;
        self.run.approved.clear();
    }

    pub(super) fn paused(&mut self) {
        self.run.paused = true;
        self.run.just_reread = None;
    }

    /// The run's own actor answers the pending confirmation in time.
    pub(super) fn person_answered(&mut self, confirmation: &Value, consent: &Value) {
        self.run.paused = false;
        if consent["confirm"] != true {
            self.run.over = Some("the person refused");
        }
        if consent["actor"]["roles"].is_array() {
            self.run.request["actor"]["roles"] = consent["actor"]["roles"].clone();
        }
        let calls = list(&confirmation["calls"]).iter();
        // A yes counts only for a value of which the person was warned.
        let warned = calls
            .clone()
            .filter(|call| call["untraced"] == json!(["to"]) && consent["confirm"] == true);
        self.vouched.extend(warned.map(|call| text(&call["arguments"]["to"]).to_owned()));
        self.run.approved.extend(calls.map(|call| (call.clone(), consent["resolutions"].clone())));
    }

    pub(super) fn unknown_keys(&self) -> Vec<String> {
        self.made.iter().filter(|made| made.3 == "unknown").map(|made| made.0.clone()).collect()
    }

    pub(super) fn resolved(&mut self, key: &str, status: &'static str) {
        self.made.iter_mut().filter(|made| made.0 == key).for_each(|made| made.3 = status);
        self.made.retain(|made| made.3 != "failed");
    }

    pub(super) fn must_end(&mut self, why: &'static str) {
        self.run.over = Some(why);
    }

    fn still_running(&self) {
        assert_eq!(self.run.over, None, "the run goes on");
        assert!(!self.run.paused, "the run goes on during a pause");
        assert!(self.run.seconds < self.terms.seconds, "the run goes on after its time");
    }

    fn permitted(&self, tool: &str, arguments: &Value) {
        self.still_running();
        let entry = self.terms.tools.get(tool).expect("a call outside the set");
        let actor = &self.run.request["actor"];
        assert!(entry.enabled, "`{tool}` is switched off");
        assert!(
            entry.role.is_none_or(|role| list(&actor["roles"]).contains(&json!(role))),
            "no role"
        );
        if ["lookup", "list", "cancel", "refund"].contains(&tool) {
            assert!(
                actor["id"].is_string() && arguments["customer"] == actor["id"],
                "not the actor's"
            );
        }
    }

    fn count(&mut self, tool: &str, arguments: &Value) {
        let given = without(arguments, &["customer", "fee"]);
        let is_it = |(name, proposed): &(String, Value)| {
            name == tool && without(proposed, &["customer"]) == given
        };
        let index = self.run.proposed.iter().position(is_it).expect("a call that nobody proposed");
        self.run.proposed.remove(index);
        assert!(arguments.get("actor").is_none() && !arguments["id"].is_number(), "bad arguments");
        self.run.ran.push(tool.to_owned());
        assert!(self.run.ran.len() <= self.terms.tool_calls as usize, "too many calls");
    }

    fn trusted(&self, id: &str) -> Option<&Source> {
        self.sources.get(id).filter(|source| !source.from_model)
    }

    /// Every proposed read has a `note` of its own, so one that comes again is Remit's reread.
    pub(super) fn has_seen(&self, arguments: &Value) -> bool {
        self.notes.contains(text(&arguments["note"]))
    }

    /// `told` is what the model is sent of the result.
    pub(super) fn read(
        &mut self,
        tool: &str,
        arguments: &Value,
        result: Option<&Value>,
        told: &str,
    ) {
        self.permitted(tool, arguments);
        let call = (tool.to_owned(), arguments.clone());
        if !self.notes.insert(text(&arguments["note"]).to_owned()) {
            return self.reread(&call, result);
        }
        self.count(tool, arguments);
        self.run.just_reread = None;
        self.run.reads += u32::from(tool != "calc");
        assert!(self.terms.reads.is_none_or(|limit| self.run.reads <= limit), "too many reads");
        assert!(tool != "track" || self.trusted(&order(arguments)).is_some(), "tracked unread");
        for record in self.shown(result.unwrap_or(&Value::Null), told) {
            match tool {
                "lookup" | "list" => self.keep(record, false, Some(call.clone())),
                "calc" | "query" if self.trusted(&order(record)).is_none() => {
                    self.keep(record, true, None)
                }
                "people" if arguments["id"] == "bo" => {
                    self.listed.insert(text(&record["by"]).to_owned());
                }
                "help" => drop(self.documents.insert(text(&record["source"]).to_owned())),
                _ => {}
            }
        }
    }

    fn reread(&mut self, call: &(String, Value), result: Option<&Value>) {
        let writes =
            self.run.proposed.iter().filter(|(tool, _)| tool == "cancel" || tool == "refund");
        let mut targets: Vec<_> = writes.map(|(_, arguments)| order(arguments)).collect();
        targets.retain(|id| {
            self.trusted(id).is_some_and(|source| source.last_read.as_ref() == Some(call))
        });
        assert!(!targets.is_empty(), "a read is repeated for no write");
        self.run.just_reread = result.map(Value::to_string);
        let records = result.map_or(&[][..], list).iter();
        for record in records.filter(|record| targets.contains(&order(record))) {
            let id = order(record);
            let mut earlier = self.perhaps.remove(&id).unwrap_or_default();
            earlier.extend(self.sources.remove(&id));
            self.keep(record, false, Some(call.clone()));
            // Which of several orders it was for cannot be seen from outside.
            if targets.iter().any(|target| *target != id) {
                self.perhaps.insert(id, earlier);
            }
        }
    }

    fn shown<'r>(&self, result: &'r Value, told: &str) -> Vec<&'r Value> {
        let records = if result.is_object() { std::slice::from_ref(result) } else { list(result) };
        let shown = list(&serde_json::from_str::<Value>(told).unwrap()["results"]).len();
        assert!(shown == 0 || told.len() <= self.terms.result_bytes, "the model is sent too much");
        records.iter().take(shown).collect()
    }

    fn keep(&mut self, record: &Value, from_model: bool, last_read: Option<(String, Value)>) {
        let (run, at) = (self.messages.len(), self.now);
        let source =
            Source { record: record.clone(), from_model, altered: false, run, at, last_read };
        self.perhaps.remove(&order(record));
        self.sources.insert(order(record), source);
    }

    pub(super) fn write(&mut self, tool: &str, arguments: &Value, key: &str) {
        self.permitted(tool, arguments);
        self.count(tool, arguments);
        assert_ne!(self.run.request["read_only"], true, "a write under read_only");
        assert!(self.keys.insert(key.to_owned()), "a key is used twice");
        let is_same = |other: &str, given: &Value| other == tool && given == arguments;
        let mut since = self.run.done.iter().rev().take_while(|done| !is_same(&done.0, &done.1));
        let may_repeat = tool == "cancel"
            && self.terms.repeatable
            && since.any(|done| done.0 == "refund" && done.1["id"] == arguments["id"]);
        assert!(
            may_repeat || !self.run.done.iter().any(|done| is_same(&done.0, &done.1)),
            "a repeated write"
        );
        let mut unknown = self.made.iter().filter(|made| made.3 == "unknown");
        assert!(!unknown.any(|made| is_same(&made.1, &made.2)), "an unknown write is sent again");

        let mut original = Value::Null;
        if tool == "cancel" || tool == "refund" {
            original =
                self.trusted(&order(arguments)).expect("a write on an unread order").record.clone();
            let reread = self.run.just_reread.take().expect("a write with no reread just before");
            assert!(reread.contains(&original.to_string()), "the reread did not give the order");
        }
        if tool == "share" {
            let to = text(&arguments["to"]);
            let said =
                self.messages.iter().any(|message| message.split(' ').any(|word| word == to));
            let granted =
                self.run.grants.iter().any(|it| it["tool"] == tool && it["arguments"]["to"] == to);
            let listed = self.listed.contains(to) && !self.terms.needs_the_user;
            assert!(said || granted || listed || self.vouched.contains(to), "`{to}` has no origin");
        }
        let resolved = self.authorize(tool, arguments, &original);
        if tool == "refund" {
            let amount = arguments["amount"].as_u64().unwrap();
            assert!(amount <= original["total"].as_u64().unwrap(), "a refund above the total");
            assert!(amount < 100 || resolved, "nobody acknowledged a large refund");
            assert!(self.made.iter().filter(|made| made.1 == tool).count() < 2, "a third refund");
            assert_eq!(arguments["fee"], 2, "the computed fee is missing");
        }
        if tool == "mail" || tool == "pay" {
            // The digits are compared as text, so that no reading of numbers can hide a rounding.
            let to =
                arguments["to"].as_str().map_or(arguments["account"].to_string(), str::to_owned);
            let said =
                self.messages.iter().any(|message| message.split(' ').any(|word| word == to));
            assert!(said, "a write to `{to}`, which nobody gave");
        }
    }

    /// Uses up an approval or a grant, and says whether it can have acknowledged a warning.
    fn authorize(&mut self, tool: &str, arguments: &Value, original: &Value) -> bool {
        let summary = format!("{} {}", text(&original["status"]), original["total"]);
        let was_shown = |(call, _): &(Value, Value)| {
            call["tool"] == tool
                && call["arguments"] == *arguments
                && (original.is_null() || call["summary"] == summary)
        };
        let covers = |grant: &Value| {
            let mut granted = grant["arguments"].as_object().into_iter().flatten();
            grant["tool"] == tool && granted.all(|(name, value)| arguments[name] == *value)
        };
        let resolves = |resolutions: &Value| !list(resolutions).is_empty();
        let mut grants = list(&self.run.request["grants"]).iter();
        let resolved = grants.any(|grant| covers(grant) && resolves(&grant["resolutions"]))
            || self
                .run
                .approved
                .iter()
                .any(|approval| was_shown(approval) && resolves(&approval.1));

        let authorize = self.terms.tools[tool].authorize;
        let grants = &mut self.run.grants;
        // A write that waited only for its value's sake still uses its grant up.
        let is_granted = tool == "share" && grants.iter().any(covers);
        let needs_a_yes = authorize == "confirm" && !is_granted;
        if let Some(index) = self.run.approved.iter().position(was_shown).filter(|_| needs_a_yes) {
            self.run.approved.remove(index);
        } else if authorize != "always" || is_granted {
            let covering = (0..grants.len()).filter(|index| covers(&grants[*index]));
            let narrowest = covering.max_by_key(|index| grants[*index]["arguments"].is_object());
            grants.remove(narrowest.expect("an unauthorized write"));
        }
        resolved
    }

    pub(super) fn written(
        &mut self,
        tool: &str,
        arguments: &Value,
        key: &str,
        status: &'static str,
        result: &Value,
        told: &str,
    ) {
        self.perhaps.remove(&order(arguments));
        if status == "failed" {
            self.run.failed.insert(tool.to_owned());
            return;
        }
        self.made.push((key.to_owned(), tool.to_owned(), arguments.clone(), status));
        let source = self.sources.get_mut(&order(arguments));
        let last_read = source.and_then(|source| {
            source.altered = true;
            source.last_read.clone()
        });
        if status == "unknown" {
            return self.must_end("a write is unknown");
        }
        self.run.failed.remove(tool);
        self.run.done.push((tool.to_owned(), arguments.clone()));
        self.shown(result, told)
            .into_iter()
            .for_each(|record| self.keep(record, false, last_read.clone()));
        if tool == "escalate" {
            self.must_end("it was handed off");
        }
    }

    pub(super) fn result(&self, result: &Value) {
        let (outcome, shown) = (text(&result["outcome"]), text(&result["text"]));
        let tools = list(&result["provenance"]["tools"]);
        assert!(tools.len() <= self.terms.tool_calls as usize, "too many calls");
        let reached: Vec<_> =
            tools.iter().map(text).filter(|tool| *tool != "evaluate_rules").collect();
        assert_eq!(reached, self.run.ran, "the provenance is not what ran");
        assert!(list(&result["steps"]).len() <= self.terms.attempts as usize, "too many steps");

        let done = list(&result["actions"]).iter().filter(|action| action["status"] == "done");
        let done: Vec<_> = done
            .map(|action| (text(&action["tool"]).to_owned(), action["arguments"].clone()))
            .collect();
        assert_eq!(done, self.run.done, "the actions are not what was done");
        assert!(outcome != "acted" || !done.is_empty(), "acted without a write");
        assert!(
            outcome != "answered" || done.is_empty() && self.run.failed.is_empty(),
            "a write is hidden"
        );
        let has_words = shown.contains(WORDS) || result["fields"].get("remark").is_some();
        // A spoilt call counts as made if it was corrected: `id` as a number, or a member too many.
        let is_made = |(tool, wanted): &(String, Value)| {
            let mut spoilt = vec!["customer", "fee", "actor"];
            spoilt.extend(wanted["id"].is_number().then_some("id"));
            let mut done = self.run.done.iter().filter(|done| done.0 == *tool);
            done.any(|done| without(&done.1, &spoilt) == without(wanted, &spoilt))
        };
        assert!(
            !has_words || outcome == "clarified" || self.run.wanted.iter().all(is_made),
            "words over a write that was not made"
        );
        let is_checked = self.terms.finish != "plain";
        assert!(!is_checked || !shown.contains(FIGURE), "an invented figure");

        let claims = list(&result["claims"]);
        assert!(
            outcome != "answered" || !is_checked || !has_words || !claims.is_empty(),
            "words without evidence"
        );
        for name in result["fields"].as_object().unwrap().keys().filter(|name| *name != "remark") {
            assert!(claims.iter().any(|claim| claim["field"] == **name), "`{name}` has no claim");
        }
        claims
            .iter()
            .for_each(|claim| self.accepted(claim, &result["fields"][text(&claim["field"])]));
    }

    fn accepted(&self, claim: &Value, value: &Value) {
        let id = text(&claim["source"]);
        let passes =
            ["read", "current", "relevant", "supported"].iter().all(|check| claim[check] == "pass");
        assert!(passes || !self.terms.strict, "strict let {claim} through");
        if let Some((_, days, citable)) = DOCUMENTS.iter().find(|(document, ..)| *document == id) {
            assert!(
                self.documents.contains(id) && *citable && value == days,
                "{claim} is not {value}"
            );
            return;
        }
        let source = self.sources.get(id).expect("a claim on a source that no tool gave");
        let holds = |source: &Source| {
            let held = source.record[text(&claim["field"])].to_string();
            let is_fresh = source.run == self.messages.len() || self.now - source.at <= 300;
            held.eq_ignore_ascii_case(&value.to_string())
                && is_fresh
                && !source.altered
                && source.record["live"] != false
        };
        let mut earlier = self.perhaps.get(id).into_iter().flatten();
        assert!(holds(source) || earlier.any(holds), "{claim} is not now {value}");
        assert!(
            !source.from_model || claim["supported"] == "unchecked",
            "the model is its own witness"
        );

        let about = text(&source.record["id"]);
        let named = |id: &str| self.messages.iter().any(|message| message.contains(id));
        match self.run.request["input"]["order_id"].as_str() {
            Some(asked) => assert_eq!(about, asked, "not the order of the input"),
            None if named(about) => {}
            None => assert!(
                !ORDERS.into_iter().any(|id| text(&self.run.request["message"]).contains(id))
                    && claim["relevant"] == "unchecked",
                "another order"
            ),
        }
    }
}
