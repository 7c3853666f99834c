//! `${VAR}` and `${VAR:-default}` in the values of `remit.yaml`.

use crate::files::{Node, Reader};

/// Fills in the variables of every value but SQL, where a value must be a parameter.
pub(super) fn fill(
    reader: &mut Reader,
    file: &Node,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Node {
    file.filled(&mut Vec::new(), &mut |keys, node| {
        let text = node.as_text().filter(|text| {
            text.contains("${") && !matches!(keys, ["tools", _, "sql", "statement"])
        })?;
        let (filled, unset) = substitute(text, variable);
        for name in unset {
            let problem = node.problem(format!("the variable `{name}` is not set"));
            reader.report(
                problem.help(format!("set it, or give a default as in `${{{name}:-value}}`")),
            );
        }
        Some(filled)
    })
}

/// The text filled in, and the variables that have no value. A value is never searched for more variables.
fn substitute<'a>(
    text: &'a str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> (String, Vec<&'a str>) {
    let (mut filled, mut unset) = (String::new(), Vec::new());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        filled.push_str(before);
        match reference(after) {
            // In `${args.total}` the sign is a price's and the braces are a template's.
            None => {
                filled.push_str("${");
                rest = after;
            }
            Some(_) if before.ends_with('$') => {
                filled.push('{');
                rest = after;
            }
            Some((name, default, after)) => {
                let value = variable(name).filter(|value| !value.is_empty() || default.is_none());
                match value.as_deref().or(default) {
                    Some(value) => filled.push_str(value),
                    None => unset.push(name),
                }
                rest = after;
            }
        }
    }
    (filled + rest, unset)
}

/// The variables that a text refers to.
pub(super) fn names(text: &str) -> impl Iterator<Item = String> {
    text.split("${").skip(1).filter_map(reference).map(|(name, ..)| name.to_owned())
}

/// Splits what follows `${` into the name, the default and the rest.
fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (name, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    let (default, rest) = match after.strip_prefix(":-") {
        Some(after) => after.split_once('}').map(|(default, rest)| (Some(default), rest))?,
        None => (None, after.strip_prefix('}')?),
    };
    is_variable_name(name).then_some((name, default, rest))
}

pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
