//! Reads what Python's `str()` writes, which is how several frameworks record a tool's result.
//!
//! A dict, a dataclass and a pydantic model become objects. Dates, decimals, UUIDs and enums become
//! what they stand for. Any other object stays as the text that Python gave it.

use serde_json::{Map, Value};

/// As deep as JSON is read.
const MAX_DEPTH: usize = 127;

/// The value that a whole text spells, unless it is ordinary text.
pub(super) fn read(text: &str) -> Option<Value> {
    let mut parser = Parser { rest: text.trim(), depth: 0 };
    let is_constant = matches!(parser.rest, "None" | "True" | "False");
    let mut fields = Map::new();
    // A pydantic model is written as its bare fields: `id='7' total=12.5`.
    while let Some(name) = parser.keyword() {
        fields.insert(name.to_owned(), parser.value()?);
    }
    let value = if fields.is_empty() { parser.value()? } else { fields.into() };
    let is_data = is_constant || value.is_object() || value.is_array();
    (is_data && parser.rest.is_empty()).then_some(value)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

/// What stands between two brackets: the values that have no name, and those that have one.
type Items = (Vec<Value>, Map<String, Value>);

impl<'a> Parser<'a> {
    fn eat(&mut self, mark: char) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(mark)?;
        Some(())
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !(c.is_alphanumeric() || "_.+-".contains(c)));
        let word;
        (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        word
    }

    /// Takes `name=`, if that comes next.
    fn keyword(&mut self) -> Option<&'a str> {
        let (before, name) = (self.rest, self.word());
        let after = self.rest.strip_prefix('=').filter(|_| !name.is_empty());
        self.rest = after.unwrap_or(before);
        after.map(|_| name)
    }

    fn value(&mut self) -> Option<Value> {
        let start = self.rest.trim_start();
        let word = self.word();
        let next = self.rest.chars().next();
        if word.is_empty() || matches!((word, next), (_, Some('(')) | ("b", Some('\'' | '"'))) {
            self.rest = self.rest.get(1..)?;
        }
        match (word, next) {
            ("" | "b", Some(quote @ ('\'' | '"'))) => self.string(quote).map(Value::String),
            ("", Some('[')) => self.items(']').and_then(collection),
            ("", Some('(')) => self.items(')').and_then(collection),
            ("", Some('{')) if self.eat('}').is_some() => Some(Map::new().into()),
            ("", Some('{')) => self.items('}').and_then(collection),
            ("", Some('<')) => self.angled(start),
            ("", _) => None,
            (class, Some('(')) => {
                let items = self.items(')')?;
                Some(instance(class, items).unwrap_or_else(|| self.since(start)))
            }
            ("None", _) => Some(Value::Null),
            ("True" | "False", _) => Some((word == "True").into()),
            ("nan" | "inf" | "-inf" | "UTC" | "datetime.timezone.utc", _) => Some(word.into()),
            _ => number(word),
        }
    }

    /// The text that has been read since `start`, shortened so that nesting cannot multiply it.
    fn since(&self, start: &str) -> Value {
        let length = start.len() - self.rest.len();
        start[..start.floor_char_boundary(length.min(200))].into()
    }

    fn items(&mut self, close: char) -> Option<Items> {
        self.depth += 1;
        let (mut bare, mut named) = Items::default();
        while self.eat(close).is_none() {
            if self.depth > MAX_DEPTH {
                return None;
            }
            let (name, value) = (self.keyword(), self.value()?);
            if let Some(name) = name {
                named.insert(name.to_owned(), value);
            } else if close == '}' && self.eat(':').is_some() {
                // A key that is a tuple is refused, since its text would be escaped at each level.
                let key = (!value.is_array() && !value.is_object()).then_some(value)?;
                named.insert(super::id_text(&key), self.value()?);
            } else {
                bare.push(value);
            }
            if self.eat(',').is_none() {
                self.eat(close)?;
                break;
            }
        }
        self.depth -= 1;
        Some((bare, named))
    }

    /// An enum's member is `<Status.OPEN: 'open'>`, and another object is `<Thing at 0x1>`.
    fn angled(&mut self, start: &str) -> Option<Value> {
        self.word();
        if self.depth < MAX_DEPTH && self.eat(':').is_some() {
            return self.items('>')?.0.pop();
        }
        self.rest = self.rest.split_once('>')?.1;
        Some(self.since(start))
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        loop {
            text.push(match letters.next()? {
                letter if letter == quote => break,
                '\\' => match letters.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => coded(&mut letters, 2)?,
                    'u' => coded(&mut letters, 4)?,
                    'U' => coded(&mut letters, 8)?,
                    letter => letter,
                },
                letter => letter,
            });
        }
        self.rest = letters.as_str();
        Some(text)
    }
}

/// The character whose code is the next few hex digits.
fn coded(letters: &mut std::str::Chars<'_>, digits: usize) -> Option<char> {
    let code = u32::from_str_radix(&letters.take(digits).collect::<String>(), 16).ok()?;
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn number(text: &str) -> Option<Value> {
    remitrun_base::number::parse(text).map(Value::Number)
}

fn collection((bare, named): Items) -> Option<Value> {
    if named.is_empty() { Some(bare.into()) } else { bare.is_empty().then(|| named.into()) }
}

/// What `class(items)` stands for, if that is known.
fn instance(class: &str, (mut bare, named): Items) -> Option<Value> {
    let at = |place: usize| bare.get(place).and_then(Value::as_u64).unwrap_or_default();
    let date = || format!("{:04}-{:02}-{:02}", at(0), at(1), at(2));
    let time = |from: usize| format!("{:02}:{:02}:{:02}", at(from), at(from + 1), at(from + 2));
    Some(match class.rsplit('.').next()? {
        "Decimal" => number(bare.first()?.as_str()?)?,
        "date" => date().into(),
        "time" => time(0).into(),
        "datetime" => match named.get("tzinfo").map(super::id_text).as_deref() {
            None => format!("{}T{}", date(), time(3)).into(),
            Some("datetime.timezone.utc" | "TzInfo(UTC)" | "TzInfo(0)") => {
                format!("{}T{}Z", date(), time(3)).into()
            }
            // Leaving another zone out would state a different moment.
            Some(_) => return None,
        },
        "UUID" | "OrderedDict" | "defaultdict" | "Counter" | "frozenset" => bare.pop()?,
        _ if bare.is_empty() && !named.is_empty() => named.into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn python_values_are_read_as_json() {
        for (text, wanted) in [
            ("None", json!(null)),
            (r#"{1: (2,), 'a': {3}, "it's": {}}"#, json!({ "1": [2], "a": [3], "it's": {} })),
            (
                r"['\'\\\n\xe9\u200b\ud83d', b'x', nan]",
                json!(["'\\\né\u{200b}\u{fffd}", "x", "nan"]),
            ),
            (
                "id='7' lines=[Line(n=-1)] ok=False",
                json!({ "id": "7", "lines": [{ "n": -1 }], "ok": false }),
            ),
            ("[<State.OPEN: 'open'>, <a.B object at 0x1>]", json!(["open", "<a.B object at 0x1>"])),
            ("[Decimal('12.5'), UUID('a-b'), range(0, 2)]", json!([12.5, "a-b", "range(0, 2)"])),
            (
                "[datetime.date(2026, 1, 2), datetime.datetime(2026, 1, 2, 3, 4, tzinfo=datetime.timezone.utc)]",
                json!(["2026-01-02", "2026-01-02T03:04:00Z"]),
            ),
        ] {
            assert_eq!(read(text), Some(wanted), "{text}");
        }
        assert_eq!(read("(89470000123456789017,)").unwrap().to_string(), "[89470000123456789017]");
    }

    #[test]
    fn other_text_is_left_alone() {
        let deep = ["[", "<a: ", "A(b="].map(|open| open.repeat(100_000));
        let texts = [
            "",
            "é",
            "Done",
            "'a'",
            "status=ok",
            "{'a': 1} and more",
            "{'a': 1",
            "<b>x</b>",
            "[done]",
        ];
        for text in texts.into_iter().chain(deep.iter().map(String::as_str)) {
            assert_eq!(read(text), None, "{text:.20}");
        }
    }
}
