//! Whether the figures in an answer's text come from somewhere.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Answer, Cited, Witnessed};
use crate::Code;
use crate::json::{descendants, listed};
use crate::text::{Figures, Text};
use crate::vet::{Checked, Rejection, Situation};

impl Situation<'_> {
    pub(super) fn check_figures(
        &self,
        answer: &Answer<'_>,
        cited: &[&Cited<'_>],
        witnessed: &Witnessed<'_>,
    ) -> Checked {
        if !self.contract.evidence.figures {
            return Ok(());
        }
        // The likeliest first, so that long sources and conversations are seldom read again.
        let origins: [&dyn Fn(&mut Figures); 3] = [
            &|known| answer.checked_fields().for_each(|(_, value)| add_value(known, value)),
            &|known| {
                self.add_sources(
                    known,
                    cited.iter().map(|it| (it.id, it.source)).collect(),
                    witnessed,
                )
            },
            &|known| self.memory.words.iter().for_each(|text| known.add_text(text)),
        ];
        let (text, mut known) = (Text::new(&answer.text), Figures::default());
        let mut unsupported = Vec::new();
        for add in origins {
            add(&mut known);
            unsupported = known.unsupported(&text);
            if unsupported.is_empty() {
                return Ok(());
            }
        }
        let why = format!(
            "No cited source has {}. Use only the sources' figures in `text`.",
            listed(unsupported.iter().take(8))
        );
        Err(Rejection::new(Code::UnsupportedFigure, why))
    }

    /// Checks the words of `clarify`, `decline` or `hand_off`. They cite nothing, so any source will do.
    pub(crate) fn check_closing_figures(&self, text: &str, witnessed: &Witnessed<'_>) -> Checked {
        if self.contract.answer.is_none() || !self.contract.evidence.figures {
            return Ok(());
        }
        let (text, mut known) = (Text::new(text), Figures::default());
        if known.unsupported(&text).is_empty() {
            return Ok(());
        }
        let instructions = self.contract.instructions.iter().chain([&self.contract.job]);
        self.memory.words.iter().chain(instructions).for_each(|text| known.add_text(text));
        self.add_sources(
            &mut known,
            self.memory.sources.iter().map(|(id, it)| (id.as_str(), it)).collect(),
            witnessed,
        );
        match known.unsupported(&text) {
            unsupported if unsupported.is_empty() => Ok(()),
            unsupported => {
                let why = format!(
                    "No source has {}. Leave such figures out.",
                    listed(unsupported.iter().take(8))
                );
                Err(Rejection::new(Code::UnsupportedFigure, why))
            }
        }
    }

    /// Adds the cited sources, the actions' results, the findings, the input, `now` and the counts.
    fn add_sources(
        &self,
        known: &mut Figures,
        distinct: BTreeMap<&str, &crate::memory::Source>,
        witnessed: &Witnessed<'_>,
    ) {
        let results = self.memory.writes.iter().map(|write| &write.result);
        results.chain([&self.input]).for_each(|value| add_value(known, value));
        for (id, source) in &distinct {
            add_value(known, &source.record);
            // The number in a default id is Remit's own, and says nothing.
            if !id.contains('#') {
                known.add_text(id);
            }
            let passages = source.document.iter().flat_map(|document| &document.passages);
            let texts = passages.flat_map(|passage| passage.heading.iter().chain([&passage.text]));
            texts.chain(&source.updated).for_each(|text| known.add_text(text));
        }
        let findings =
            witnessed.findings.iter().flat_map(|finding| [&finding.message, &finding.code]);
        findings.for_each(|text| known.add_text(text));
        known.add_now(&self.now);
        let totals = [distinct.len(), witnessed.counts.iter().sum()];
        witnessed.counts.iter().chain(&totals).for_each(|count| known.add_count(*count));
    }
}

/// Adds a value, and the length of each list in it.
fn add_value(known: &mut Figures, value: &Value) {
    known.add_value(value);
    descendants(value).filter_map(Value::as_array).for_each(|list| known.add_count(list.len()));
}
