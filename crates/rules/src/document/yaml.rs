//! YAML 1.2 to JSON, without recursion, noting whatever is not portable.
//!
//! Rulesets cannot use the reader in `remitrun_base::yaml`. Their format gives each anchor, tag,
//! merge key, repeated key and second document a problem of its own and reads on, while that reader
//! resolves the first three without a trace and stops at the others. It also reads `010` and `0x1f`
//! as numbers, where project files keep them as ids.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use serde_json::Value;

use super::{Document, Position, positioned, unreadable};
use crate::decimal::{is_too_precise, number_of};
use crate::json::{self, MAX_NESTING, Object, child};
use crate::problem::{MAX_PROBLEMS, Problem};

/// The most bytes that anchors and aliases may copy, a value counting as [`VALUE_BYTES`].
const MAX_COPIED: usize = 16 << 20;
const VALUE_BYTES: usize = 64;
/// Positions are kept for pointers up to this long, which bounds their memory.
const MAX_POINTER: usize = 400;

pub(super) fn read(text: &str) -> Result<Document, Problem> {
    let mut reader = Reader::default();
    let unmarked = text.strip_prefix('\u{feff}');
    if unmarked.is_some() {
        reader.unportable(
            (1, 1),
            "the file starts with a byte order mark",
            "save it as UTF-8 without one",
        );
    }
    reader.read(unmarked.unwrap_or(text))
}

pub(super) fn read_json(text: &str) -> Result<Document, Problem> {
    Reader { is_json: true, ..Reader::default() }.read(text)
}

#[derive(Default)]
struct Reader {
    document: Document,
    is_json: bool,
    /// The containers that are open, outermost first.
    open: Vec<Open>,
    /// With the weight of each.
    anchors: HashMap<usize, (Value, usize)>,
    /// The weight of all that has been read, and of the part of it that is copies.
    weight: usize,
    copied: usize,
}

struct Open {
    value: Value,
    /// `None` once it is too long to keep.
    pointer: Option<String>,
    /// In a mapping, the key whose value comes next.
    key: Option<String>,
    anchor: usize,
    weight_before: usize,
}

fn position(marker: &Marker) -> Position {
    (marker.line(), marker.col() + 1)
}

impl Reader {
    fn unportable(&mut self, at: Position, message: &str, help: &str) {
        self.note(positioned("YAML_NOT_PORTABLE", at, message).help(help.to_owned()));
    }

    fn note(&mut self, problem: Problem) {
        if self.document.unportable.len() < MAX_PROBLEMS {
            self.document.unportable.push(problem);
        }
    }

    fn read(mut self, text: &str) -> Result<Document, Problem> {
        // The parser holds all that stands in brackets before it gives the first event.
        json::check_value_count(text.as_bytes()).map_err(|why| unreadable((0, 0), why))?;
        let (mut started, mut values) = (false, 0);
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| {
                let cause = error
                    .info()
                    .replace("recursion limit exceeded", "brackets nest more than 255 deep");
                unreadable(position(error.marker()), format!("invalid YAML: {cause}"))
            })?;
            let at = position(&span.start);
            values += usize::from(!matches!(event, Event::SequenceEnd | Event::MappingEnd));
            if values > json::MAX_VALUES {
                return Err(unreadable(at, json::too_many_values()));
            }
            if matches!(event, Event::DocumentStart(_)) && std::mem::replace(&mut started, true) {
                self.unportable(
                    at,
                    "the file holds a second document",
                    "keep one ruleset in a file",
                );
                break;
            }
            self.event(event, at)?;
        }
        Ok(self.document)
    }

    fn event(&mut self, event: Event, at: Position) -> Result<(), Problem> {
        if let Event::Scalar(_, _, anchor, tag)
        | Event::SequenceStart(anchor, tag)
        | Event::MappingStart(anchor, tag) = &event
        {
            self.weight += VALUE_BYTES;
            if *anchor > 0 || tag.is_some() {
                self.unportable(at, "an anchor or a tag is not portable", "write the value out");
            }
        }
        let wants_key =
            self.open.last().is_some_and(|open| open.value.is_object() && open.key.is_none());
        match event {
            Event::Scalar(text, style, anchor, _) => {
                self.weight += text.len();
                let value = if style == ScalarStyle::Plain {
                    self.plain(&text, at)?
                } else {
                    (*text).into()
                };
                if wants_key {
                    self.key(text.into(), at);
                    return Ok(());
                }
                self.place(at);
                self.add(value, anchor, VALUE_BYTES + text.len(), at)
            }
            Event::Alias(_) | Event::SequenceStart(..) | Event::MappingStart(..) if wants_key => {
                Err(unreadable(at, "a key must be a string"))
            }
            Event::Alias(anchor) => self.alias(anchor, at),
            Event::SequenceStart(anchor, _) => self.start(Value::Array(Vec::new()), anchor, at),
            Event::MappingStart(anchor, _) => self.start(Object::new().into(), anchor, at),
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some(open) => {
                    self.add(merged(open.value), open.anchor, self.weight - open.weight_before, at)
                }
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Notes where the next value stands, unless its key already has, and gives its pointer.
    fn place(&mut self, at: Position) -> Option<String> {
        let pointer = match self.open.last() {
            None => String::new(),
            Some(Open { pointer, key: Some(key), .. }) => child(pointer.as_ref()?, key),
            Some(Open { pointer, value, .. }) => child(pointer.as_ref()?, value.as_array()?.len()),
        };
        let pointer = Some(pointer).filter(|pointer| pointer.len() <= MAX_POINTER)?;
        self.document.positions.entry(pointer.clone()).or_insert(at);
        Some(pointer)
    }

    fn key(&mut self, key: String, at: Position) {
        if key == "<<" && !self.is_json {
            self.unportable(at, "a merge key is not portable", "write the members out");
        }
        if self.open.last().is_some_and(|open| open.value.get(&key).is_some()) {
            self.unportable(at, &format!("the key `{key:.80}` is repeated"), "keep one");
        }
        if let Some(open) = self.open.last_mut() {
            open.key = Some(key);
        }
        self.place(at);
    }

    fn start(&mut self, value: Value, anchor: usize, at: Position) -> Result<(), Problem> {
        if self.open.len() == MAX_NESTING {
            return Err(unreadable(at, json::too_deep()));
        }
        let pointer = self.place(at);
        self.open.push(Open {
            value,
            pointer,
            key: None,
            anchor,
            weight_before: self.weight - VALUE_BYTES,
        });
        Ok(())
    }

    fn copy(&mut self, weight: usize, at: Position) -> Result<(), Problem> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            Err(unreadable(at, "anchors and aliases repeat too much"))
        } else {
            Ok(())
        }
    }

    fn alias(&mut self, anchor: usize, at: Position) -> Result<(), Problem> {
        self.unportable(at, "an alias is not portable", "write the value out");
        let anchored = self.anchors.get(&anchor).cloned();
        let (value, weight) =
            anchored.ok_or_else(|| unreadable(at, "an alias stands inside its own anchor"))?;
        if json::deeper_than(&value, MAX_NESTING - self.open.len()) {
            return Err(unreadable(at, json::too_deep()));
        }
        self.weight += weight;
        self.copy(weight, at)?;
        self.add(value, 0, weight, at)
    }

    fn add(
        &mut self,
        value: Value,
        anchor: usize,
        weight: usize,
        at: Position,
    ) -> Result<(), Problem> {
        if anchor > 0 {
            self.copy(weight, at)?;
            self.anchors.insert(anchor, (value.clone(), weight));
        }
        match self.open.last_mut() {
            None => self.document.value = value,
            Some(Open { value: Value::Array(items), .. }) => items.push(value),
            Some(open) => open.value[open.key.take().unwrap_or_default()] = value,
        }
        Ok(())
    }

    fn plain(&mut self, text: &str, at: Position) -> Result<Value, Problem> {
        if !self.is_json && is_ambiguous(text) {
            let message = format!("YAML 1.1 and 1.2 read `{text:.40}` differently");
            self.unportable(at, &message, "quote a string; write a number in plain digits");
        }
        let radix = |prefix, radix| {
            Some(u128::from_str_radix(text.strip_prefix(prefix)?, radix).ok()? as f64)
        };
        let decimal =
            || text.parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
        let number = match text {
            "" | "~" | "null" | "Null" | "NULL" => return Ok(Value::Null),
            "true" | "True" | "TRUE" => return Ok(true.into()),
            "false" | "False" | "FALSE" => return Ok(false.into()),
            ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
            _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => {
                Some(f64::INFINITY)
            }
            _ => radix("0x", 16).or_else(|| radix("0o", 8)).or_else(decimal),
        };
        let Some(number) = number else { return Ok(text.into()) };
        if is_too_precise(text) {
            let message = format!("`{text:.40}` has over 15 significant digits");
            let help = "round it, or quote it if it is an id".to_owned();
            self.note(positioned("NUMBER_NOT_PORTABLE", at, message).help(help));
        }
        number_of(number)
            .map(Value::Number)
            .ok_or_else(|| unreadable(at, format!("`{text:.40}` is not a finite number")))
    }
}

/// A mapping with its merge key applied. Rulesets may not have one, but API documents often do.
fn merged(mut value: Value) -> Value {
    if let Value::Object(members) = &mut value
        && members.get("<<").is_some_and(|it| it.is_object() || it.is_array())
        && let Some(bases) = members.shift_remove("<<")
    {
        let bases = if let Value::Array(bases) = bases { bases } else { vec![bases] };
        for (key, inherited) in bases.iter().filter_map(Value::as_object).flatten() {
            members.entry(key).or_insert_with(|| inherited.clone());
        }
    }
    value
}

/// Whether YAML 1.1 and 1.2 disagree on a plain scalar.
fn is_ambiguous(text: &str) -> bool {
    const WORDS: [&str; 13] =
        ["yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF", "="];
    static NUMERIC: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let forms = [
            r"[-+]?0[0-9_]+|0o[0-7]+|[-+]?0b[01_]+",
            r"[-+]0x[0-9a-fA-F_]+|0x[0-9a-fA-F_]*_[0-9a-fA-F_]*",
            r"[-+]?[0-9][0-9]*_[0-9_]*(\.[0-9_]*)?|[-+]?[0-9]+\.[0-9]*_[0-9_]*",
            r"[-+]?[1-9][0-9_]*(:[0-5]?[0-9])+|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*",
            // In 1.1 an exponent needs both a point and a sign.
            r"[-+]?[0-9]+[eE][-+]?[0-9]+|[-+]?([0-9]+\.[0-9]*|\.[0-9]+)[eE][0-9]+|[-+]\.[0-9]+([eE][-+][0-9]+)?",
            r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt]| +)[0-9]{1,2}:[0-9]{2}:[0-9]{2}.*",
        ];
        Regex::new(&format!("^({})$", forms.join("|"))).ok()
    });
    let plainly_a_number = text.parse::<f64>().is_ok_and(|number| number.to_string() == text);
    let numeric =
        text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) && !plainly_a_number;
    WORDS.contains(&text) || (numeric && NUMERIC.as_ref().is_none_or(|forms| forms.is_match(text)))
}
