//! The checks that come before those on a call: the request's input, and the closed set.

use serde_json::{Map, Value};

use super::{Checked, Rejection};
use crate::json::{MAX_DEPTH, clip, depth, listed};
use crate::{Code, Contract};

pub(crate) fn check_closed_set(contract: &Contract, tool: &str) -> Checked {
    if contract.tools.contains_key(tool) {
        return Ok(());
    }
    let code = other_tool(contract, tool).map_or(Code::UnknownTool, |_| Code::NotPermitted);
    let name = clip(&outside_name(contract, tool), 64);
    Err(Rejection::new(
        code,
        format!("You may not use `{name}`. Do not try it again; tell the user."),
    ))
}

/// The name under which a call of a tool outside the closed set is recorded.
pub(crate) fn outside_name(contract: &Contract, tool: &str) -> String {
    other_tool(contract, tool).cloned().unwrap_or_else(|| clip(tool, 64))
}

/// A tool that was not offered keeps the spelling that it had on the wire, where a dot is `_`.
fn other_tool<'c>(contract: &'c Contract, name: &str) -> Option<&'c String> {
    contract.other_tools.iter().find(|other| *other == name || other.replace('.', "_") == name)
}

/// Also drops the input's null members, which count as left out.
pub(crate) fn check_input(contract: &Contract, input: &mut Map<String, Value>) -> Checked {
    let bad = |why: String| Rejection::new(Code::BadRequest, why);
    if input.values().any(|value| depth(value) > MAX_DEPTH) {
        input.clear();
        return Err(bad(format!("the input is more than {MAX_DEPTH} levels deep")));
    }
    input.retain(|_, value| !value.is_null());
    for (name, value) in input.iter() {
        let Some(field) = contract.input.get(name) else {
            let known = if contract.input.is_empty() {
                "it takes none".to_owned()
            } else {
                format!("it takes {}", listed(contract.input.keys()))
            };
            return Err(bad(format!(
                "`{}` has no input `{}`: {known}",
                contract.name,
                clip(name, 100)
            )));
        };
        field.schema.check(value).map_err(|why| bad(format!("in the input `{name}`, {why}")))?;
    }
    match listed(missing_input(contract, input)) {
        none if none.is_empty() => Ok(()),
        names => Err(Rejection::new(Code::MissingInput, format!("It needs {names}."))),
    }
}

/// The required fields that the input lacks.
pub(crate) fn missing_input<'c>(
    contract: &'c Contract,
    input: &'c Map<String, Value>,
) -> impl Iterator<Item = &'c String> {
    let required = contract.input.iter().filter(|(_, field)| !field.optional);
    required.map(|(name, _)| name).filter(|name| !input.contains_key(*name))
}
