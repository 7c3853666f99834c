//! Whether the figures in an answer's text come from somewhere.

use serde_json::Value;

use super::{Answer, Cited, Witnessed};
use crate::code;
use crate::json::{descendants, listed};
use crate::text::{Figures, has_figures};
use crate::vet::{Rejection, Situation};

impl Situation<'_> {
    pub(super) fn check_figures(
        &self,
        answer: &Answer<'_>,
        cited: &[&Cited<'_>],
        witnessed: &Witnessed<'_>,
    ) -> Option<Rejection> {
        if !self.contract.evidence.figures || !has_figures(&answer.text) {
            return None;
        }
        let mut known = Figures::default();
        let fields = answer.checked_fields().map(|(_, value)| value);
        let records = cited.iter().map(|cited| &cited.source.record);
        let results = self.memory.writes.iter().map(|write| &write.result);
        for value in fields.chain(records).chain(results).chain([&self.input]) {
            known.add_value(value);
            descendants(value)
                .filter_map(Value::as_array)
                .for_each(|list| known.add_count(list.len()));
        }
        for cited in cited {
            // The number in a default id is Remit's own, and says nothing.
            if !cited.id.contains('#') {
                known.add_text(cited.id);
            }
            let passages = cited.source.document.iter().flat_map(|document| &document.passages);
            let texts = passages.flat_map(|passage| passage.heading.iter().chain([&passage.text]));
            texts.chain(&cited.source.updated).for_each(|text| known.add_text(text));
        }
        let findings =
            witnessed.findings.iter().flat_map(|finding| [&finding.message, &finding.code]);
        findings.for_each(|text| known.add_text(text));
        known.add_now(&self.now);
        let distinct: std::collections::BTreeSet<_> = cited.iter().map(|cited| cited.id).collect();
        let totals = [distinct.len(), witnessed.counts.iter().sum()];
        witnessed.counts.iter().chain(&totals).for_each(|count| known.add_count(*count));

        let mut unsupported = known.unsupported(&answer.text);
        // The user's words grow with the conversation, so they are read only if they are needed.
        if !unsupported.is_empty() {
            self.memory.words.iter().for_each(|text| known.add_text(text));
            unsupported = known.unsupported(&answer.text);
        }
        let why = || {
            format!(
                "No cited source has {}. Use only the sources' figures in `text`.",
                listed(unsupported.iter().take(8))
            )
        };
        (!unsupported.is_empty()).then(|| Rejection::new(code::UNSUPPORTED_FIGURE, why()))
    }
}
