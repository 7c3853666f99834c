//! Lets a reply's text out while the model is still writing it, a checked sentence at a time.

use super::{Phase, Run};
use crate::Contract;
use crate::words::sentence_ends;

/// Up to this many bytes, each sentence is judged as soon as it is whole. Since it is judged with all
/// that came before it, a longer reply goes out in steps that grow with it, which keeps the time linear.
const AT_ONCE: usize = 4096;

/// The text of one reply, and how much of it the user has been sent.
#[derive(Debug, Default)]
pub struct Sentences {
    text: String,
    sent: usize,
    /// How long the text was when it was last searched for the end of a sentence.
    searched: usize,
    /// Whether a sentence could not pass yet. It waits, with all after it, for the end of the reply.
    is_held: bool,
}

/// What the user must be sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Release {
    /// A sentence that has passed, with the space before it.
    Text(String),
    /// All that was sent of this reply is withdrawn.
    Retract,
}

impl Sentences {
    /// Takes more of the reply, and gives the sentences that have passed.
    pub fn push(&mut self, run: &Run, contract: &Contract, more: &str) -> Vec<Release> {
        let passes = |text: &str| run.facts.judge_words(contract, text).is_ok();
        self.take(more, run.shows_text(contract), passes)
    }

    /// `passes` judges the reply as far as the end of a sentence.
    pub(super) fn take(
        &mut self,
        more: &str,
        may_show: bool,
        passes: impl Fn(&str) -> bool,
    ) -> Vec<Release> {
        self.text.push_str(more);
        let unsent = &self.text[self.sent..];
        let is_due =
            self.text.len() <= AT_ONCE || self.text.len() >= self.searched + self.searched / 8;
        if self.is_held || !is_due || !unsent.contains(['.', '!', '?', '\n']) || !may_show {
            return Vec::new();
        }
        self.searched = self.text.len();
        // A sentence is whole once the next has begun. After a space, one is about to.
        let next = if unsent.ends_with(char::is_whitespace) { "Next" } else { "" };
        let mut ends = sentence_ends(&format!("{unsent}{next}"));
        ends.pop();
        let ends: Vec<_> = ends.into_iter().map(|end| self.sent + end).collect();
        let passes = |end: &usize| passes(&self.text[..*end]);
        let passed = match ends.last() {
            Some(last) if self.text.len() > AT_ONCE => {
                if passes(last) {
                    ends.len()
                } else {
                    0
                }
            }
            _ => ends.iter().take_while(|end| passes(end)).count(),
        };
        self.is_held = passed < ends.len();
        ends[..passed].iter().map(|end| self.send(*end)).collect()
    }

    /// Takes the whole text of a reply that has calls, before they are made.
    pub fn close_aside(self, run: &Run, contract: &Contract, text: &str) -> Vec<Release> {
        let passes = run.shows_text(contract) && run.facts.judge_words(contract, text).is_ok();
        self.close(if passes { text } else { "" })
    }

    /// Ends a reply that has no call, after the run has judged it, or a request that got no reply.
    pub fn close_reply(self, run: &Run, contract: &Contract) -> Vec<Release> {
        match &run.phase {
            Phase::Ended(ending) if contract.streams_text() => self.close(&ending.text),
            _ => self.close(""),
        }
    }

    /// Sends what the user still lacks of the words that stand, after withdrawing any others.
    fn close(mut self, shown: &str) -> Vec<Release> {
        let mut releases = Vec::new();
        if !shown.starts_with(&self.text[..self.sent]) {
            releases.push(Release::Retract);
            self.sent = 0;
        }
        shown.clone_into(&mut self.text);
        let mut ends = sentence_ends(&shown[self.sent..]);
        if let Some(last) = ends.last_mut() {
            *last = shown.len() - self.sent;
        }
        let start = self.sent;
        releases.extend(ends.into_iter().map(|end| self.send(start + end)));
        releases
    }

    fn send(&mut self, end: usize) -> Release {
        Release::Text(self.text[std::mem::replace(&mut self.sent, end)..end].to_owned())
    }
}

impl Run {
    /// While a write stands undone, Remit writes the reply, so none of the model's is sent.
    fn shows_text(&self, contract: &Contract) -> bool {
        contract.streams_text() && self.facts.check_nothing_stands().is_ok()
    }
}
