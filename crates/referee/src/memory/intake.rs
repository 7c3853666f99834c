//! Turns a tool's result into sources, and into what the model is shown.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Excerpts, Memory, Passage, Sent, Source, Trust};
use crate::json::{MAX_DEPTH, depth, leaves, plain};
use crate::vet::{Checked, Unmet, require};
use crate::{Contract, Document, Effect, Tool, Yields};

/// One result on its way into the memory.
pub(crate) struct Intake<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Value,
    pub(crate) now: Timestamp,
    pub(crate) trust: Trust,
    /// How many bytes of it the model may be shown.
    pub(crate) limit: usize,
}

/// What came of a result.
pub(crate) struct Taken {
    /// The id of each record that the model is shown.
    pub(crate) ids: Vec<String>,
    /// How many records the result had, shown or not.
    pub(crate) records: usize,
    /// JSON for the model.
    pub(crate) content: String,
}

impl<'a> Intake<'a> {
    /// Keeps as many whole records as fit in the limit, which counts all that the model is sent.
    pub(crate) fn take(&self, memory: &mut Memory, result: Value) -> Taken {
        let mut records = records_of(result);
        let count = records.len();
        let before = memory.counts.get(&self.tool.name).copied().unwrap_or_default();
        let (mut ids, mut entries, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (record, number) in records.iter().zip(before + 1..) {
            if depth(record) > MAX_DEPTH || bytes > self.limit {
                break;
            }
            let (id, entry) = self.entry_of(memory, record, number);
            bytes += entry.len() + ",".len();
            ids.push(id);
            entries.push(entry);
        }
        // The note of a cut takes room too, so records are given back until the whole fits.
        let size = |shown, bytes: usize| self.content("", shown, count).len() + bytes - ",".len();
        while check_size(size(entries.len(), bytes), self.limit).is_err()
            && let Some(entry) = entries.pop()
        {
            bytes -= entry.len() + ",".len();
        }
        ids.truncate(entries.len());
        if self.trust == Trust::BackEnd {
            memory.take_trusted(self.tool, self.arguments, &records[..ids.len()]);
        }
        for (record, id) in records.drain(..ids.len()).zip(&ids) {
            match self.passage_in(&record) {
                Some((collection, document, passage)) => {
                    self.keep_passage(memory, collection, document, passage);
                }
                None => self.keep_record(memory, id, record),
            }
        }
        Taken { content: self.content(&entries.join(","), ids.len(), count), ids, records: count }
    }

    /// A record's id, and the record as the model is shown it. It is the tool's `number`th.
    fn entry_of(&self, memory: &Memory, record: &Value, number: u64) -> (String, String) {
        if let Some((collection, document, passage)) = self.passage_in(record) {
            return (document.id.clone(), self.passage_entry(collection, document, &passage));
        }
        // What the model shaped must never take the place of what a back end said.
        let id = self
            .own_id(record)
            .filter(|id| self.trust == Trust::BackEnd || memory.trusted(id).is_none())
            .unwrap_or_else(|| format!("{}#{number}", self.tool.name));
        let entry = format!(r#"{{"source":{},"record":{record}}}"#, json!(id));
        (id, entry)
    }

    fn content(&self, entries: &str, shown: usize, count: usize) -> String {
        let status = if self.tool.effect == Effect::Write { r#""status":"done","# } else { "" };
        let note = self.note(shown, count).map(|note| format!(r#","note":{}"#, json!(note)));
        format!(r#"{{{status}"results":[{entries}]{}}}"#, note.unwrap_or_default())
    }

    /// Replaces one source from a repeated read. False if the result no longer has it.
    pub(crate) fn refresh(&self, memory: &mut Memory, id: &str, result: Value) -> bool {
        let mut records = records_of(result);
        if records
            .iter()
            .filter_map(|record| self.passage_in(record))
            .any(|(_, document, _)| document.id == id)
        {
            return true;
        }
        records.retain(|record| {
            depth(record) <= MAX_DEPTH && self.own_id(record).as_deref() == Some(id)
        });
        let Some(record) = records.pop() else { return false };
        let source = self.source_of(memory, id, record);
        memory.keep(self.contract, id, source);
        true
    }

    fn note(&self, shown: usize, count: usize) -> Option<String> {
        if shown < count {
            let limit = self.limit;
            Some(format!(
                "The result is cut at {limit} bytes: {shown} of {count} records are shown. Ask for less."
            ))
        } else {
            (count == 0 && self.tool.effect != Effect::Write)
                .then(|| "Nothing was found.".to_owned())
        }
    }

    fn own_id(&self, record: &Value) -> Option<String> {
        self.tool.source.id.as_ref()?.render(&[("record", record), ("args", self.arguments)])
    }

    fn keep_record(&self, memory: &mut Memory, id: &str, record: Value) {
        *memory.counts.entry(self.tool.name.clone()).or_default() += 1;
        let source = self.source_of(memory, id, record);
        memory.keep(self.contract, id, source);
    }

    fn source_of(&self, memory: &Memory, id: &str, record: Value) -> Source {
        let spec = &self.tool.source;
        let roots = [("record", &record), ("args", self.arguments)];
        let first =
            |path: &Option<crate::Path>| path.as_ref().and_then(|path| path.first_in(&roots));
        let about = spec.about.iter().map(|(key, path)| {
            let value = if path.is_plural() {
                path.find_in(&roots).into_iter().cloned().collect()
            } else {
                path.first_in(&roots).cloned().unwrap_or_default()
            };
            (key.clone(), value)
        });
        let call = Sent { tool: self.tool.name.clone(), arguments: self.arguments.clone() };
        let given = self.arguments.as_object().into_iter().flatten();
        let given = given.filter(|(name, _)| !self.tool.bind.contains_key(*name));
        let last_read = match self.tool.effect {
            Effect::Read => Some(call.clone()),
            _ => memory.trusted(id).and_then(|earlier| earlier.last_read.clone()),
        };
        Source {
            call,
            document: None,
            trust: self.trust,
            about: about.collect(),
            in_force: !first(&spec.current).is_some_and(is_false),
            altered: false,
            updated: first(&spec.updated).map(plain),
            owner: first(&spec.owner).map(plain),
            turn: memory.turn(),
            read_at: self.now,
            last_read,
            echoes: memory.echoes(id, given.flat_map(|(_, value)| leaves(value))),
            record,
        }
    }

    fn passage_in(&self, record: &Value) -> Option<(&'a str, &'a Document, Passage)> {
        let Yields::Passages(collection) = &self.tool.yields else { return None };
        let document =
            self.contract.catalogs.get(collection)?.get(record.get("source")?.as_str()?)?;
        Some((collection, document, Passage::deserialize(record).ok()?))
    }

    fn keep_passage(
        &self,
        memory: &mut Memory,
        collection: &str,
        document: &Document,
        passage: Passage,
    ) {
        let earlier =
            memory.sources.get_mut(&document.id).and_then(|source| source.document.take());
        let mut excerpts = earlier
            .filter(|earlier| earlier.collection == collection && earlier.digest == document.digest)
            .unwrap_or_else(|| Excerpts {
                collection: collection.to_owned(),
                digest: document.digest.clone(),
                passages: Vec::new(),
            });
        if !excerpts.passages.contains(&passage) {
            excerpts.passages.push(passage);
        }
        let record =
            json!({ "title": document.title, "about": document.about, "facts": document.facts });
        let source = Source {
            document: Some(excerpts),
            // A document says the same whatever it was searched for.
            echoes: Vec::new(),
            about: document.about.clone(),
            updated: document.updated.clone(),
            owner: document.owner.clone(),
            ..self.source_of(memory, &document.id, record)
        };
        memory.keep(self.contract, &document.id, source);
    }

    fn passage_entry(&self, collection: &str, document: &Document, passage: &Passage) -> String {
        let now = self.now.to_zoned_datetime(self.contract.timezone.clone());
        let catalog = self.contract.catalogs.get(collection);
        let lapse = catalog
            .and_then(|catalog| catalog.lapse(document, &now, self.contract.evidence.max_age));
        let entry = [
            ("source", json!(document.id)),
            ("title", json!(document.title)),
            ("heading", json!(passage.heading)),
            ("about", json!(document.about)),
            ("facts", json!(document.facts)),
            (
                "warning",
                json!(lapse.map(|lapse| format!("This document {lapse}. Do not cite it."))),
            ),
            ("text", json!(passage.text)),
        ];
        let given = entry.into_iter().filter(|(_, value)| !is_nothing(value));
        Value::Object(given.map(|(name, value)| (name.to_owned(), value)).collect()).to_string()
    }
}

fn check_size(bytes: usize, room: usize) -> Checked<Unmet> {
    require(bytes <= room)
}

fn records_of(result: Value) -> Vec<Value> {
    match result {
        Value::Array(records) => records,
        nothing if is_nothing(&nothing) => Vec::new(),
        record => vec![record],
    }
}

fn is_nothing(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty)
}

/// SQLite has no booleans, and some services spell theirs as text.
fn is_false(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => {
            ["false", "0", "no"].iter().any(|word| text.trim().eq_ignore_ascii_case(word))
        }
        _ => false,
    }
}
