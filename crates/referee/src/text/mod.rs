//! Compares values by meaning: case, spacing and the spelling of a number, date or time do not matter.
//!
//! A text is folded (`fold`) and cut into lexemes (`lexeme`), so that a number, a date or a code is
//! one unit however it is written. Values are then compared here, or looked for (`search`, `quote`,
//! `figures`). What could be read in two ways matches only its own spelling.

mod amount;
mod calendar;
mod figures;
mod fold;
mod foreign;
mod index;
mod lexeme;
mod number;
mod quote;
mod scan;
mod search;
mod spacing;
mod spelled;
#[cfg(test)]
mod tests;
mod tokens;

use jiff::Timestamp;
use serde_json::Value;

pub(crate) use self::calendar::{first_instant, last_instant};
pub(crate) use self::figures::{Figures, holds_no_money};
pub(crate) use self::index::Index;
use self::lexeme::{Kind, Lexeme};
pub(crate) use self::search::Text;
use self::search::scalar_text;
pub(crate) use self::tokens::{Amount, ONE, Token, TokenKind, amount_of, words_in};

/// Whether two values mean the same. Lists compare in order and objects by key.
///
/// Case, spacing and the spelling of a number, date or time do not matter: `"$1,200.00"` is `1200`,
/// and `"9 pm"` is `"21:00"`. A currency, a year or a time zone counts only if both sides give one.
pub fn same(a: &Value, b: &Value) -> bool {
    all_scalars(a, b, |a, b| compare(a, b, |a, b| same_lexemes(a, a.core(), b)))
}

/// A key that values which are the `same` share, if both have one. Others may share it too.
pub(crate) fn gist(value: &Value) -> Option<String> {
    let text = Text::of_value(value);
    let mut gist = String::new();
    for lexeme in text.core() {
        match &lexeme.kind {
            Kind::Word => gist.push_str(text.spelling(lexeme)),
            Kind::Number(number, _) => gist.push_str(&format!("{number:?}")),
            Kind::Mark(_) | Kind::Ordinal(_) => {}
            // Two spellings of an instant may have nothing in common.
            Kind::Day(_) | Kind::Clock(..) => return None,
        }
    }
    (!gist.is_empty() && !text.folded.text.contains(':')).then_some(gist)
}

/// Whether `held` supports `claimed`: they are the same, or `held` is an instant and `claimed` its
/// day, or they are one code in other groups, or `held` is the 0 or 1 of a database's boolean.
pub(crate) fn states(held: &Value, claimed: &Value) -> bool {
    all_scalars(held, claimed, |held, claimed| match (held, claimed) {
        (Value::Number(number), Value::Bool(flag)) => number.as_u64() == Some(u64::from(*flag)),
        _ => compare(held, claimed, |held, claimed| {
            same_lexemes(held, held.core(), claimed)
                || held.as_code().is_some_and(|code| claimed.as_code() == Some(code))
                || matches!(held.core(), [day @ Lexeme { kind: Kind::Day(_), .. }, Lexeme { kind: Kind::Clock(..), .. }]
                    if same_lexemes(held, std::slice::from_ref(day), claimed))
        }),
    })
}

/// Whether two values have one structure, and `test` holds for each pair of leaves.
fn all_scalars(a: &Value, b: &Value, test: impl Fn(&Value, &Value) -> bool) -> bool {
    let (mut next, mut pending) = (Some((a, b)), Vec::new());
    while let Some(pair) = next {
        match pair {
            (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
                pending.extend(a.iter().zip(b))
            }
            (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
                for (key, a) in a {
                    let Some(b) = b.get(key) else { return false };
                    pending.push((a, b));
                }
            }
            (Value::Array(_) | Value::Object(_), _) => return false,
            (a, b) if a == b || test(a, b) => {}
            _ => return false,
        }
        next = pending.pop();
    }
    true
}

/// Compares two unequal scalars, by `test` where nothing quicker settles it.
fn compare(a: &Value, b: &Value, test: impl Fn(&Text, &Text) -> bool) -> bool {
    if matches!((a, b), (Value::Number(a), Value::Number(b)) if !a.is_f64() && !b.is_f64()) {
        return false;
    }
    let (Some(a), Some(b)) = (scalar_text(a), scalar_text(b)) else { return false };
    let instant = |text: &str| text.contains(':').then(|| text.parse::<Timestamp>().ok())?;
    a.eq_ignore_ascii_case(&b)
        || instant(&a).is_some_and(|a| instant(&b) == Some(a))
        || test(&Text::new(&a), &Text::new(&b))
}

fn same_lexemes(text: &Text, lexemes: &[Lexeme], other: &Text) -> bool {
    lexemes.len() == other.core().len()
        && lexemes.iter().zip(other.core()).all(|(a, b)| text.equal(a, other, b))
}
