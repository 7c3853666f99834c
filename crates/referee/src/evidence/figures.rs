//! Whether the figures in an answer's text come from somewhere.

use std::collections::BTreeMap;

use super::{Answer, Cited, Witnessed};
use crate::Code;
use crate::json::listed;
use crate::text::{Figures, Text};
use crate::vet::{Checked, Rejection, Situation};

impl Situation<'_> {
    pub(super) fn check_figures(
        &self,
        answer: &Answer<'_>,
        cited: &[&Cited<'_>],
        witnessed: &Witnessed<'_>,
    ) -> Checked {
        // Checked words take this check's place, with more sources, unless the contract is strict.
        let evidence = &self.contract.evidence;
        if !evidence.figures || (evidence.text && !evidence.strict) {
            return Ok(());
        }
        // The likeliest first, so that long sources and conversations are seldom read again.
        let origins: [&dyn Fn(&mut Figures); 3] = [
            &|known| answer.checked_fields().for_each(|(_, value)| known.add_record(value)),
            &|known| {
                self.add_sources(known, cited);
                self.add_present(known, witnessed);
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
        Err(Rejection::of_words(Code::UnsupportedFigure, why, unsupported))
    }

    /// Adds the cited sources and the writes' results.
    fn add_sources(&self, known: &mut Figures, cited: &[&Cited<'_>]) {
        self.memory.writes.iter().for_each(|write| known.add_record(&write.result));
        let distinct: BTreeMap<_, _> = cited.iter().map(|cited| (cited.id, cited.source)).collect();
        for (id, source) in &distinct {
            known.add_record(&source.record);
            source.texts(id).for_each(|text| known.add_text(text));
        }
        known.add_count(distinct.len());
    }

    /// Adds what belongs to this run alone: the input, the findings, `now` and the counts of records.
    pub(crate) fn add_present(&self, known: &mut Figures, witnessed: &Witnessed<'_>) {
        known.add_record(&self.input);
        let findings =
            witnessed.findings.iter().flat_map(|finding| [&finding.message, &finding.code]);
        findings.for_each(|text| known.add_text(text));
        known.add_now(&self.now);
        let total = witnessed.counts.iter().sum();
        witnessed.counts.iter().chain([&total]).for_each(|count| known.add_count(*count));
    }
}
