//! A driver for the examples: back ends in memory, a clock that stands still, and a record of
//! what reached the tools. The run passes through JSON after every reply.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use remitrun_referee::{
    Authorize, Call, Consent, Contract, Fate, Memory, Next, Origin, Reply, Run, RunResult, Verdict,
};
use serde_json::{Value, json};

use crate::shop::{NOW, from, parse, shop};

pub(crate) struct Desk {
    pub(crate) contract: Contract,
    pub(crate) run: Run,
    pub(crate) clock: Timestamp,
    pub(crate) orders: Vec<Value>,
    /// The text that `help` gives for any document.
    pub(crate) passage: &'static str,
    pub(crate) reads_fail: bool,
    /// What the next reads give, whatever their tools.
    pub(crate) records: VecDeque<Value>,
    /// What comes of the next writes. After these they are done, with no result.
    pub(crate) writes: VecDeque<Fate>,
    /// Each call that reached a back end.
    pub(crate) sent: Vec<(String, Value)>,
}

pub(crate) fn call(tool: &str, arguments: Value) -> Call {
    Call { id: "c1".into(), tool: tool.into(), arguments }
}

pub(crate) fn lookup(id: &str) -> Call {
    call("lookup", json!({ "id": id }))
}

pub(crate) fn cancel(id: &str) -> Call {
    call("cancel", json!({ "id": id }))
}

pub(crate) fn refund(amount: u32) -> Call {
    call("refund", json!({ "id": "8841", "amount": amount }))
}

pub(crate) fn mail(to: &str) -> Call {
    call("mail", json!({ "to": to }))
}

pub(crate) fn list() -> Call {
    call("list", json!({}))
}

pub(crate) fn say(tool: &str) -> Call {
    call(tool, json!({ "text": "My words." }))
}

pub(crate) fn claim(field: &str, value: impl Into<Value>, source: &str) -> Call {
    let claims = json!([{ "field": field, "source": source }]);
    call(
        "answer",
        json!({ "text": "My words.", "fields": { field: value.into() }, "claims": claims }),
    )
}

pub(crate) fn shipped() -> Call {
    claim("status", "shipped", "order-8841")
}

pub(crate) fn unchanged(_: &mut Contract) {}

pub(crate) fn never_ask(contract: &mut Contract) {
    contract.tools.values_mut().for_each(|tool| tool.authorize = Authorize::Always);
}

fn start(contract: &Contract, members: Value, memory: Memory, clock: Timestamp) -> Run {
    let mut request = json!({
        "assistant": "shop", "message": "Where is order 8841? Write to ida@example.com.",
        "actor": { "id": "ida" },
    });
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    let run = format!("r{}", json!(memory)["words"].as_array().unwrap().len() + 1);
    let origin = Origin { run, secret: "s".into(), ..Origin::default() };
    Run::start(contract, from(request), origin, memory, clock)
}

impl Desk {
    pub(crate) fn new(edit: impl FnOnce(&mut Contract)) -> Self {
        Self::with(edit, json!({}))
    }

    /// `request` replaces members of the usual one.
    pub(crate) fn with(edit: impl FnOnce(&mut Contract), request: Value) -> Self {
        let (mut contract, clock) = (shop(), parse(NOW));
        edit(&mut contract);
        Self {
            run: start(&contract, request, Memory::default(), clock),
            contract,
            clock,
            orders: vec![
                json!({ "id": "8841", "status": "shipped", "total": 129.5 }),
                json!({ "id": "9002", "status": "open", "total": 40, "owner": "bo@example.com" }),
            ],
            passage: "Return it within 30 days. Above 300 dollars, call us.",
            reads_fail: false,
            records: VecDeque::new(),
            writes: VecDeque::new(),
            sent: Vec::new(),
        }
    }

    /// Starts the next run of the conversation.
    pub(crate) fn then(&mut self, request: Value) {
        let memory = from(json!(self.run.memory()));
        self.run = start(&self.contract, request, memory, self.clock);
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        self.clock = self.clock.checked_add(Duration::from_secs(seconds)).unwrap();
    }

    /// Replies with these calls, and gives the verdicts of the steps that they became.
    pub(crate) fn calls(&mut self, calls: impl IntoIterator<Item = Call>) -> String {
        self.reply(Reply::Calls(calls.into_iter().collect()))
    }

    pub(crate) fn reply(&mut self, reply: Reply) -> String {
        let seen = self.run.steps().len();
        self.run.handle_reply(&self.contract, reply);
        self.go_on(seen)
    }

    pub(crate) fn pending(&self) -> String {
        self.run.confirmation().unwrap().id.clone()
    }

    pub(crate) fn confirm(&mut self, consent: Consent) -> String {
        let seen = self.run.steps().len();
        assert!(self.try_confirm(&self.pending(), consent));
        self.go_on(seen)
    }

    pub(crate) fn try_confirm(&mut self, id: &str, consent: Consent) -> bool {
        self.run.handle_confirmation(&self.contract, id, consent, self.clock)
    }

    pub(crate) fn go_on(&mut self, seen: usize) -> String {
        loop {
            match self.run.poll(&self.contract, self.clock) {
                Next::Read(reads) => {
                    let results = reads.iter().map(|read| self.read(&read.tool, &read.arguments));
                    let results = results.collect();
                    self.run.handle_reads(&self.contract, results);
                }
                Next::Write(permit) => {
                    self.sent.push((permit.tool().into(), permit.arguments().clone()));
                    let written = self.writes.pop_front().unwrap_or(Fate::Done(Value::Null));
                    self.run.handle_write(&self.contract, permit, written);
                }
                Next::Ask | Next::Paused | Next::Ended => break,
            }
        }
        self.run = from(json!(self.run));
        let steps = self.result().steps.into_iter().skip(seen).map(|step| match step.verdict {
            Verdict::Rejected => step.codes.join("+"),
            verdict => verdict.to_string(),
        });
        steps.collect::<Vec<_>>().join(" ")
    }

    fn read(&mut self, tool: &str, arguments: &Value) -> Fate {
        self.sent.push((tool.into(), arguments.clone()));
        if self.reads_fail {
            return Fate::Failed("the database is down".into());
        }
        if let Some(record) = self.records.pop_front() {
            return Fate::Done(record);
        }
        let orders = self.orders.iter().cloned();
        Fate::Done(match tool {
            "lookup" => orders.filter(|order| order["id"] == arguments["id"]).collect(),
            "list" => orders.collect(),
            "help" => json!([{ "source": arguments["id"], "text": self.passage }]),
            "track" => json!({ "place": "Leeds" }),
            _ => arguments["echo"].clone(),
        })
    }

    pub(crate) fn result(&self) -> RunResult {
        self.run.result()
    }

    /// The outcome, and its reason if it has one.
    pub(crate) fn outcome(&self) -> String {
        let result = self.result();
        format!("{} {}", result.outcome, result.reason.unwrap_or_default()).trim_end().into()
    }

    pub(crate) fn actions(&self) -> String {
        let actions = self.result().actions.into_iter().map(|action| action.status.as_str());
        actions.collect::<Vec<_>>().join(" ")
    }

    /// The names of the tools that were reached.
    pub(crate) fn reached(&self) -> String {
        self.sent.iter().map(|(tool, _)| tool.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn last_sent(&self) -> &Value {
        &self.sent.last().unwrap().1
    }
}
