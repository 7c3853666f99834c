//! From a document to a ruleset: shape, inheritance, static checks and manifests.

mod checks;
mod expressions;
mod manifest;
mod resolve;
mod schema;
mod shape;
mod traps;

use serde_json::{Map, Value};

pub(crate) use expressions::{Reach, expressions};
pub use shape::ruleset_schema;

use crate::channel::Channel;
use crate::document::Document;
use crate::json::View;
use crate::problem::Problem;
use crate::ruleset::Ruleset;

/// What a document may refer to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sources<'a> {
    /// The documents that it may extend, by id.
    pub registry: Option<&'a Map<String, Value>>,
    /// Schema documents, by the file part of a `$ref`. With `None`, paths are not checked.
    pub schemas: Option<&'a Map<String, Value>>,
    /// Whether `{ expr }` is read, and Remit's operators need no declaration.
    pub extensions: bool,
}

impl Default for Sources<'_> {
    fn default() -> Self {
        Self { registry: None, schemas: None, extensions: true }
    }
}

/// A ruleset, and the traps of the format that its document falls into.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// Ready to evaluate.
    pub ruleset: Ruleset,
    /// What is legal, and likely not what was meant.
    pub warnings: Vec<Problem>,
}

/// Compiles a document, or gives the problems of the first step that fails.
pub fn compile(document: &Value, sources: Sources) -> Result<Compiled, Vec<Problem>> {
    let resolved = resolve::resolve(document, sources)?;
    let problems = checks::check(&resolved, sources);
    if !problems.is_empty() {
        return Err(problems);
    }
    let [server, client] =
        [Channel::Server, Channel::Client].map(|it| manifest::manifest(&resolved, it));
    let mut ruleset = Ruleset::from_manifests(server, client).map_err(|problem| vec![problem])?;
    ruleset.declared_entities =
        resolved.body["entities"].members().map(|it| it.0.clone()).collect();
    let warnings = traps::warnings(&resolved, &ruleset, &document["tests"]);
    Ok(Compiled { ruleset, warnings })
}

impl Ruleset {
    /// Compiles a document that extends nothing, without checking its paths against schemas.
    pub fn compile(document: &Value) -> Result<Self, Vec<Problem>> {
        compile(document, Sources::default()).map(|compiled| compiled.ruleset)
    }

    /// Like [`compile`](Self::compile), from YAML text.
    pub fn from_yaml(text: &str) -> Result<Self, Vec<Problem>> {
        let document = Document::from_yaml(text).map_err(|problem| vec![problem])?;
        match document.unportable() {
            [] => Self::compile(document.value()),
            problems => Err(problems.to_vec()),
        }
    }
}
