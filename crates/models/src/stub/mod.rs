//! Scripted models: one fixed trace for each assistant and message.

mod turn;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use self::turn::{Move, ScriptedCall, ScriptedError, Turn};

/// A named, versioned set of scripts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Stub {
    remit: Format,
    /// Its name.
    pub name: String,
    /// Its version. Other content needs another.
    pub version: u32,
    /// Its scripts.
    pub scripts: Vec<Script>,
}

/// The `remit: 1` that heads a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Format;

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        (number == 1)
            .then_some(Self)
            .ok_or_else(|| format!("`remit` is `{number}`, but must be `1`"))
    }
}

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        1
    }
}

/// What the model does, turn by turn, when an assistant gets one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Script {
    /// The assistant's name.
    pub assistant: String,
    /// The user's message. White space at its ends does not count.
    pub message: String,
    /// The previous message, where that matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The model that it stands for, as `provider/name`, if that is not the contract's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The model's turns.
    pub turns: Vec<Turn>,
}

impl Script {
    /// A script that applies whatever came before.
    pub fn new(assistant: impl Into<String>, message: impl Into<String>, turns: Vec<Turn>) -> Self {
        Self {
            assistant: assistant.into(),
            message: message.into(),
            after: None,
            model: None,
            turns,
        }
    }

    /// What picks it. No two scripts of a stub may have the same.
    pub fn key(&self) -> (&str, &str, Option<&str>) {
        (&self.assistant, self.message.trim(), self.after.as_deref().map(str::trim))
    }
}

impl Stub {
    /// Makes a stub.
    pub fn new(name: impl Into<String>, version: u32, scripts: Vec<Script>) -> Self {
        Self { remit: Format, name: name.into(), version, scripts }
    }

    /// `NAME@VERSION`.
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    /// The script for a message: the one whose `after` is `previous`, or else one with no `after`.
    pub fn script(
        &self,
        assistant: &str,
        message: &str,
        previous: Option<&str>,
    ) -> Option<&Script> {
        let index = *self.candidates(Some(assistant), message, previous).first()?;
        self.scripts.get(index)
    }

    /// The positions of the scripts that fit best, which with no `assistant` may be several.
    pub(crate) fn candidates(
        &self,
        assistant: Option<&str>,
        message: &str,
        previous: Option<&str>,
    ) -> Vec<usize> {
        let with = |after: Option<&str>| -> Vec<usize> {
            let fits = |script: &Script| {
                script.key() == (assistant.unwrap_or(&script.assistant), message.trim(), after)
            };
            (0..self.scripts.len()).filter(|index| fits(&self.scripts[*index])).collect()
        };
        let following = previous.map(|previous| with(Some(previous.trim())));
        following.filter(|found| !found.is_empty()).unwrap_or_else(|| with(None))
    }

    /// The script whose message is most like this one, for an error to name.
    pub fn nearest(&self, assistant: Option<&str>, message: &str) -> Option<&Script> {
        // The comparison takes time in proportion to both lengths.
        let start = |text: &str| text.trim().chars().take(200).collect::<String>().to_lowercase();
        let message = start(message);
        let own = self
            .scripts
            .iter()
            .filter(|script| assistant.is_none_or(|name| name == script.assistant));
        let scored = own.map(|script| {
            (strsim::normalized_levenshtein(&start(&script.message), &message), script)
        });
        scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, script)| script)
    }

    /// The position of the first script that an earlier one hides.
    pub fn duplicate(&self) -> Option<usize> {
        let mut seen = HashSet::new();
        self.scripts.iter().position(|script| !seen.insert(script.key()))
    }
}
