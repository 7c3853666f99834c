//! The checks on an answer: every field claimed, and four checks on each claim.

mod current;
mod figures;
mod proposal;
mod relevant;
mod supported;

use remitrun_rules::Finding;
use serde_json::Value;

pub(crate) use proposal::{Answer, words_of};

use crate::json::{clip, listed};
use crate::vet::{Checked, Rejection, Situation};
use crate::{Check, Citation, Claim, Code, Field};

/// The order in which a rejected answer lists its codes.
const ORDER: [Code; 8] = [
    Code::Unclaimed,
    Code::NoEvidence,
    Code::NotRead,
    Code::Outdated,
    Code::Contradicted,
    Code::Irrelevant,
    Code::Unsupported,
    Code::UnsupportedFigure,
];

/// What the run itself has seen, beside its sources.
pub(crate) struct Witnessed<'a> {
    /// Whether the answer may do without claims.
    pub(crate) excused: bool,
    pub(crate) findings: Vec<&'a Finding>,
    /// How many records each result had.
    pub(crate) counts: &'a [usize],
}

/// Why a check on a claim did not simply pass. Short of `Fail`, it rejects only under `strict`.
struct Doubt {
    check: Check,
    rejection: Rejection,
}

fn doubt(check: Check, code: Code, why: impl Into<String>) -> Checked<Doubt> {
    Err(Doubt { check, rejection: Rejection::new(code, why) })
}

/// A claim whose field and source exist.
struct Cited<'a> {
    name: &'a str,
    field: &'a Field,
    value: &'a Value,
    id: &'a str,
    source: &'a crate::memory::Source,
    quote: Option<&'a str>,
}

impl Situation<'_> {
    /// The claims with their checks, and what rejects the answer, in the order of its codes.
    pub(crate) fn judge_answer(
        &self,
        answer: &Answer<'_>,
        witnessed: &Witnessed<'_>,
    ) -> (Vec<Claim>, Vec<Rejection>) {
        let mut rejections: Vec<_> = check_claimed(answer).err().into_iter().collect();
        rejections.extend(check_any_evidence(answer, witnessed).err());
        let cited: Vec<_> = answer.claims.iter().map(|claim| self.cited(answer, claim)).collect();
        let read: Vec<_> = cited.iter().flatten().collect();
        let support = supported::find_all(&read);
        let mut support = support.into_iter();

        let mut claims = Vec::new();
        for (claim, cited) in answer.claims.iter().zip(&cited) {
            let mut judged = Claim {
                field: claim.field.clone(),
                source: claim.source.clone(),
                read: Check::Fail,
                current: Check::Unchecked,
                relevant: Check::Unchecked,
                supported: Check::Unchecked,
                citation: Citation::default(),
            };
            if let Some((cited, (supported, citation))) =
                cited.as_ref().and_then(|cited| Some((cited, support.next()?)))
            {
                let mut weigh = |checked: Checked<Doubt>| {
                    let Err(Doubt { check, rejection }) = checked else { return Check::Pass };
                    if check == Check::Fail || self.contract.evidence.strict {
                        rejections.push(rejection);
                    }
                    check
                };
                judged.read = Check::Pass;
                judged.current = weigh(self.check_current(cited));
                judged.relevant = weigh(self.check_relevant(cited));
                judged.supported = weigh(supported);
                judged.citation = self.complete(citation, cited);
            } else {
                rejections.extend(self.check_read(&claim.source).err());
            }
            claims.push(judged);
        }
        if rejections.is_empty() {
            rejections.extend(self.check_figures(answer, &read, witnessed).err());
        }
        rejections.sort_by_key(|rejection| ORDER.iter().position(|code| *code == rejection.code));
        (claims, rejections)
    }

    fn cited<'a>(
        &'a self,
        answer: &'a Answer<'a>,
        claim: &'a proposal::Claimed,
    ) -> Option<Cited<'a>> {
        Some(Cited {
            name: &claim.field,
            field: answer.declared.get(&claim.field)?,
            value: answer.fields.get(&claim.field)?,
            id: &claim.source,
            source: self.memory.sources.get(&claim.source)?,
            quote: claim.quote.as_deref(),
        })
    }

    fn check_read(&self, id: &str) -> Checked {
        if self.memory.sources.contains_key(id) {
            return Ok(());
        }
        let advice = match self.memory.sources.len() {
            0 => "Read a source with a tool first.".to_owned(),
            count => format!(
                "Cite one that you have read: {}.",
                listed(self.memory.sources.keys().skip(count.saturating_sub(12)))
            ),
        };
        Err(Rejection::new(
            Code::NotRead,
            format!("No tool returned `{}`. {advice}", clip(id, 100)),
        ))
    }

    /// Adds what is known of the source to where the quote stands.
    fn complete(&self, citation: Citation, cited: &Cited<'_>) -> Citation {
        let document = self.document(cited.source, cited.id).map(|(_, document)| document);
        Citation {
            file: document.and_then(|document| document.file.clone()),
            digest: cited.source.document.as_ref().and_then(|excerpts| excerpts.digest.clone()),
            owner: cited.source.owner.clone(),
            updated: cited.source.updated.clone(),
            ..citation
        }
    }
}

fn check_claimed(answer: &Answer<'_>) -> Checked {
    let is_unclaimed = |name: &&String| !answer.claims.iter().any(|claim| claim.field == **name);
    let unclaimed: Vec<_> =
        answer.checked_fields().map(|(name, _)| name).filter(is_unclaimed).collect();
    let why =
        || format!("Add a claim that names the source of {}, or leave it out.", listed(&unclaimed));
    if unclaimed.is_empty() { Ok(()) } else { Err(Rejection::new(Code::Unclaimed, why())) }
}

fn check_any_evidence(answer: &Answer<'_>, witnessed: &Witnessed<'_>) -> Checked {
    let why = "An answer needs a field with a claim on a source that you have read. If you have none, clarify, decline or hand off.";
    if answer.has_claims() || witnessed.excused {
        Ok(())
    } else {
        Err(Rejection::new(Code::NoEvidence, why))
    }
}
