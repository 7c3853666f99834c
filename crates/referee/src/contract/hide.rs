//! `source.hide`: what a back end says, and neither the model nor the store may see.

use serde_json::Value;

use super::Tool;
use crate::Fate;

/// What stands in place of the rest of a text that has been cut.
const CUT: &str = "[hidden]";

impl Tool {
    /// Removes the paths of `source.hide` from one of this tool's results, and says if it had any.
    ///
    /// The result may also be text, such as a message's content. JSON in it loses those
    /// paths. Any other text is cut where it names a hidden member.
    pub fn hide(&self, result: &mut Value) -> bool {
        self.hidden_paths().fold(false, |any, path| remove_from_records(result, path) | any)
    }

    /// The words of a failure, cut where they name a hidden member. They need not have a record's shape.
    pub fn hide_in_error(&self, why: String) -> String {
        self.hidden_paths().fold(why, |why, path| cut(&why, path).unwrap_or(why))
    }

    fn hidden_paths(&self) -> impl Iterator<Item = &[String]> {
        self.source.hide.iter().filter_map(|path| path.segments().get(1..))
    }

    /// What came of a call, without what is hidden.
    pub(crate) fn hidden(&self, fate: Fate) -> Fate {
        match fate {
            Fate::Done(mut result) => {
                self.hide(&mut result);
                Fate::Done(result)
            }
            Fate::Failed(why) => Fate::Failed(self.hide_in_error(why)),
            Fate::Unknown(why) => Fate::Unknown(self.hide_in_error(why)),
        }
    }
}

/// A list at the top is a list of records, so no `*` or index of the path is spent on it.
fn remove_from_records(result: &mut Value, path: &[String]) -> bool {
    match result {
        Value::Array(records) => any(records, |record| remove(record, path)),
        Value::String(text) => in_text(text, path, remove_from_records),
        record => remove(record, path),
    }
}

fn remove(value: &mut Value, path: &[String]) -> bool {
    let Some((first, rest)) = path.split_first() else {
        return !std::mem::take(value).is_null();
    };
    match value {
        Value::String(text) => in_text(text, path, remove),
        Value::Object(members) if first == "*" && rest.is_empty() => {
            !std::mem::take(members).is_empty()
        }
        Value::Object(members) if first == "*" => any(members.values_mut(), |it| remove(it, rest)),
        Value::Object(members) if rest.is_empty() => members.shift_remove(first).is_some(),
        Value::Object(members) => members.get_mut(first).is_some_and(|it| remove(it, rest)),
        Value::Array(items) if first == "*" && rest.is_empty() => !std::mem::take(items).is_empty(),
        Value::Array(items) if first == "*" => any(items, |it| remove(it, rest)),
        Value::Array(items) => match first.parse::<usize>() {
            // It becomes null, so that the others keep their places.
            Ok(index) => items.get_mut(index).is_some_and(|it| remove(it, rest)),
            // A `*` that the author forgot must not let the value through.
            Err(_) => any(items, |it| remove(it, path)),
        },
        _ => false,
    }
}

/// Unlike [`Iterator::any`], it goes through them all.
fn any<'a>(
    values: impl IntoIterator<Item = &'a mut Value>,
    change: impl Fn(&mut Value) -> bool,
) -> bool {
    values.into_iter().fold(false, |any, value| change(value) | any)
}

/// A column, an MCP server and a message may each hold JSON as text.
fn in_text(text: &mut String, path: &[String], remove: fn(&mut Value, &[String]) -> bool) -> bool {
    let changed = match remitrun_base::json::from_slice::<Value>(text.as_bytes()) {
        Ok(mut json) => remove(&mut json, path).then(|| json.to_string()),
        Err(_) => cut(text, path),
    };
    changed.map(|changed| *text = changed).is_some()
}

/// The text up to where it first gives the path's last name a value, as `"iban":`, `iban=` or `<iban>` do.
fn cut(text: &str, path: &[String]) -> Option<String> {
    let name = path.iter().rfind(|name| *name != "*" && name.parse::<usize>().is_err())?;
    let (lower, name) = (text.to_ascii_lowercase(), name.to_ascii_lowercase());
    let (start, _) = lower.match_indices(&name).find(|(start, _)| {
        let after = lower[start + name.len()..].trim_start_matches(['"', '\'', '\\', ' ', ')']);
        after.starts_with([':', '=', '>']) && !lower[..*start].ends_with(char::is_alphanumeric)
    })?;
    Some(format!("{}{CUT}", &text[..start]))
}
