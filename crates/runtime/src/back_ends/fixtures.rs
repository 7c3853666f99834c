//! Results that stand in for back ends in a sandbox.

use std::sync::{Mutex, MutexGuard, PoisonError};

use remitrun_tools::Failure;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One entry of a scenario's `results`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fixture {
    /// The tool's name.
    pub tool: String,
    /// It matches a call that has these arguments, among others.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub arguments: Map<String, Value>,
    /// What the tool returns.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub result: Value,
    /// The error that it gives instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether that error leaves it unknown if a write took effect, as a time-out does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
}

impl Fixture {
    /// Answers any call of the tool with this result.
    pub fn new(tool: impl Into<String>, result: Value) -> Self {
        Self { tool: tool.into(), arguments: Map::new(), result, error: None, unknown: false }
    }

    fn matches(&self, tool: &str, arguments: &Map<String, Value>) -> bool {
        let is_given = |(name, value)| {
            remitrun_referee::equal(value, arguments.get::<String>(name).unwrap_or(&Value::Null))
        };
        self.tool == tool && self.arguments.iter().all(is_given)
    }
}

/// The fixtures of a sandbox.
pub(crate) struct Fixtures(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each fixture, with whether it has been used.
    listed: Vec<(Fixture, bool)>,
    /// What a person has said that the next call returns.
    offered: Option<Fixture>,
    /// The offers that a call has taken up. The latest counts, also for a read that is repeated.
    taken: Vec<Fixture>,
    /// The fixture that has answered each call.
    given: Vec<Fixture>,
}

impl Fixtures {
    pub(super) fn new(fixtures: Vec<Fixture>) -> Self {
        let listed = fixtures.into_iter().map(|fixture| (fixture, false)).collect();
        Self(Mutex::new(Entries { listed, ..Entries::default() }))
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn offer(&self, fixture: Option<Fixture>) {
        self.entries().offered = fixture;
    }

    pub(crate) fn given(&self) -> Vec<Fixture> {
        self.entries().given.clone()
    }

    pub(super) fn answer(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Result<Value, Failure>> {
        let mut entries = self.entries();
        let fixture = entries.find(|fixture| fixture.matches(tool, arguments))?;
        entries.given.push(fixture.clone());
        Some(match (fixture.error, fixture.unknown) {
            (error, true) => Err(Failure::Unknown(error.unwrap_or_else(|| "no reply".to_owned()))),
            (Some(error), false) => Err(Failure::Failed(error)),
            (None, false) => Ok(fixture.result),
        })
    }
}

impl Entries {
    /// After a person's own, listed entries that match are used in order, and the last repeats.
    fn find(&mut self, matches: impl Fn(&Fixture) -> bool) -> Option<Fixture> {
        self.taken.extend(self.offered.take_if(|fixture| matches(fixture)));
        if let Some(fixture) = self.taken.iter().rfind(|fixture| matches(fixture)) {
            return Some(fixture.clone());
        }
        let matching = self.listed.iter_mut().filter(|(fixture, _)| matches(fixture));
        let (fixture, used) =
            matching.reduce(|earlier, later| if earlier.1 { later } else { earlier })?;
        *used = true;
        Some(fixture.clone())
    }
}
