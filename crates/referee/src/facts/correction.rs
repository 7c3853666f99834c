//! Tells a call that corrects a slip from one that asks for something else.

use serde_json::Value;

use crate::Tool;
use crate::json::{alternatives, leaves, plain};
use crate::text::same;

/// Whether `good` is what the model meant by `bad`, whose arguments broke the tool's schema.
///
/// Only the arguments that were at fault may differ. Even then, one number may not give way to
/// another: a refund of 1 does not correct a refund of "500". Nor may a list lose elements.
pub(super) fn corrects(tool: &Tool, bad: &Value, good: &Value) -> bool {
    let mut given = good.as_object().cloned().unwrap_or_default();
    given.retain(|name, _| !tool.bind.contains_key(name));
    let is_at_fault = |(name, value): (&String, &Value)| {
        let mut with_it = Value::Object(given.clone());
        with_it[name] = value.clone();
        tool.parameters.check(&with_it).is_err()
    };
    let old: Vec<_> = match bad {
        Value::Object(_) => changed(bad, good).flat_map(|(_, value)| leaves(value)).collect(),
        unreadable => leaves(unreadable).collect(),
    };
    let new: Vec<_> = changed(good, bad).flat_map(|(_, value)| leaves(value)).collect();
    let lacks = |others: &[&Value], value: &Value| !others.iter().any(|other| same(other, value));
    let has_digit = |value: &Value| plain(value).contains(|c: char| c.is_ascii_digit());
    let is_number = |value: &Value| has_digit(value) && plain(value).parse::<f64>().is_ok();
    let swaps_number = old.iter().any(|value| has_digit(value) && lacks(&new, value))
        && new.iter().any(|value| is_number(value) && lacks(&old, value));
    // Digits may move, as they do in another form of a date, but "$500" is not "$1".
    let digits = |values: &[&Value]| {
        let mut digits: Vec<_> = values
            .iter()
            .flat_map(|it| plain(it).into_bytes())
            .filter(|it| (b'1'..=b'9').contains(it))
            .collect();
        digits.sort_unstable();
        digits
    };
    let swaps_digits = old.iter().any(|it| has_digit(it) && lacks(&new, it))
        && new.iter().any(|it| has_digit(it) && lacks(&old, it))
        && digits(&old) != digits(&new);
    let is_shorter = |(name, list): (&String, &Value)| {
        let count = alternatives(&good[name]).len();
        list.as_array().is_some_and(|list| count < list.len())
    };
    changed(bad, good).all(is_at_fault)
        && !swaps_number
        && !swaps_digits
        && !changed(bad, good).any(is_shorter)
}

/// The members of `ours` to which `theirs` gives another value, or none.
fn changed<'v>(
    ours: &'v Value,
    theirs: &'v Value,
) -> impl Iterator<Item = (&'v String, &'v Value)> {
    let members = ours.as_object().into_iter().flatten();
    members.filter(|(name, value)| !value.is_null() && !same(value, &theirs[name]))
}
