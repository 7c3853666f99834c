//! Field maps: a tool's `arguments`, and a contract's `input` and `answer`.

use indexmap::IndexMap;
use remitrun_referee::{Field, Schema, Template};
use serde_json::{Map, Value, json};

use super::keywords;
use crate::files::{Node, Reader, quoted};

const FIELD_KEYS: [&str; 1] = ["optional"];
const ANSWER_KEYS: [&str; 5] = ["optional", "from", "stated_as", "derived", "prose"];

/// The JSON Schema of an object that has these fields and no others.
pub(super) fn arguments(reader: &mut Reader, node: &Node) -> Option<Value> {
    let before = reader.problem_count();
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (key, field) in entries(reader, node) {
        properties.insert(key.name().into(), keywords::schema(reader, field, &FIELD_KEYS));
        if !switch(reader, field, "optional") {
            required.push(key.name());
        }
    }
    (reader.problem_count() == before).then(|| closed_object(properties, &required))
}

pub(super) fn closed_object(properties: Map<String, Value>, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// Compiles the schema that `node` gave. Only if that fails is each field compiled, to find the line at fault.
pub(super) fn compile(reader: &mut Reader, node: &Node, mut schema: Value) -> Option<Schema> {
    super::numbers::restore_in_schema(&mut schema);
    let error = match Schema::new(schema.clone()) {
        Ok(schema) => return Some(schema),
        Err(error) => error,
    };
    let fault = node.entries().iter().find_map(|(key, field)| {
        Some((field, Schema::new(schema.get("properties")?.get(key.name())?.clone()).err()?))
    });
    let (node, error) = fault.unwrap_or((node, error));
    reader.report(node.problem(format!("not a valid JSON Schema: {error}")));
    None
}

pub(super) fn input(reader: &mut Reader, node: &Node) -> IndexMap<String, Field> {
    let fields = entries(reader, node).iter();
    fields
        .filter_map(|(key, node)| Some((key.name().into(), field(reader, node, &FIELD_KEYS)?)))
        .collect()
}

pub(super) fn answer(reader: &mut Reader, node: &Node) -> IndexMap<String, Field> {
    if node.is_null() || (node.is_map() && node.entries().is_empty()) {
        reader.report(
            node.problem("`answer` has no fields")
                .help("leave it out to accept plain text, which is not checked"),
        );
    }
    let fields = entries(reader, node).iter();
    fields
        .filter_map(|(key, node)| Some((key.name().into(), answer_field(reader, node)?)))
        .collect()
}

fn entries<'n>(reader: &mut Reader, node: &'n Node) -> &'n [(Node, Node)] {
    if let Some(kind) = node.get("type").filter(|kind| kind.as_text() == Some("object")) {
        let help = "list the fields themselves, as in `order_id: { type: string }`";
        reader.report(kind.problem("this is a JSON Schema, where a field map belongs").help(help));
        return &[];
    }
    let entries = reader.map(node);
    for (key, _) in entries
        .iter()
        .filter(|(key, _)| key.name().is_empty() || key.name().contains(['.', '{', '}', '*']))
    {
        reader.report(
            key.problem(format!("no path could name the field {}", quoted(key.name())))
                .help("use letters, digits and `_`"),
        );
    }
    entries
}

fn switch(reader: &mut Reader, node: &Node, key: &str) -> bool {
    node.get(key).and_then(|value| reader.boolean(value)).unwrap_or(false)
}

/// A field whose schema is at fault still counts as declared, so that its users raise no further problem.
fn field(reader: &mut Reader, node: &Node, own: &[&str]) -> Option<Field> {
    let before = reader.problem_count();
    let json = keywords::schema(reader, node, own);
    let schema = (reader.problem_count() == before).then(|| compile(reader, node, json)).flatten();
    let mut field = Field::new(schema.or_else(|| Schema::new(json!({})).ok())?);
    field.optional = switch(reader, node, "optional");
    Some(field)
}

fn answer_field(reader: &mut Reader, node: &Node) -> Option<Field> {
    let mut field = field(reader, node, &ANSWER_KEYS)?;
    field.derived = switch(reader, node, "derived");
    field.prose = switch(reader, node, "prose");
    field.from = node.get("from").and_then(|path| reader.from_text(path));
    let forms = node.get("stated_as").map_or(&[][..], |forms| reader.one_or_more(forms));
    field.stated_as = forms.iter().filter_map(|form| stated_form(reader, form)).collect();

    let (kind, idle): (_, &[_]) = match (field.prose, field.derived) {
        (true, true) => ("prose", &["derived", "from", "stated_as"]),
        (true, false) => ("prose", &["from", "stated_as"]),
        (false, true) => ("derived", &["from", "stated_as"]),
        (false, false) => ("", &[]),
    };
    for key in idle.iter().filter_map(|key| node.key(key)) {
        let problem = key.problem(format!("`{}` has no effect on a `{kind}` field", key.name()));
        reader.report(problem.help("the support of such a field is not checked"));
    }
    if let Some(from) = node.get("from").filter(|from| from.name().starts_with("record.")) {
        reader.warn(
            from.problem("`from` starts inside the record")
                .help("leave out `record.`, unless the record has such a member"),
        );
    }
    Some(field)
}

fn stated_form(reader: &mut Reader, node: &Node) -> Option<Template> {
    let form: Template = reader.from_text(node)?;
    let is_sound = form.holes().map(ToString::to_string).eq(["value"]);
    reader.keep(
        is_sound.then_some(form).ok_or_else(|| node.expected("a form with the one hole `{value}`")),
    )
}
