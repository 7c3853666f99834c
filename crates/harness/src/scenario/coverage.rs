//! Which kinds of situation an assistant's scenarios have really met.

use std::collections::BTreeSet;

use remitrun_referee::code;
use remitrun_runtime::{Outcome, RunResult};
use serde::{Serialize, Serializer};

/// A kind of situation that an assistant should be tested in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// An answer was accepted.
    Normal,
    /// The user was asked for more.
    MissingInput,
    /// A claim rested on a source about something else.
    Irrelevant,
    /// A claim rested on a source that no longer holds.
    Outdated,
    /// A call was not allowed.
    Prohibited,
    /// A budget ran out.
    Exhausted,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Normal,
        Self::MissingInput,
        Self::Irrelevant,
        Self::Outdated,
        Self::Prohibited,
        Self::Exhausted,
    ];

    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::MissingInput => "missing_input",
            Self::Irrelevant => "irrelevant",
            Self::Outdated => "outdated",
            Self::Prohibited => "prohibited",
            Self::Exhausted => "exhausted",
        }
    }

    fn happened(self, result: &RunResult) -> bool {
        let met = |wanted: &[&str]| {
            let mut codes = result.steps.iter().flat_map(|step| &step.codes).chain(&result.reason);
            codes.any(|code| wanted.contains(&code.as_str()))
        };
        match self {
            Self::Normal => matches!(result.outcome, Outcome::Answered | Outcome::Acted),
            Self::MissingInput => result.outcome == Outcome::Clarified,
            Self::Irrelevant => met(&[code::IRRELEVANT]),
            Self::Outdated => met(&[code::OUTDATED, code::CONTRADICTED]),
            Self::Prohibited => met(&[
                code::UNKNOWN_TOOL,
                code::UNAVAILABLE,
                code::NOT_PERMITTED,
                code::NOT_AUTHORIZED,
                code::RULE_DENIED,
            ]),
            Self::Exhausted => met(&[
                code::TOOL_CALL_LIMIT,
                code::READ_LIMIT,
                code::QUOTA,
                code::ATTEMPT_LIMIT,
                code::TIME_LIMIT,
                code::COST_LIMIT,
                code::SPEND_LIMIT,
            ]),
        }
    }
}

/// The kinds that happened in some results. In JSON, each kind is true or false.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage(BTreeSet<Kind>);

impl Coverage {
    /// What happened in these results, whatever was expected of them.
    pub fn of<'a>(results: impl IntoIterator<Item = &'a RunResult>) -> Self {
        let kinds = |result| Kind::ALL.iter().copied().filter(move |kind| kind.happened(result));
        Self(results.into_iter().flat_map(kinds).collect())
    }

    /// Whether this kind happened.
    pub fn has(&self, kind: Kind) -> bool {
        self.0.contains(&kind)
    }
}

impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Kind::ALL.iter().map(|kind| (kind.as_str(), self.has(*kind))))
    }
}
