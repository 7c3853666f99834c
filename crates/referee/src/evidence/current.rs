//! Whether a source still holds.

use std::time::Duration;

use serde_json::Value;

use super::{Cited, Doubt, doubt};
use crate::contract::contradict;
use crate::memory::Source;
use crate::vet::{Checked, Situation};
use crate::{Catalog, Check, Code, Document};

impl Situation<'_> {
    pub(super) fn check_current(&self, cited: &Cited<'_>) -> Checked<Doubt> {
        let id = cited.id;
        if let Some(why) = self.staleness(cited.source, id) {
            return doubt(
                Check::Fail,
                Code::Outdated,
                format!("`{id}` {why}. Read a current source, or hand off."),
            );
        }
        self.check_contradiction(cited)?;
        if self.contract.evidence.max_age.is_some()
            && cited.source.document.is_some()
            && cited.source.updated.is_none()
        {
            return doubt(
                Check::Unchecked,
                Code::Outdated,
                format!("`{id}` has no date. Cite a dated source, or hand off."),
            );
        }
        Ok(())
    }

    /// Why the source is outdated, if it is.
    pub(crate) fn staleness(&self, source: &Source, id: &str) -> Option<String> {
        let evidence = &self.contract.evidence;
        if source.altered {
            return Some("has been changed by a write since it was read".to_owned());
        }
        if source.document.is_some() {
            let Some((catalog, document)) = self.document(source, id) else {
                return Some("has changed since it was read".to_owned());
            };
            return catalog
                .lapse(document, &self.now, evidence.max_age)
                .map(|lapse| lapse.to_string());
        }
        let age = Duration::try_from(self.now.timestamp().duration_since(source.read_at))
            .unwrap_or_default();
        if !source.in_force {
            Some("is marked as no longer current".to_owned())
        } else if source.turn != self.memory.turn() && age > evidence.reread_after {
            Some("was read too long ago".to_owned())
        } else {
            None
        }
    }

    /// The document behind a source, if it is still the one that was read.
    pub(super) fn document(&self, source: &Source, id: &str) -> Option<(&Catalog, &Document)> {
        let excerpts = source.document.as_ref()?;
        let catalog = self.contract.catalogs.get(&excerpts.collection)?;
        catalog
            .get(id)
            .filter(|document| document.digest == excerpts.digest)
            .map(|document| (&**catalog, document))
    }

    fn check_contradiction(&self, cited: &Cited<'_>) -> Checked<Doubt> {
        let Some(other) = self.contradicting(cited) else { return Ok(()) };
        let Cited { name, id, .. } = cited;
        let why = format!(
            "`{other}` is current too, and gives `{name}` another value than `{id}`. Hand off."
        );
        doubt(Check::Fail, Code::Contradicted, why)
    }

    /// The id of a current document that gives the claimed fact another value.
    fn contradicting(&self, cited: &Cited<'_>) -> Option<String> {
        let (catalog, document) = self.document(cited.source, cited.id)?;
        let fact_of = |document: &Document| {
            let facts = Value::Object(document.facts.clone());
            let mut held: Vec<_> = cited.held_in(&facts).into_iter().cloned().collect();
            if held.len() > 1 { Some(Value::Array(held)) } else { held.pop() }
        };
        let ours = fact_of(document).unwrap_or_else(|| cited.value.clone());
        let differs =
            |other: &&Document| fact_of(other).is_some_and(|theirs| contradict(&ours, &theirs));
        catalog
            .peers(document, &self.now, self.contract.evidence.max_age)
            .find(differs)
            .map(|other| other.id.clone())
    }
}
