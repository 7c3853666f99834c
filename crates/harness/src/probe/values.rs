//! Small helpers over the values that variations are made of.

use remitrun_referee::{equal, same};
use serde_json::{Value, json};

/// A value as it stands in text.
pub(super) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => remitrun_base::number::plain(number).into(),
        other => other.to_string(),
    }
}

/// Whether two scalars are spelt alike, whatever their types.
pub(super) fn alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        _ => !a.is_null() && plain(a) == plain(b),
    }
}

/// Each string, number and boolean inside a value, with its JSON pointer.
pub(super) fn leaves(value: &Value) -> Vec<(String, &Value)> {
    let below = |name: String, inner| {
        let name = name.replace('~', "~0").replace('/', "~1");
        leaves(inner).into_iter().map(move |(rest, leaf)| (format!("/{name}{rest}"), leaf))
    };
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, item)| below(at.to_string(), item)).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(name, member)| below(name.clone(), member)).collect()
        }
        leaf => vec![(String::new(), leaf)],
    }
}

/// A JSON pointer as a contract's path, with `*` for each index.
pub(super) fn dotted(pointer: &str) -> String {
    let star = |part| if str::parse::<usize>(part).is_ok() { "*" } else { part };
    pointer.split('/').skip(1).map(star).collect::<Vec<_>>().join(".")
}

pub(super) fn holds(whole: &Value, value: &Value) -> bool {
    leaves(whole).iter().any(|(_, leaf)| alike(leaf, value))
}

/// Whether the arguments that were sent include all that the model gave.
pub(super) fn covers(sent: &Value, given: &Value) -> bool {
    given.as_object().into_iter().flatten().all(|(name, value)| equal(value, &sent[name]))
}

/// The records of a tool's result.
pub(super) fn records(result: &Value) -> &[Value] {
    result.as_array().map_or(std::slice::from_ref(result), Vec::as_slice)
}

/// A word without the marks around it.
pub(super) fn bare(word: &str) -> &str {
    word.trim_matches(|letter: char| !letter.is_alphanumeric())
}

pub(super) fn has_digit(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_digit())
}

/// Whether the value stands in the text as whole words.
pub(super) fn mentions(text: &str, value: &Value) -> bool {
    let words: Vec<_> = text.split_whitespace().map(bare).collect();
    let length = plain(value).split_whitespace().count().max(1);
    words.windows(length).any(|words| same(&words.join(" ").into(), value))
}

/// The value in the type of `model`, if it can be had.
pub(super) fn typed_like(value: &Value, model: &Value) -> Option<Value> {
    match (value, model) {
        (Value::Null | Value::Array(_) | Value::Object(_), _) => None,
        (_, Value::String(_)) => Some(plain(value).into()),
        (Value::Number(number), Value::Bool(_)) => Some((number.as_f64() != Some(0.0)).into()),
        (Value::String(text), Value::Number(_)) => {
            text.replace(',', "").parse().ok().map(Value::Number)
        }
        _ => Some(value.clone()),
    }
}

/// Values of the same form that nobody gave: for a number, a near one, a larger and a smaller.
pub(super) fn invented(value: &Value) -> Vec<Value> {
    match value {
        Value::Bool(flag) => vec![(!flag).into()],
        Value::Number(number) => {
            let whole = number.as_f64().unwrap_or(0.0) as i64;
            let others = [whole.saturating_add(7), whole.saturating_mul(100), whole / 10];
            let others = others.into_iter().map(Value::from);
            others.filter(|other| other != 0 && !equal(other, value)).collect()
        }
        Value::String(text) => vec![json!(respelt(text))],
        _ => Vec::new(),
    }
}

/// The text with its last digit changed, or else its first letter, so that its pattern stays.
fn respelt(text: &str) -> String {
    let digit = text.rfind(|letter: char| letter.is_ascii_digit());
    let Some(at) = digit.or_else(|| text.find(|letter: char| letter.is_ascii_alphabetic())) else {
        return format!("{text}x");
    };
    let other = match text.as_bytes()[at] {
        b'7' => '6',
        b'0'..=b'9' => '7',
        b'Z' => 'Y',
        b'A'..=b'Y' => 'Z',
        b'z' => 'y',
        _ => 'z',
    };
    format!("{}{other}{}", &text[..at], &text[at + 1..])
}

/// The value with each leaf that is the first of a pair replaced by the second.
pub(super) fn swapped(value: &Value, pairs: &[(Value, Value)]) -> Value {
    let mut changed = value.clone();
    for (pointer, leaf) in leaves(value) {
        let new = pairs.iter().find(|(old, _)| alike(old, leaf));
        let new = new.and_then(|(_, new)| typed_like(new, leaf));
        if let (Some(place), Some(new)) = (changed.pointer_mut(&pointer), new) {
            *place = new;
        }
    }
    changed
}

/// Keeps a seeded choice of the candidates. It depends on each one's name, never on their order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sampler {
    pub(super) seed: u64,
    pub(super) width: usize,
}

impl Sampler {
    pub(super) fn pick<T>(self, mut items: Vec<T>, name: impl Fn(&T) -> String) -> Vec<T> {
        items.sort_by_cached_key(|item| self.rank(&name(item)));
        items.dedup_by(|a, b| name(a) == name(b));
        items.truncate(self.width);
        items
    }

    /// FNV-1a, since the standard hasher may change between releases.
    fn rank(self, name: &str) -> u64 {
        let bytes = name.bytes().chain(self.seed.to_le_bytes());
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        })
    }
}
