//! Which of the model's words are checked, and what the memory keeps of them.

use jiff::civil::Date;
use serde_json::Value;

use super::Facts;
use super::finish::Rejected;
use crate::evidence::Witnessed;
use crate::json::leaves;
use crate::vet::Situation;
use crate::words::as_shown;
use crate::{Contract, Detail, Step};

/// Words that have passed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Passed {
    /// The amounts that they state, on which a later text may build.
    amounts: String,
}

impl Facts {
    /// Judges free text, if the contract checks any.
    pub(crate) fn judge_words(&self, contract: &Contract, text: &str) -> Result<Passed, Rejected> {
        if !contract.checks_words() {
            return self.judge_links(contract, text);
        }
        let (situation, text) = (Situation::new(contract, self), as_shown(text));
        match (situation.judge_words(&text, &self.witnessed()), situation.check_links(&text)) {
            (Ok(amounts), Ok(())) => Ok(Passed { amounts }),
            (words, links) => {
                let rejections = words.err().into_iter().flatten().chain(links.err());
                Err(Rejected::of_text(&text, rejections.collect()))
            }
        }
    }

    /// Judges text whose figures only `evidence.text` checks here: an answer's, or text beside calls.
    pub(crate) fn judge_free_text(
        &self,
        contract: &Contract,
        text: &str,
    ) -> Result<Passed, Rejected> {
        match contract.evidence.text {
            true => self.judge_words(contract, text),
            false => self.judge_links(contract, text),
        }
    }

    fn judge_links(&self, contract: &Contract, text: &str) -> Result<Passed, Rejected> {
        if contract.evidence.links.is_some() {
            let text = as_shown(text);
            let checked = Situation::new(contract, self).check_links(&text);
            checked.map_err(|rejection| Rejected::of_text(&text, vec![rejection]))?;
        }
        Ok(Passed::default())
    }

    /// Judges the text beside a reply's calls, and gives its step if it is rejected. It costs no attempt.
    pub(crate) fn judge_aside(
        &mut self,
        contract: &Contract,
        text: &str,
    ) -> Option<(Step, Detail)> {
        match self.judge_free_text(contract, text) {
            Ok(passed) => {
                self.show(passed);
                None
            }
            Err(rejected) => {
                self.add_step("answer", &rejected.rejections, Detail::default());
                self.tally.attempts -= 1;
                self.steps.pop()
            }
        }
    }

    /// Notes that words which passed have been shown.
    pub(crate) fn show(&mut self, passed: Passed) {
        self.memory.said.extend(Some(passed.amounts).filter(|amounts| !amounts.is_empty()));
    }

    /// Keeps what the model was told that is no source, since its words may quote it.
    pub(crate) fn hear(&mut self, contract: &Contract, told: impl Into<Value>) {
        if contract.checks_words() {
            self.memory.heard.push(told.into());
        }
    }

    /// A text may say which day was looked up, even if nothing was found. Other arguments are only the
    /// model's own words.
    pub(super) fn hear_days(&mut self, contract: &Contract, arguments: &Value) {
        let texts = leaves(arguments).filter_map(Value::as_str);
        texts
            .filter(|text| text.len() == 10 && text.parse::<Date>().is_ok())
            .for_each(|day| self.hear(contract, day));
    }

    pub(super) fn witnessed(&self) -> Witnessed<'_> {
        let findings = self.steps.iter().flat_map(|(_, detail)| &detail.findings);
        let findings = findings.chain(&self.advice).collect();
        Witnessed { excused: false, findings, counts: &self.counts }
    }

    /// "All done" is true only if the latest write that was proposed has succeeded.
    pub(super) fn note_latest_write(&mut self) {
        let latest = self.actions.last().zip(self.standing().last());
        self.memory.latest_write_stands = latest.is_some_and(|(a, b)| std::ptr::eq(a, b));
    }
}
