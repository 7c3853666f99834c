//! What an evaluation gives.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json;

/// The result of evaluating one request.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The ruleset's id.
    pub ruleset: Arc<str>,
    /// The ruleset's version.
    pub version: Arc<str>,
    /// The ruleset's checksum.
    pub checksum: Arc<str>,
    /// `deny` if any finding blocks.
    pub decision: Decision,
    /// What the rules found, in the order produced.
    pub findings: Vec<Finding>,
    /// Computed values, then states of fields.
    pub effects: Vec<Effect>,
    /// What the host should run after storing: `{name, type, ref, rule, payload, idempotencyKey}`.
    pub commands: Vec<Value>,
}

impl Evaluation {
    /// Whether no finding blocks.
    pub fn is_allowed(&self) -> bool {
        self.decision == Decision::Allow
    }

    /// Lays the computed values over a call's arguments, adding new ones.
    ///
    /// `data` is what was evaluated. A value deep in a member that only `data` has brings that
    /// whole member along, so the tool gets the object that the rules judged.
    pub fn apply_computed(&self, arguments: &mut Map<String, Value>, data: &Value) {
        for effect in &self.effects {
            let Effect::Value { field, value, .. } = effect else { continue };
            let mut segments = json::segments(field);
            let Some(top) = segments.next() else { continue };
            let mut here = arguments.entry(top).or_insert_with(|| data[top].clone());
            for segment in segments {
                if !here.is_object() {
                    *here = Value::Null;
                }
                here = &mut here[segment];
            }
            *here = value.clone();
        }
    }
}

/// Whether the operation may go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// No finding blocks.
    Allow,
    /// At least one does.
    Deny,
}

/// What a compute or state rule did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// A computed value.
    Value {
        /// A pointer into the data.
        field: String,
        /// The value to store there.
        value: Value,
        /// The rule that computed it.
        rule: String,
    },
    /// How a form should show a field. It protects nothing by itself.
    State {
        /// A pointer into the data.
        field: String,
        /// Some of `visible`, `enabled`, `required` and `readOnly`.
        set: Map<String, Value>,
        /// The rule that set them.
        rule: String,
    },
}

/// A validation rule that does not hold, or a rule that could not be evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// The rule's id.
    pub rule: String,
    /// Such as `ORG-TRF-002`.
    pub code: String,
    /// How grave it is.
    pub severity: Severity,
    /// For a person, in the request's locale.
    pub message: String,
    /// Pointers to the fields at fault.
    pub fields: Vec<String>,
    /// Whether it denies the operation.
    pub blocking: bool,
    /// Whether a resolution covers it.
    pub status: Status,
    /// The kind of resolution that can cover it.
    #[serde(with = "none_by_name")]
    pub resolution: Option<ResolutionKind>,
    /// The ruleset that the rule comes from, as `id@version`.
    pub source: String,
    /// The places that the rule's target names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Arc<Value>>,
    /// The roles that may accept the risk. With none listed, anyone may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acceptable_by: Vec<String>,
    /// Why the rule could not be evaluated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Finding {
    /// The blocking finding of a rule that cannot be evaluated.
    pub(super) fn unevaluable(rule: &str, detail: impl Into<String>) -> Self {
        Self {
            rule: rule.into(),
            code: "RULE-EVALUATION-ERROR".into(),
            severity: Severity::Error,
            message: "This rule could not be evaluated.".into(),
            fields: Vec::new(),
            blocking: true,
            status: Status::Open,
            resolution: None,
            source: String::new(),
            location: None,
            acceptable_by: Vec::new(),
            detail: Some(detail.into()),
        }
    }
}

/// Whether an actor with these roles can acknowledge or accept the finding.
pub fn may_resolve(finding: &Finding, roles: &[String]) -> bool {
    let allowed = &finding.acceptable_by;
    match finding.resolution {
        Some(ResolutionKind::Acknowledge) => true,
        Some(ResolutionKind::AcceptRisk) => {
            allowed.is_empty() || allowed.iter().any(|role| roles.contains(role))
        }
        None => false,
    }
}

/// How grave a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Never blocks.
    Info,
    /// Blocks until acknowledged, if the rule asks for that.
    Warning,
    /// Blocks unless accepted.
    Error,
}

impl Severity {
    pub(crate) fn of(name: &Value) -> Option<Self> {
        Self::deserialize(name).ok()
    }
}

/// Whether a resolution covers a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// None does.
    Open,
    /// The warning is acknowledged.
    Acknowledged,
    /// The error's risk is accepted.
    Accepted,
}

/// The ways to resolve a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ResolutionKind {
    /// For a warning that asks for it.
    Acknowledge,
    /// For an error that allows it.
    AcceptRisk,
}

/// A person's answer to all the findings of one rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Resolution {
    /// The rule's id.
    pub rule: String,
    /// In JSON, `type`.
    #[serde(rename = "type")]
    pub kind: ResolutionKind,
    /// Why the risk is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub justification: Option<String>,
}

impl Resolution {
    /// A resolution with no justification.
    pub fn new(rule: impl Into<String>, kind: ResolutionKind) -> Self {
        Self { rule: rule.into(), kind, justification: None }
    }

    /// Gives the justification.
    #[must_use]
    pub fn because(self, justification: impl Into<String>) -> Self {
        Self { justification: Some(justification.into()), ..self }
    }
}

/// The format writes the lack of a resolution as `"none"`.
mod none_by_name {
    use serde::de::IntoDeserializer;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::ResolutionKind;

    pub(super) fn serialize<S: Serializer>(
        kind: &Option<ResolutionKind>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        match kind {
            Some(kind) => kind.serialize(out),
            None => out.serialize_str("none"),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        reader: D,
    ) -> Result<Option<ResolutionKind>, D::Error> {
        let name = Some(String::deserialize(reader)?).filter(|name| name != "none");
        name.map(|name| ResolutionKind::deserialize(name.into_deserializer())).transpose()
    }
}
