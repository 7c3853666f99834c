//! Reads the small YAML mappings that describe documents.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 16;
/// Counts what aliases expand to, as well.
const MAX_BYTES: usize = 256 << 10;

/// A line, from 1, and what is wrong on it.
pub(super) type Fault = (usize, String);

/// One key of the top mapping.
pub(super) struct Member {
    pub(super) line: usize,
    pub(super) key: String,
    pub(super) value: Value,
}

pub(super) fn members(text: &str) -> Result<Vec<Member>, Fault> {
    let mut reader =
        Reader { parser: Parser::new_from_str(text), anchors: HashMap::new(), line: 1, spent: 0 };
    reader.spend(text.len())?;
    let mut members = None;
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(members.unwrap_or_default()),
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::MappingStart(..) if members.is_none() => members = Some(reader.mapping(0)?),
            Event::Scalar(text, ScalarStyle::Plain, ..) if plain(&text).is_null() => {}
            _ => {
                return Err((
                    reader.line,
                    "metadata must be one mapping, of lines such as `owner: legal`".into(),
                ));
            }
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    line: usize,
    spent: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Fault> {
        let next = self
            .parser
            .next()
            .ok_or_else(|| (self.line, "the metadata ends too soon".to_owned()))?;
        let (event, span) = next.map_err(|error| {
            (error.marker().line(), format!("the metadata is not YAML: {}", error.info()))
        })?;
        self.line = span.start.line();
        Ok(event)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.spent += bytes;
        if self.spent > MAX_BYTES {
            return Err((
                self.line,
                format!("the metadata is larger than {} KiB", MAX_BYTES >> 10),
            ));
        }
        Ok(())
    }

    fn mapping(&mut self, depth: usize) -> Result<Vec<Member>, Fault> {
        let (mut members, mut keys) = (Vec::new(), HashSet::new());
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(members),
                Event::Scalar(key, ..) => key.into_owned(),
                _ => return Err((self.line, "a key must be text".into())),
            };
            let line = self.line;
            if !keys.insert(key.clone()) {
                return Err((line, format!("the key `{key}` is given twice")));
            }
            let event = self.next()?;
            members.push(Member { line, key, value: self.value(event, depth + 1)? });
        }
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Fault> {
        if depth > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let (value, anchor) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain(&text), anchor),
            Event::Scalar(text, _, anchor, _) => (Value::String(text.into_owned()), anchor),
            Event::MappingStart(anchor, _) => {
                let members =
                    self.mapping(depth)?.into_iter().map(|member| (member.key, member.value));
                (Value::Object(members.collect::<Map<_, _>>()), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(depth)?, anchor),
            Event::Alias(anchor) => return self.alias(anchor, depth),
            _ => return Err((self.line, "a value is missing".into())),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::Array(items)),
                event => items.push(self.value(event, depth + 1)?),
            }
        }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, Fault> {
        let value = self
            .anchors
            .get(&anchor)
            .cloned()
            .ok_or_else(|| (self.line, "an alias refers to itself".to_owned()))?;
        self.spend(value.to_string().len())?;
        if depth + height(&value) > MAX_DEPTH { Err(self.too_deep()) } else { Ok(value) }
    }

    fn too_deep(&self) -> Fault {
        (self.line, format!("the metadata is nested more than {MAX_DEPTH} deep"))
    }
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}

/// A number that would not be written back the same, such as `007` or `1.10`, stays text.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => match text.parse::<serde_json::Number>() {
            Ok(number) if number.to_string() == text => Value::Number(number),
            _ => Value::String(text.to_owned()),
        },
    }
}
