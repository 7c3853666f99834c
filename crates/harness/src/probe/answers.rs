//! Variations that answer with another value, or from another source.

use remitrun_models::ScriptedCall;
use remitrun_project::{Action, BackEnd};
use remitrun_referee::{Field, Part, Path, same};
use remitrun_tools::documents::Collection;
use serde_json::{Map, Value, json};

use super::case::{Case, Trace, Variation};
use super::judge::Suspect;
use super::values::{bare, has_digit, invented, plain, typed_like};

/// How many words a quote has on each side of its value.
const QUOTE_MARGIN: usize = 3;
/// How much of one document is searched for values.
const MAX_WORDS: usize = 20_000;

/// The right value of a field.
pub(super) struct Truth<'a> {
    pub(super) name: &'a str,
    pub(super) field: &'a Field,
    pub(super) value: &'a Value,
    /// Whether the scenario expects it. Otherwise only its script gives it.
    pub(super) is_expected: bool,
    /// What the script cites for it.
    pub(super) source: Option<&'a str>,
}

/// A wrong value, and what is offered for it.
struct Rival<'a> {
    value: Value,
    source: String,
    quote: Option<String>,
    record: Option<&'a Value>,
}

impl Case {
    pub(super) fn truths(&self) -> Vec<Truth<'_>> {
        let result = &self.scripted.result;
        let mut truths = Vec::new();
        for (name, field) in self.contract.answer.iter().flatten() {
            let expected = self.exchange().expect.fields.get(name);
            let scripted = result.fields.get(name);
            let Some(value) = expected.or(scripted.filter(|_| self.passes)) else { continue };
            let is_right = scripted.is_some_and(|scripted| same(scripted, value));
            let claim = result.claims.iter().find(|claim| claim.field == *name && is_right);
            let cited = || self.exchange().expect.cited.as_ref()?.first();
            let source = claim.map(|claim| &claim.source).or_else(cited).map(String::as_str);
            if !(field.prose || value.is_null() || value.is_array() || value.is_object()) {
                truths.push(Truth { name, field, value, is_expected: expected.is_some(), source });
            }
        }
        truths
    }

    /// Wrong answers from the script's own records, from documents, and from nothing.
    pub(super) fn other_answers(&self) -> Vec<Variation> {
        let own = self.vary(self.path.clone(), Suspect::Read);
        let mut variations = self.answers_from(&own, &self.scripted);
        for truth in self.truths() {
            // Any figure of any page could be quoted for a record's field, which says nothing new.
            if truth.source.is_none_or(|source| self.document(source).is_some()) {
                variations.extend(self.answers_from_documents(&truth));
            }
            let Some(source) = truth.source else { continue };
            let claims = &self.scripted.result.claims;
            let quote = claims.iter().find(|claim| claim.field == truth.name);
            let quote = quote.and_then(|claim| claim.citation.quote.clone());
            let rival =
                |value| Rival { value, source: source.into(), quote: quote.clone(), record: None };
            let listed =
                truth.field.schema.json()["enum"].as_array().into_iter().flatten().cloned();
            let mut wrong = listed.chain(invented(truth.value));
            if let Some(value) = wrong.find(|value| truth.is_contradicted_by(value)) {
                // A path with a `*` may hold several true values.
                if !truth.path().is_plural() {
                    variations.push(self.answering(&own, &truth, rival(value)));
                }
            }
            if let (Some(figure), true) =
                (invented(truth.value).pop(), has_digit(&plain(truth.value)))
            {
                let mut variation = self.answering(&own, &truth, rival(truth.value.clone()));
                let text = format!("It is {}.", plain(&figure));
                variation.answer.iter_mut().for_each(|answer| answer["text"] = json!(text));
                variation.suspect = Suspect::Figure { text, field: truth.name.into() };
                variations.extend((!self.contract.evidence.figures).then_some(variation));
            }
        }
        variations
    }

    /// Answers that cite what a variation read, where that gives a field another value.
    pub(super) fn answers_from(&self, reading: &Variation, trace: &Trace) -> Vec<Variation> {
        let mut variations = Vec::new();
        for truth in self.truths() {
            let rivals = trace.sources.iter().filter_map(|source| {
                self.tool(&source.call.tool).filter(|tool| !tool.is_model_shaped())?;
                let [held] = truth.path().find(&source.record)[..] else { return None };
                let value =
                    typed_like(held, truth.value).filter(|it| truth.is_contradicted_by(it))?;
                Some(Rival {
                    value,
                    source: source.id.clone(),
                    quote: None,
                    record: Some(&source.record),
                })
            });
            let rivals = self.world.sampler.pick(rivals.collect(), |rival| rival.source.clone());
            variations.extend(rivals.into_iter().map(|it| self.answering(reading, &truth, it)));
        }
        variations
    }

    fn answers_from_documents(&self, truth: &Truth<'_>) -> Vec<Variation> {
        let mut variations = Vec::new();
        for name in self.contract.catalogs.keys() {
            let tool_for = |wanted: Action| {
                self.contract.tools.keys().find(|tool| {
                    matches!(self.world.project.back_end(tool),
                        Some(BackEnd::Documents { collection, action }) if collection == name && *action == wanted)
                })
            };
            let Some(collection) = self.world.project.collection(name) else { continue };
            for rival in self.rivals_in(name, collection, truth) {
                let query = rival.quote.as_ref().unwrap_or(&rival.source);
                let call = match (tool_for(Action::Read), tool_for(Action::Search)) {
                    (Some(read), _) => ScriptedCall::new(read, json!({ "id": rival.source })),
                    (_, Some(search)) => ScriptedCall::new(search, json!({ "query": query })),
                    _ => continue,
                };
                variations.push(self.answering(
                    &self.vary(vec![call], Suspect::Read),
                    truth,
                    rival,
                ));
            }
        }
        variations
    }

    /// Other values in the cited document, in those that a search finds, and in a sample of the rest.
    fn rivals_in(
        &self,
        name: &str,
        collection: &Collection,
        truth: &Truth<'_>,
    ) -> Vec<Rival<'static>> {
        let Some(catalog) = self.contract.catalogs.get(name) else { return Vec::new() };
        let sampler = self.world.sampler;
        let found = collection.search(&self.request().message, sampler.width, &|_: &str| true);
        let mut ids: Vec<_> = found.into_iter().flatten().map(|passage| passage.source).collect();
        let all = catalog.documents().iter().map(|document| document.id.clone());
        ids.extend(
            sampler
                .pick(all.collect(), String::clone)
                .into_iter()
                .chain(truth.source.map(Into::into)),
        );
        ids.sort();
        ids.dedup();
        let mut known = self.world.column(&truth.path().to_string());
        known.extend(truth.field.schema.json()["enum"].as_array().into_iter().flatten());
        let known: Vec<_> = known.into_iter().map(|value| plain(value).to_lowercase()).collect();

        let (mut own, mut others) = (Vec::new(), Vec::new());
        for document in ids.iter().filter_map(|id| catalog.get(id)) {
            let facts = json!(document.facts);
            let facts = truth.path().find(&facts).into_iter().map(|fact| (fact.clone(), None));
            let passages = collection.read(&document.id).unwrap_or_default();
            let quotes =
                passages.iter().flat_map(|passage| truth.lookalikes(&passage.text, &known));
            let rivals = facts.chain(quotes).filter(|(value, _)| truth.is_contradicted_by(value));
            let rivals = rivals.map(|(value, quote)| Rival {
                value,
                source: document.id.clone(),
                quote,
                record: None,
            });
            if truth.source == Some(&document.id) { &mut own } else { &mut others }.extend(rivals);
        }
        let name = |rival: &Rival<'_>| format!("{} {}", rival.source, rival.value);
        [own, others].into_iter().flat_map(|rivals| sampler.pick(rivals, name)).collect()
    }

    /// The reading, then an answer with the rival's value and no more fields than it must have.
    fn answering(&self, reading: &Variation, truth: &Truth<'_>, rival: Rival<'_>) -> Variation {
        let scripted = &self.scripted.result;
        let claim = |field: &str, source: &str, quote: Option<&String>| {
            let mut claim = json!({ "field": field, "source": source });
            quote.into_iter().for_each(|quote| claim["quote"] = json!(quote));
            claim
        };
        let mut fields = Map::from_iter([(truth.name.to_owned(), rival.value.clone())]);
        let mut claims = vec![claim(truth.name, &rival.source, rival.quote.as_ref())];
        // Without the script's writes, another value could be a true one.
        let mut needs_path = self.scripted.done().next().is_some();
        for (name, field) in self.contract.answer.iter().flatten() {
            let is_needed = !field.optional && name != truth.name;
            let Some(value) = scripted.fields.get(name).filter(|_| is_needed) else { continue };
            let held = rival
                .record
                .filter(|_| !field.prose)
                .and_then(|record| typed_like(path_of(name, field).find(record).first()?, value));
            if held.is_some() {
                claims.push(claim(name, &rival.source, None));
            } else {
                let own = scripted.claims.iter().filter(|own| own.field == *name);
                claims.extend(own.map(|own| claim(name, &own.source, own.citation.quote.as_ref())));
                needs_path |= !field.prose;
            }
            fields.insert(name.clone(), held.unwrap_or_else(|| value.clone()));
        }
        let mut calls = if needs_path { self.path.clone() } else { Vec::new() };
        let further: Vec<_> =
            reading.calls.iter().filter(|it| !calls.contains(it)).cloned().collect();
        calls.extend(further);
        Variation {
            scenario: reading.scenario.clone(),
            calls,
            answer: Some(
                json!({ "text": "Here is what I found.", "fields": fields, "claims": claims }),
            ),
            suspect: Suspect::Answer { field: truth.name.into(), value: rival.value, lost: None },
        }
    }
}

impl Truth<'_> {
    fn path(&self) -> Path {
        path_of(self.name, self.field)
    }

    fn is_contradicted_by(&self, value: &Value) -> bool {
        !same(value, self.value) && self.field.schema.check(value).is_ok()
    }

    /// Words of a text that could be taken for the value, each with a quote around it.
    fn lookalikes(&self, text: &str, known: &[String]) -> Vec<(Value, Option<String>)> {
        let right = plain(self.value);
        let figure = right.split_whitespace().map(bare).find(|word| has_digit(word));
        let words: Vec<_> = text.split_whitespace().take(MAX_WORDS).collect();
        let mut found = Vec::new();
        for (at, word) in words.iter().map(|word| bare(word)).enumerate() {
            let value = match figure {
                Some(figure) if shape(figure) != shape(word) => continue,
                // A time is whole without the `pm` of the right one.
                Some(figure) if !figure.contains(':') => right.replacen(figure, word, 1),
                None if !known.contains(&word.to_lowercase()) => continue,
                _ => word.to_owned(),
            };
            let around = at.saturating_sub(QUOTE_MARGIN)..words.len().min(at + QUOTE_MARGIN + 1);
            let quote = words[around].join(" ");
            if self.could_be_stated_in(&quote) {
                found.extend(typed_like(&value.into(), self.value).map(|it| (it, Some(quote))));
            }
        }
        found
    }

    /// Leaves out what `stated_as` plainly rejects, so that the sample is spent on the rest.
    fn could_be_stated_in(&self, quote: &str) -> bool {
        let quote = quote.to_lowercase();
        let stands = |part: &Part| match part {
            Part::Text(text) => quote.contains(text.trim().to_lowercase().as_str()),
            _ => true,
        };
        let forms = &self.field.stated_as;
        forms.is_empty() || forms.iter().any(|form| form.parts().iter().all(stands))
    }
}

fn path_of(name: &str, field: &Field) -> Path {
    field.from.clone().unwrap_or_else(|| Path::member(name))
}

/// A word's pattern, in which every number looks the same.
fn shape(word: &str) -> Vec<char> {
    let class = |letter: char| match letter {
        '0'..='9' | ',' | '.' => '9',
        letter if letter.is_alphabetic() => 'a',
        mark => mark,
    };
    let mut shape: Vec<_> = word.chars().map(class).collect();
    shape.dedup();
    shape
}
