//! A tool's arguments: those that the model gives, and those that `bind` and the rules add.

use remitrun_referee::{Gate, Path, Schema, Template, Tool};
use remitrun_rules::Channel;
use serde_json::{Value, json};

use super::paths::{Arguments, below, follow};

/// The names of the arguments that a gate's rules compute.
pub(super) fn computed(gate: &Gate) -> Vec<String> {
    let rules = gate
        .ruleset
        .manifest(Channel::Server)
        .and_then(|manifest| manifest.get("rules")?.as_array());
    let assignments =
        rules.into_iter().flatten().filter_map(|rule| rule.get("assign")?.as_array()).flatten();
    assignments
        .filter_map(|it| {
            Some(
                it.get("field")?.as_str()?.split('/').nth(1)?.replace("~1", "/").replace("~0", "~"),
            )
        })
        .collect()
}

/// Hides the bound arguments, and closes a schema that leaves other members unsaid, lest they reach the back end.
pub(super) fn for_the_model<'a>(
    mut schema: Value,
    bound: impl Iterator<Item = &'a String>,
) -> Value {
    for name in bound {
        if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            properties.shift_remove(name);
        }
        if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
            required.retain(|member| member != name);
        }
    }
    let is_composed =
        ["allOf", "anyOf", "oneOf", "$ref"].iter().any(|key| schema.get(key).is_some());
    if let Some(members) = schema.as_object_mut().filter(|_| !is_composed) {
        members.entry("type").or_insert_with(|| "object".into());
        members.entry("properties").or_insert_with(|| json!({}));
        members.entry("additionalProperties").or_insert(Value::Bool(false));
    }
    schema
}

/// Gives an `mcp` tool the arguments that its server states, and makes the checks that had to wait for them.
pub fn adopt_schema(tool: &mut Tool, schema: Value) -> Result<(), String> {
    let name = &tool.name;
    if let Some(stray) =
        tool.bind.keys().find(|bound| follow(&schema, std::slice::from_ref(bound)).is_err())
    {
        return Err(format!("the tool `{name}` binds `{stray}`, which its server does not take"));
    }
    let schema = for_the_model(schema, tool.bind.keys());
    let added = tool.bind.keys().cloned().chain(tool.gate.iter().flat_map(computed)).collect();
    let arguments = Arguments { schema: Some(schema.clone()), added };

    let source = &tool.source;
    let templates =
        tool.requires.iter().chain(&tool.changes).chain(&tool.summary).chain(&source.id);
    let paths = templates
        .flat_map(Template::holes)
        .chain(source.about.values())
        .chain(&source.current)
        .chain(&source.updated)
        .chain(&source.owner);
    let mut used = paths.filter_map(|path| below(path, "args")).chain(
        tool.grounded.iter().chain(tool.origin.iter().map(|it| &it.path)).map(Path::segments),
    );
    if let Some(stray) = used.find(|segments| arguments.follow(segments).is_err()) {
        return Err(format!(
            "the tool `{name}` uses the argument `{}`, which its server does not take",
            stray.join(".")
        ));
    }
    tool.lacks_schema = false;
    tool.parameters = Schema::new(schema).map_err(|error| {
        format!("the server's schema for the tool `{name}` is not valid: {error}")
    })?;
    Ok(())
}
