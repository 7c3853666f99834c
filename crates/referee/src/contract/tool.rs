//! One tool of a contract's closed set.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Gate, Marked, Path, Quota, Schema, Template, WhenUntraced};

/// A tool as the referee sees it: everything but its back end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// Its name in the project.
    pub name: String,
    /// What the model is told it does.
    pub description: String,
    /// What a call does to the world.
    pub effect: Effect,
    /// The arguments that the model gives. Bound ones are not among them.
    pub parameters: Schema,
    /// Whether `parameters` takes anything only because the tool's MCP server has not been asked.
    pub lacks_schema: bool,
    /// Arguments that the host supplies. Roots: `actor`, `input`.
    pub bind: IndexMap<String, Path>,
    /// Whether the capability is switched on.
    pub enabled: bool,
    /// The actor needs one of these. With none, anybody may call it.
    pub roles: Vec<String>,
    /// Who authorizes a write.
    pub authorize: Authorize,
    /// The roles that are asked about a write's findings which the actor may not resolve.
    pub approvers: Vec<String>,
    /// The limits on a write that hold across runs.
    pub quotas: Vec<Quota>,
    /// What kind of result it gives.
    pub yields: Yields,
    /// How its records become sources.
    pub source: SourceSpec,
    /// Paths into the arguments whose values the model may not make up.
    pub grounded: Vec<Path>,
    /// Who must have supplied its arguments.
    pub origin: Vec<Marked>,
    /// What becomes of a write that fails that check.
    pub when_untraced: WhenUntraced,
    /// Sources that must have been read. Roots: `args`, `actor`, `input`.
    pub requires: Vec<Template>,
    /// The source that a write alters. Roots: `args`, `actor`, `input`.
    pub changes: Option<Template>,
    /// Whether it sets a state, so that a write may be repeated once another has altered its source.
    pub repeatable: bool,
    /// The rules that are evaluated before each call.
    pub gate: Option<Gate>,
    /// What a done write is called.
    pub label: Option<String>,
    /// What a customer calls it.
    pub title: Option<String>,
    /// The words that announce a write. With none, its name and its label give them.
    pub says: Vec<String>,
    /// Describes a call to a person. Roots: `args`, `original`, `actor`, `input`.
    pub summary: Option<Template>,
    /// Whether a successful call ends the run `handed-off`.
    pub hands_off: bool,
}

impl Tool {
    /// A tool that gives records, with every default.
    pub fn new(name: impl Into<String>, effect: Effect, parameters: Schema) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            effect,
            parameters,
            lacks_schema: false,
            bind: IndexMap::new(),
            enabled: true,
            roles: Vec::new(),
            authorize: Authorize::Confirm,
            approvers: Vec::new(),
            quotas: Vec::new(),
            yields: Yields::Records,
            source: SourceSpec::default(),
            grounded: Vec::new(),
            origin: Vec::new(),
            when_untraced: WhenUntraced::Pause,
            requires: Vec::new(),
            changes: None,
            repeatable: false,
            gate: None,
            label: None,
            title: None,
            says: Vec::new(),
            summary: None,
            hands_off: false,
        }
    }

    /// Whether the model can make this tool return whatever it likes.
    pub fn is_model_shaped(&self) -> bool {
        self.effect == Effect::None || self.yields == Yields::Query
    }

    /// Whether it may be allowed before the calls ahead of it in the reply have returned.
    pub(crate) fn ignores_sources(&self) -> bool {
        self.effect != Effect::Write
            && self.yields != Yields::Rules
            && self.grounded.is_empty()
            && self.origin.is_empty()
            && self.requires.is_empty()
            && self.gate.is_none()
    }
}

/// What a call does to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It looks something up.
    Read,
    /// It changes something.
    Write,
    /// It works on its arguments alone, as a calculator does.
    None,
}

/// Who authorizes a write that no grant covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Authorize {
    /// A person, while the run is paused.
    Confirm,
    /// Nobody: it is rejected.
    Grant,
    /// The application, which asks by itself.
    Always,
}

/// What kind of result a tool gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Yields {
    /// Records that the back end shaped.
    Records,
    /// The rows of a statement that the model wrote.
    Query,
    /// Passages of the named collection, each `{ source, text, start, heading, page }`.
    Passages(String),
    /// The answer of a built-in rule tool, which the referee gives itself.
    Rules,
}

/// How a tool's records become sources. Roots: `record`, `args`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceSpec {
    /// The paths that are removed from each record before anything else sees it.
    pub hide: Vec<Path>,
    /// The source's id. By default `TOOL#N`.
    pub id: Option<Template>,
    /// What the record is about.
    pub about: IndexMap<String, Path>,
    /// A value that is false when the record is no longer in force.
    pub current: Option<Path>,
    /// When the record was last updated.
    pub updated: Option<Path>,
    /// Who answers for the record.
    pub owner: Option<Path>,
    /// The paths into the record for which the back end vouches.
    pub trusted: Vec<Path>,
}
