//! Golden tests: the requests, and expected results, that a document carries.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::channel::Channel;
use crate::evaluate::Request;
use crate::expr::Operators;
use crate::json::{self, View};
use crate::ruleset::Ruleset;

/// How one golden test went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TestResult {
    /// The test's name.
    pub name: String,
    /// How the result differs from what is expected. Empty if the test passes.
    pub reasons: Vec<String>,
}

impl Ruleset {
    /// Runs the `tests` of the document that it was compiled from, with the test operators present.
    pub fn run_tests(&self, document: &Value) -> Vec<TestResult> {
        let run = |test: &Value| TestResult {
            name: test["name"].text().into(),
            reasons: self
                .result_of(test)
                .map_or_else(|why| vec![why], |got| differences(&test["expect"], &got)),
        };
        document["tests"].items().iter().map(run).collect()
    }

    fn result_of(&self, test: &Value) -> Result<Value, String> {
        let named = ["entity", "operation"].map(|name| (name, &test[name]));
        let given = test["given"].members().map(|(name, value)| (name.as_str(), value));
        let request: Value =
            given.chain(named).map(|(name, value)| (name, value.clone())).collect();
        let channel = Channel::named(test["channel"].text()).unwrap_or(Channel::Server);
        let program = self.program(channel).ok_or_else(|| self.lacks(channel).0)?;
        let request = Request::read(&(&request).into()).map_err(|error| error.0)?;
        serde_json::to_value(program.run(&request, Operators::IN_TESTS))
            .map_err(|error| error.to_string())
    }
}

fn differences(expect: &Value, got: &Value) -> Vec<String> {
    let mut reasons = Vec::new();
    if expect["decision"] != got["decision"] {
        reasons.push(format!(
            "expected `{}`, got `{}`",
            expect["decision"].text(),
            got["decision"].text()
        ));
    }
    let mut counts: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for (side, findings) in [&expect["findings"], &got["findings"]].into_iter().enumerate() {
        for finding in findings.items() {
            counts.entry(finding["rule"].text()).or_default()[side] += 1;
        }
    }
    let of_rule = |rule| got["findings"].items().iter().filter(move |it| it["rule"] == rule);
    for (&rule, [expected, found]) in
        counts.iter().filter(|(_, [expected, found])| expected != found)
    {
        let detail =
            of_rule(rule).find_map(|it| it["detail"].as_str()).map(|why| format!(" ({why})"));
        reasons.push(format!(
            "expected {expected} findings of `{rule}`, got {found}{}",
            detail.unwrap_or_default()
        ));
    }
    for wanted in expect["findings"].items() {
        let rule = wanted["rule"].text();
        if let Some(first) =
            of_rule(rule).next().filter(|_| !of_rule(rule).any(|it| matches(wanted, it)))
        {
            let shown: Value =
                wanted.members().map(|(name, _)| (name, first[name].clone())).collect();
            reasons.push(format!("expected the finding {wanted}, got {shown}"));
        }
    }
    for wanted in expect["effects"].items() {
        if !got["effects"].items().iter().any(|it| matches(wanted, it)) {
            reasons.push(format!("expected the effect {wanted}, got {}", got["effects"]));
        }
    }
    let commands: Value = got["commands"].items().iter().map(|it| it["name"].clone()).collect();
    if let Some(wanted) = expect.get("commands").filter(|wanted| **wanted != commands) {
        reasons.push(format!("expected the commands {wanted}, got {commands}"));
    }
    reasons
}

fn matches(wanted: &Value, found: &Value) -> bool {
    wanted.members().all(|(name, value)| json::equal(value, &found[name]))
}
