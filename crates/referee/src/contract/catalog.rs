//! What is known of a collection's documents, read or not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::{alternatives, plain};
use crate::text::{Text, first_instant, gist, last_instant, same, states};

/// What a document says about itself. Dates are ISO 8601 days or instants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Document {
    /// Its id as a source.
    pub id: String,
    /// Its title.
    pub title: Option<String>,
    /// Its path within the collection.
    pub file: Option<String>,
    /// The digest of its content.
    pub digest: Option<String>,
    /// What it is about.
    pub about: Map<String, Value>,
    /// Values that it states outright.
    pub facts: Map<String, Value>,
    /// Who answers for it.
    pub owner: Option<String>,
    /// When it was last updated.
    pub updated: Option<String>,
    /// Whether its status is `archived`.
    pub archived: bool,
    /// The first day on which it holds.
    pub valid_from: Option<String>,
    /// The last day on which it holds.
    pub valid_until: Option<String>,
    /// The ids of the documents that it replaces.
    pub supersedes: Vec<String>,
}

/// Why a document is not current.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lapse {
    /// Its status is `archived`.
    Archived,
    /// The document with this id replaces it.
    Superseded(String),
    /// Its `valid_from` is still to come.
    NotYetValid,
    /// Its `valid_until` has passed.
    Expired,
    /// It was last updated longer ago than `max_age`.
    TooOld,
}

impl fmt::Display for Lapse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Archived => f.write_str("is archived"),
            Self::Superseded(id) => write!(f, "is superseded by `{id}`"),
            Self::NotYetValid => f.write_str("is not valid yet"),
            Self::Expired => f.write_str("is no longer valid"),
            Self::TooOld => f.write_str("was updated too long ago"),
        }
    }
}

/// A fact to which another current document gives another value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispute<'a> {
    /// The other document.
    pub other: &'a Document,
    /// The fact's dotted path.
    pub fact: String,
    /// The value in the document that was asked about.
    pub ours: &'a Value,
    /// The value in the other.
    pub theirs: &'a Value,
}

/// The documents of one collection.
#[derive(Debug, Default)]
pub struct Catalog {
    documents: Vec<Document>,
    by_id: HashMap<String, usize>,
    successors: HashMap<String, Vec<usize>>,
    /// Every value of each `about` key, read once.
    subjects: HashMap<String, BTreeMap<String, Text>>,
    /// The documents under each `about` key and gist of its value, so that not all need be compared.
    by_gist: OnceLock<ByGist>,
}

type ByGist = HashMap<(String, Option<String>), Vec<usize>>;

impl Catalog {
    /// Indexes the documents.
    pub fn new(documents: Vec<Document>) -> Self {
        let mut catalog = Self::default();
        for (index, document) in documents.iter().enumerate() {
            catalog.by_id.insert(document.id.clone(), index);
            for id in document.supersedes.iter().filter(|id| **id != document.id) {
                catalog.successors.entry(id.clone()).or_default().push(index);
            }
            for (key, value) in &document.about {
                let known = catalog.subjects.entry(key.clone()).or_default();
                for value in alternatives(value) {
                    known.entry(plain(value)).or_insert_with(|| Text::of_value(value));
                }
            }
        }
        Self { documents, ..catalog }
    }

    /// Every document.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// The document with this id.
    pub fn get(&self, id: &str) -> Option<&Document> {
        self.documents.get(*self.by_id.get(id)?)
    }

    /// Why the document is not current at `now`, if it is not. A date that cannot be read counts against it.
    pub fn lapse(
        &self,
        document: &Document,
        now: &ZonedDateTime,
        max_age: Option<Duration>,
    ) -> Option<Lapse> {
        let has_begun = |document: &Document| {
            let from = document.valid_from.as_deref();
            from.is_none_or(|from| {
                first_instant(from, now.time_zone()).is_some_and(|from| from <= now.timestamp())
            })
        };
        let has_passed = |until| {
            last_instant(until, now.time_zone()).is_none_or(|until| until < now.timestamp())
        };
        let successors = self.successors.get(&document.id).into_iter().flatten();
        // Next year's price list does not retire this year's until it takes effect.
        let successor =
            successors.filter_map(|index| self.documents.get(*index)).find(|next| has_begun(next));

        if document.archived {
            Some(Lapse::Archived)
        } else if let Some(successor) = successor {
            Some(Lapse::Superseded(successor.id.clone()))
        } else if !has_begun(document) {
            Some(Lapse::NotYetValid)
        } else if document.valid_until.as_deref().is_some_and(has_passed) {
            Some(Lapse::Expired)
        } else if document
            .updated
            .as_deref()
            .zip(max_age)
            .is_some_and(|(updated, age)| is_older(updated, age, now))
        {
            Some(Lapse::TooOld)
        } else {
            None
        }
    }

    /// The other current documents with the same non-empty `about`.
    pub(crate) fn peers<'a>(
        &'a self,
        document: &'a Document,
        now: &'a ZonedDateTime,
        max_age: Option<Duration>,
    ) -> impl Iterator<Item = &'a Document> {
        self.candidates(&document.about)
            .into_iter()
            .filter_map(|index| self.documents.get(index))
            .filter(move |other| {
                other.id != document.id
                    && same_subject(&document.about, &other.about)
                    && self.lapse(other, now, max_age).is_none()
            })
    }

    /// The documents that could have this subject, going by the key that rules out most.
    fn candidates(&self, about: &Map<String, Value>) -> BTreeSet<usize> {
        let by_gist = self.by_gist.get_or_init(|| {
            let mut by_gist = ByGist::new();
            for (index, document) in self.documents.iter().enumerate() {
                for (key, value) in &document.about {
                    for value in alternatives(value) {
                        by_gist.entry((key.clone(), gist(value))).or_default().push(index);
                    }
                }
            }
            by_gist
        });
        let groups = |(key, value): (&String, &Value)| {
            let gists: Vec<_> = alternatives(value).iter().map(gist).collect::<Option<_>>()?;
            let gists = gists.into_iter().map(Some).chain([None]);
            Some(gists.filter_map(|gist| by_gist.get(&(key.clone(), gist))).collect::<Vec<_>>())
        };
        match about
            .iter()
            .filter_map(groups)
            .min_by_key(|groups| groups.iter().map(|group| group.len()).sum::<usize>())
        {
            Some(groups) => groups.into_iter().flatten().copied().collect(),
            None if about.is_empty() => BTreeSet::new(),
            None => (0..self.documents.len()).collect(),
        }
    }

    /// The facts of this document that its peers contradict.
    pub fn disputes<'a>(
        &'a self,
        document: &'a Document,
        now: &'a ZonedDateTime,
        max_age: Option<Duration>,
    ) -> Vec<Dispute<'a>> {
        let mut disputes = Vec::new();
        if document.facts.is_empty() {
            return disputes;
        }
        for other in self.peers(document, now, max_age) {
            let mut pending = vec![(String::new(), &document.facts, &other.facts)];
            while let Some((prefix, ours, theirs)) = pending.pop() {
                for (key, ours) in ours {
                    let Some(theirs) = theirs.get(key) else { continue };
                    if let (Value::Object(ours), Value::Object(theirs)) = (ours, theirs) {
                        pending.push((format!("{prefix}{key}."), ours, theirs));
                    } else if contradict(ours, theirs) {
                        disputes.push(Dispute {
                            other,
                            fact: format!("{prefix}{key}"),
                            ours,
                            theirs,
                        });
                    }
                }
            }
        }
        disputes
    }

    pub(crate) fn subjects(&self, key: &str) -> impl Iterator<Item = &Text> {
        self.subjects.get(key).into_iter().flat_map(BTreeMap::values)
    }
}

/// Whether two values of one fact cannot both be right.
pub(crate) fn contradict(a: &Value, b: &Value) -> bool {
    !states(a, b) && !states(b, a)
}

/// Lists give alternatives, so two that overlap are about the same thing.
fn same_subject(ours: &Map<String, Value>, theirs: &Map<String, Value>) -> bool {
    let overlap = |a: &Value, b: &Value| {
        alternatives(a).iter().any(|a| alternatives(b).iter().any(|b| same(a, b)))
    };
    ours.len() == theirs.len()
        && ours
            .iter()
            .all(|(key, ours)| theirs.get(key).is_some_and(|theirs| overlap(ours, theirs)))
}

/// Whether `updated` is more than `max_age` before `now`, or cannot be read.
fn is_older(updated: &str, max_age: Duration, now: &ZonedDateTime) -> bool {
    last_instant(updated, now.time_zone()).is_none_or(|updated| {
        Duration::try_from(now.timestamp().duration_since(updated)).is_ok_and(|age| age > max_age)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_document_with_the_same_subject_is_missed() {
        let values = json!([
            "Chess club", "chess  club.", "chess-club", "go", ["go", "art"], "art", [], 1200, "$1,200.00", "1200 dollars", "twelve hundred",
            "9 pm", "21:00", "2026-03-04", "March 4", "2026-03-04T23:00:00Z", "2026-03-05T00:00:00+01:00", "30 May be", "30 may be",
            true, "TRUE", null, { "a": 1 }, { "a": "1" }, "3rd", "third", "退货",
        ]);
        let values = values.as_array().unwrap();
        let document = |(id, value): (usize, &Value)| {
            serde_json::from_value(
                json!({ "id": id.to_string(), "about": { "site": "A", "topic": value } }),
            )
            .unwrap()
        };
        let catalog = Catalog::new(values.iter().enumerate().map(document).collect());
        for ours in catalog.documents() {
            let candidates = catalog.candidates(&ours.about);
            for (index, theirs) in catalog.documents().iter().enumerate() {
                assert!(candidates.contains(&index) || !same_subject(&ours.about, &theirs.about));
            }
        }
        assert!(!catalog.candidates(&catalog.documents()[0].about).contains(&3));
    }
}
