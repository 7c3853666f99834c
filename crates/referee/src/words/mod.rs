//! Checked words: the figures and the statements of action in any text that a user would see.
//!
//! The checks are deterministic and ask no model. They prove less than the checks on a claim do, and
//! `docs/words.md` says what they leave open.

mod actions;
mod announced;
mod arithmetic;
mod figures;
mod known;
mod sentences;
mod statements;
mod totals;
mod vocabulary;

pub(crate) use known::Known;
pub(crate) use sentences::sentence_ends;
pub use vocabulary::{Vocabulary, Words};

use std::borrow::Cow;
use std::cell::LazyCell;

use serde_json::Value;

use crate::evidence::Witnessed;
use crate::json::{clip, leaves, plain};
use crate::text::{Figures, Text, Token};
use crate::vet::{Rejection, Situation};

/// A text, cut up once for every check.
struct Reading<'a> {
    text: &'a Text,
    tokens: &'a [Token<'a>],
    sentences: Vec<sentences::Sentence<'a>>,
}

impl Reading<'_> {
    /// These tokens as their author wrote them.
    fn quote(&self, tokens: &[Token<'_>]) -> String {
        let span = tokens
            .first()
            .zip(tokens.last())
            .map(|(first, last)| first.place.start..last.place.end);
        span.and_then(|span| self.text.original().get(span)).unwrap_or_default().to_owned()
    }
}

impl Situation<'_> {
    /// Judges words that the user would see. If they pass, it gives the amounts that they state,
    /// which the memory keeps so that a later text may repeat a total.
    pub(crate) fn judge_words(
        &self,
        text: &str,
        witnessed: &Witnessed<'_>,
    ) -> Result<String, Vec<Rejection>> {
        let (evidence, text) = (&self.contract.evidence, Text::new(text));
        let tokens = text.tokens();
        let mut known = self.memory.known.open();
        known.catch_up(self.contract, self.memory);
        // All that a later run needs of an earlier text is its amounts.
        let has_amounts = || tokens.iter().any(|token| arithmetic::operand(token).is_some());
        if !self.facts.setting.needs_findings() && !has_amounts() {
            return Ok(String::new());
        }
        let sentences = sentences::sentences(&tokens, &self.contract.vocabulary);
        let reading = Reading { text: &text, tokens: &tokens, sentences };
        // Most figures are found among the known ones, and then these are not needed.
        let present = LazyCell::new(|| {
            let mut present = Figures::default();
            self.add_present(&mut present, witnessed);
            present
        });

        let lacking = self.find_lacking(&reading, &known, &present);
        let figures = evidence.figures.then(|| figures::check_sourced(&reading, &lacking));
        let actions = evidence.text.then(|| self.check_actions(&reading, &known));
        let rejections: Vec<_> =
            [figures, actions].into_iter().flatten().filter_map(Result::err).collect();
        if rejections.is_empty() { Ok(lacking.sound_amounts(&tokens)) } else { Err(rejections) }
    }
}

/// Some agents reply in JSON, and the user is shown its values.
pub(crate) fn as_shown(text: &str) -> Cow<'_, str> {
    match serde_json::from_str(text).ok().filter(Value::is_object) {
        Some(json) => leaves(&json).map(plain).collect::<Vec<_>>().join("\n\n").into(),
        None => text.into(),
    }
}

/// The first few of the rejected words, in quotation marks.
fn quoted(words: &[String]) -> String {
    let quoted: Vec<_> = words.iter().take(8).map(|it| format!("\"{}\"", clip(it, 200))).collect();
    quoted.join(", ")
}

/// How the reasons of the two checks begin.
const NO_SOURCE: &str = "Nothing that the user, the instructions or a tool has said gives";
const NO_WRITE: &str = "No write that has succeeded bears out";

/// Whether a message holds the reason for which a text was rejected.
pub(crate) fn is_rejection(message: &str) -> bool {
    [NO_SOURCE, NO_WRITE, crate::origin::NO_ORIGIN].iter().any(|start| message.contains(start))
}
