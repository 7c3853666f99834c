//! Results that stand in for back ends in a sandbox.

use std::sync::{Mutex, PoisonError};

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

/// Each fixture, with whether it has been used.
pub(super) struct Fixtures(Mutex<Vec<(Fixture, bool)>>);

impl Fixtures {
    pub(super) fn new(fixtures: Vec<Fixture>) -> Self {
        Self(Mutex::new(fixtures.into_iter().map(|fixture| (fixture, false)).collect()))
    }

    /// Entries that match are used in order, and the last repeats.
    pub(super) fn answer(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Result<Value, Failure>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let matching = entries.iter_mut().filter(|(fixture, _)| fixture.matches(tool, arguments));
        let (fixture, used) =
            matching.reduce(|earlier, later| if earlier.1 { later } else { earlier })?;
        *used = true;
        Some(match (fixture.error.clone(), fixture.unknown) {
            (error, true) => Err(Failure::Unknown(error.unwrap_or_else(|| "no reply".to_owned()))),
            (Some(error), false) => Err(Failure::Failed(error)),
            (None, false) => Ok(fixture.result.clone()),
        })
    }
}
