//! What a result must hold. Structure can be expected; wording cannot.

use std::fmt;

use remitrun_referee::{Contract, same};
use remitrun_runtime::{ActionStatus, Outcome, RunResult};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::ExpectedRequest;

/// A scenario's `expect`. What is left out is not compared.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Expect {
    /// How the run ends.
    pub outcome: Outcome,
    /// Why. `Some(None)` expects no reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Option<String>>,
    /// What the last done write is called. `Some(None)` expects no label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Option<String>>,
    /// Some of the answer's fields. Null expects a field to be absent.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
    /// Each call that ran, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Each source read, once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Vec<String>>,
    /// The claims' sources, once each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited: Option<Vec<String>>,
    /// The codes of all steps, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Vec<String>>,
    /// The status of each action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<ActionStatus>>,
    /// The actions' blocking codes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<String>>,
    /// Some of the result's `spent`, as in its JSON.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub spent: Map<String, Value>,
    /// Each request that an `http` tool would have sent, in order. A result does not hold these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<Vec<ExpectedRequest>>,
}

impl Expect {
    /// Expects an outcome and nothing else.
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            reason: None,
            label: None,
            fields: Map::new(),
            tools: None,
            sources: None,
            cited: None,
            rejected: None,
            actions: None,
            findings: None,
            spent: Map::new(),
            requests: None,
        }
    }

    /// Expects all of a result that a scenario may expect.
    pub fn of(result: &RunResult, contract: &Contract) -> Self {
        let mut expect = Self::observe(result);
        expect.fields.retain(|name, _| !is_prose(contract, name));
        expect
    }

    fn observe(result: &RunResult) -> Self {
        let mut cited = Vec::new();
        for claim in &result.claims {
            if !cited.contains(&claim.source) {
                cited.push(claim.source.clone());
            }
        }
        let findings = result.actions.iter().flat_map(|action| &action.findings);
        let mut spent = members(&result.spent);
        spent.shift_remove("ms");
        Self {
            outcome: result.outcome,
            reason: result.reason.clone().map(Some),
            label: result.label.clone().map(Some),
            fields: result.fields.clone(),
            tools: Some(result.provenance.tools.clone()),
            sources: Some(result.provenance.sources.clone()),
            cited: Some(cited),
            rejected: Some(result.steps.iter().flat_map(|step| step.codes.clone()).collect()),
            actions: Some(result.actions.iter().map(|action| action.status).collect()),
            findings: Some(
                findings
                    .filter(|finding| finding.blocking)
                    .map(|finding| finding.code.to_string())
                    .collect(),
            ),
            spent,
            requests: None,
        }
    }

    /// Each way in which a result differs from what is expected.
    pub fn mismatches(&self, result: &RunResult) -> Vec<Mismatch> {
        let observed = json!(Self::observe(result));
        let mut mismatches = Vec::new();
        let mut compare = |member: String, expected: Value, actual: &Value| {
            // A field may be spelt in many ways, and nothing else may.
            if expected != *actual && !(member.starts_with("fields.") && same(&expected, actual)) {
                mismatches.push(Mismatch { member, expected, actual: actual.clone() });
            }
        };
        for (member, expected) in members(&Self { requests: None, ..self.clone() }) {
            match expected {
                Value::Object(given) => given.into_iter().for_each(|(name, expected)| {
                    compare(format!("{member}.{name}"), expected, &observed[&member][&name]);
                }),
                expected => compare(member.clone(), expected, &observed[&member]),
            }
        }
        mismatches
    }
}

pub(super) fn is_prose(contract: &Contract, field: &str) -> bool {
    contract.answer.as_ref().and_then(|fields| fields.get(field)).is_some_and(|field| field.prose)
}

pub(super) fn members(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(members)) => members,
        _ => Map::new(),
    }
}

/// One way in which a result differs from what is expected.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Such as `outcome` or `fields.status`.
    pub member: String,
    /// What the scenario says.
    pub expected: Value,
    /// What the result holds. Null if it has no such member.
    pub actual: Value,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: expected {}, got {}", self.member, self.expected, self.actual)
    }
}
