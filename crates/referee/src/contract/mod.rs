//! What an assistant may do, in the form that the referee reads.

mod catalog;
mod gate;
mod hide;
mod origin;
mod path;
mod quota;
mod schema;
mod template;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use regex::Regex;
use remitrun_rules::Ruleset;

pub(crate) use catalog::contradict;
pub use catalog::{Catalog, Dispute, Document, Lapse};
pub use gate::Gate;
pub(crate) use gate::History;
pub use origin::{Mark, Marked, WhenUntraced};
pub use path::{Path, SyntaxError};
pub use quota::{Quota, QuotaHolder, QuotaPeriod};
pub(crate) use schema::object_of;
pub use schema::{Field, Schema};
pub use template::{Part, Template};
pub use tool::{Authorize, Effect, SourceSpec, Tool, Yields};

use crate::{Pattern, Phrasebook, Request, Usd, Vocabulary};

/// The names that end a run. No tool may bear one.
pub const FINISHING_TOOLS: [&str; 4] = ["answer", "clarify", "decline", "hand_off"];

/// An assistant's contract, with the tools and rules that it names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contract {
    /// The assistant's name.
    pub name: String,
    /// The version that its author gave it.
    pub version: u32,
    /// `sha256:…` over the contract, its tools and its rules. A saved run carries it.
    pub digest: String,
    /// What the assistant is for.
    pub job: String,
    /// Further words for the model.
    pub instructions: Option<String>,
    /// The declared model, as `provider/name`.
    pub model: String,
    /// The models to ask, in order, while its provider is down.
    pub fallback: Vec<String>,
    /// The fields that the host sends with a request.
    pub input: IndexMap<String, Field>,
    /// The closed set.
    pub tools: IndexMap<String, Tool>,
    /// Tools that the project has and this contract does not.
    pub other_tools: BTreeSet<String>,
    /// The rulesets that the built-in rule tools may see, by id.
    pub rulesets: IndexMap<String, Arc<Ruleset>>,
    /// The documents of each collection that a tool reads.
    pub catalogs: BTreeMap<String, Arc<Catalog>>,
    /// The budgets of one run.
    pub limits: Limits,
    /// How demanding the evidence checks are.
    pub evidence: Evidence,
    /// The fields of an answer. With none, plain text is the answer.
    pub answer: Option<IndexMap<String, Field>>,
    /// Shown in place of the model's text. Roots: `fields`, `input`.
    pub reply: Option<Template>,
    /// A tool's result that matches one of these is a failure.
    pub failure_patterns: Vec<Regex>,
    /// The words with which each language announces a write.
    pub vocabulary: Arc<Vocabulary>,
    /// The project's own sentences, by the code of their language.
    pub phrasebooks: BTreeMap<String, Phrasebook>,
    /// Whether a message that is only a yes confirms the conversation's pause.
    pub confirm_by_message: bool,
    /// How long a confirmation can be answered.
    pub retention: Duration,
    /// The zone in which `now` has a date.
    pub timezone: TimeZone,
}

impl Contract {
    /// A contract with no tools, input or answer, and every default.
    pub fn new(name: impl Into<String>, limits: Limits) -> Self {
        Self {
            name: name.into(),
            version: 1,
            digest: String::new(),
            job: String::new(),
            instructions: None,
            model: String::new(),
            fallback: Vec::new(),
            input: IndexMap::new(),
            tools: IndexMap::new(),
            other_tools: BTreeSet::new(),
            rulesets: IndexMap::new(),
            catalogs: BTreeMap::new(),
            limits,
            evidence: Evidence::default(),
            answer: None,
            reply: None,
            failure_patterns: Vec::new(),
            vocabulary: Vocabulary::built_in(),
            phrasebooks: BTreeMap::new(),
            confirm_by_message: false,
            retention: Duration::from_secs(24 * 60 * 60),
            timezone: TimeZone::UTC,
        }
    }

    /// The declared model, and then its fallbacks.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.model).chain(&self.fallback).map(String::as_str)
    }

    /// The models that come after this one. One that the contract does not name has none.
    pub fn fallbacks_of<'a>(&'a self, model: &'a str) -> impl Iterator<Item = &'a str> {
        self.models().skip_while(move |name| *name != model).skip(1)
    }

    /// Whether an answer may have no field and no claim, as "You're welcome" has none.
    pub fn takes_small_talk(&self) -> bool {
        self.evidence.text
            && self.reply.is_none()
            && self.answer.iter().flatten().all(|(_, field)| field.optional)
    }

    /// Whether a reply may be sent a sentence at a time, while the model writes it.
    pub fn streams_text(&self) -> bool {
        self.evidence.text && self.answer.is_none() && self.reply.is_none()
    }

    /// Whether this request's message would confirm a pause of its conversation.
    pub fn is_confirmed_by(&self, request: &Request) -> bool {
        self.confirm_by_message
            && !request.read_only
            && !request.is_hearsay
            && self.is_yes(&request.message, request.locale.as_deref())
    }

    /// Whether any free text is checked. With `answer` fields, the figures of the other finishing calls are.
    pub(crate) fn checks_words(&self) -> bool {
        self.evidence.text || (self.evidence.figures && self.answer.is_some())
    }
}

/// The budgets of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Calls that may run.
    pub tool_calls: u32,
    /// Steps, allowed or rejected.
    pub attempts: u32,
    /// Calls with effect `read` that may run.
    pub reads: Option<u32>,
    /// What the model may cost.
    pub cost_usd: Option<Usd>,
    /// Time on the real clock, pauses excluded.
    pub time: Duration,
    /// The cap on each reply.
    pub output_tokens: u32,
    /// How much of one result the model is shown.
    pub result_bytes: usize,
}

impl Limits {
    /// The defaults that go with this many tool calls.
    pub fn new(tool_calls: u32) -> Self {
        Self {
            tool_calls,
            attempts: tool_calls.saturating_add(4),
            reads: None,
            cost_usd: None,
            time: Duration::from_secs(120),
            output_tokens: 4096,
            result_bytes: 65536,
        }
    }
}

/// How demanding the evidence checks are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// A source last updated longer ago than this is outdated.
    pub max_age: Option<Duration>,
    /// A record from an earlier run is outdated once it was read longer ago than this.
    pub reread_after: Duration,
    /// Whether the figures in an answer's text are checked.
    pub figures: bool,
    /// Whether every text that a user would see is checked, for its figures and its statements of action.
    pub text: bool,
    /// Set if each link in the assistant's text needs an origin. It holds the links that need none.
    pub links: Option<Vec<Pattern>>,
    /// Whether `quoted` and `unchecked` reject, as `fail` does.
    pub strict: bool,
}

impl Default for Evidence {
    fn default() -> Self {
        Self {
            max_age: None,
            reread_after: Duration::from_secs(5 * 60),
            figures: true,
            text: false,
            links: None,
            strict: false,
        }
    }
}
