//! The shape of a document as a JSON Schema, for editors. Tests that span members are left out.

use serde_json::{Map, Value, json};

use super::table::DOCUMENT;
use super::{Members, Shape};
use crate::expr::{Operator, Operators};

/// What each member means, by the end of its path. The longest end that fits is taken.
const MEANINGS: &[(&str, &str)] = &[
    ("ruleCascade", "The version of the format, such as \"1.0.0\"."),
    ("kind", "Always `RuleSet`."),
    ("metadata", "What the ruleset is called, and who answers for it."),
    ("metadata.id", "The id by which tools and other rulesets name it."),
    ("metadata.version", "Its version, such as \"1.2.0\"."),
    ("title", "A short name for people."),
    ("description", "An explanation for people."),
    ("owner", "Who answers for it."),
    ("metadata.status", "Where it is in its life."),
    ("effective", "When it is meant to hold. No engine enforces this."),
    ("from", "The start."),
    ("until", "The end."),
    ("labels", "Free labels, by name."),
    ("scope", "The levels that it speaks for, the widest first."),
    ("level", "The kind of level, such as `organization`."),
    ("scope.id", "Which one of that kind."),
    ("extends", "Its one parent, in the same folder."),
    ("ruleset", "The parent's id."),
    ("extends.version", "The parent's version or a range, such as \"^1.2.0\"."),
    ("checksum", "The checksum that the parent must have."),
    ("overrides", "Changes to what it inherits."),
    ("overrides.params", "New values for inherited parameters."),
    ("overrides.rules", "Changes to inherited rules."),
    ("rule", "The rule's id."),
    ("reason", "Why the rule is changed."),
    ("rules.set", "The members to change."),
    ("entities", "The kinds of record, by name."),
    ("schema", "Its JSON Schema, which every path in a rule is checked against."),
    ("$ref", "`FILE#/pointer`, from this file's folder."),
    ("fieldTypes", "Binds fields, by pointer, to `types`."),
    ("types", "Kinds of field, so that one rule covers them all."),
    ("base", "The JSON type of such a field."),
    ("params", "Named values, which rules read as `params.NAME`."),
    ("params.type", "The type of the value."),
    ("default", "The value, unless a child overrides it."),
    ("overridePolicy", "What a child may change."),
    ("tightenDirection", "Under `tighten-only`, the way in which a child may move the value."),
    ("functions", "Named expressions."),
    ("functions.params", "The names of its arguments, which it reads as `arg.NAME`."),
    ("body", "The expression."),
    ("operators", "Custom operators that the host supplies. Remit's own need no entry."),
    ("operators.args", "How many arguments it takes."),
    ("conflictPolicy", "What happens when two rules give one field different values."),
    ("rules", "The rules."),
    ("rules.id", "The rule's id, such as `transfer.amount-limit`."),
    ("rules.kind", "`validation`, `compute`, `state` or `action`."),
    ("target", "What the rule is about."),
    ("entity", "One of the `entities`."),
    ("target.type", "One of the `types`: the rule covers each field of it."),
    ("page", "A page of a user interface."),
    ("screen", "A screen of a user interface."),
    ("section", "A section of a user interface."),
    ("component", "A component of a user interface."),
    ("field", "A pointer to the field, such as `/amount`."),
    ("fields", "Pointers to the fields."),
    ("rules.operations", "The operations in which it runs, such as `create`."),
    ("tags", "Free tags."),
    ("triggers", "The events of a form on which a client runs it."),
    ("enforcement", "Whether the server, the client or both run it."),
    ("when", "The rule applies only if this is true."),
    ("forEach", "A pointer to a list. The rule runs for each element, as `item`."),
    ("priority", "Its rank among the rules of its kind."),
    ("enabled", "Whether it is switched on."),
    ("assert", "True when the data is acceptable."),
    (
        "severity",
        "An `error` blocks unless it is accepted, and a `warning` may need acknowledging.",
    ),
    ("finding", "What is reported when `assert` is false."),
    ("code", "The finding's code, such as `PAY-001`."),
    ("finding.message", "A key of `messages`."),
    ("finding.args", "The values of the message's `{name}` holes."),
    ("acknowledgement", "`required` makes a warning block until a person acknowledges it."),
    ("acceptance", "Lets a person accept the risk of an error."),
    ("allowed", "Whether the risk can be accepted."),
    ("roles", "Who may accept it. With none, anyone may."),
    ("acceptance.justification", "Whether they must say why."),
    ("expiresAfter", "How long an acceptance is meant to last. No engine enforces this."),
    ("rules.effects", "For a `state` rule, how form fields are marked."),
    ("effects.set", "The marks."),
    ("visible", "Whether the field is shown."),
    ("required", "Whether the field must be filled in."),
    ("readOnly", "Whether the field is closed to changes."),
    ("assign", "For a `compute` rule, the values that it sets."),
    ("value", "The expression that gives the value."),
    ("mode", "`default` fills only a field that has no value, and `always` replaces one."),
    ("rules.commands", "For an `action` rule, what the host is to do after `allow`."),
    ("commands.name", "The command's name, such as `transfer.created`."),
    ("commands.type", "Whether it announces an event or asks for an operation."),
    ("ref", "What the host knows it by."),
    ("payload", "The expressions that give its members."),
    ("idempotencyKey", "The expressions that give the parts of its key."),
    ("messages", "Text by locale and key."),
    ("defaultLocale", "The locale that serves where no other fits."),
    ("bindings", "Ties to the descriptions of APIs."),
    ("openapi", "The OpenAPI documents that `remit rules check` holds it to."),
    ("document", "The file, from this one's folder."),
    ("openapi.operations", "The `operationId` for each operation."),
    ("tests", "Golden tests, which `remit rules check` runs."),
    ("tests.name", "What the test shows."),
    ("operation", "The operation, such as `create`."),
    ("channel", "Whose manifest is evaluated. By default the server's."),
    ("given", "The request."),
    ("data", "The record as it would be."),
    ("original", "The record as it was, or null."),
    ("actor", "Who asks."),
    ("ctx", "What else the rules may read."),
    ("resolutions", "The findings that a person has resolved."),
    ("resolutions.type", "`acknowledge` for a warning, `accept-risk` for an error."),
    ("resolutions.justification", "Why the risk is accepted."),
    ("locale", "The language of the messages."),
    ("trigger", "The event of the form."),
    ("view", "The part of the user interface that asks."),
    ("expect", "What must come of it."),
    ("decision", "`deny` if any finding blocks."),
    ("findings", "Every finding, each with the members to compare."),
    ("findings.status", "Whether it has been resolved."),
    ("blocking", "Whether it blocks."),
    ("findings.message", "Its text."),
    ("location", "The part of the user interface that it is in."),
    ("expect.effects", "The effects of `state` and `compute` rules."),
    ("expect.commands", "The names of the commands."),
];

/// The JSON Schema, in draft 7, of a ruleset's file.
pub fn ruleset_schema() -> Value {
    let mut schema =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "A ruleset" });
    if let (Value::Object(head), Value::Object(body)) = (&mut schema, convert(&DOCUMENT, "")) {
        head.extend(body);
    }
    schema["definitions"] = json!({ "expression": expression() });
    schema
}

/// `path` holds the names of the members that lead here, each after a dot.
fn convert(shape: &Shape, path: &str) -> Value {
    match *shape {
        Shape::Any => json!({}),
        Shape::Bool => json!({ "type": "boolean" }),
        Shape::Integer => json!({ "type": "integer" }),
        Shape::Text | Shape::Token(..) => json!({ "type": "string" }),
        Shape::OneOf(names) => json!({ "enum": names }),
        Shape::Expression => json!({ "$ref": "#/definitions/expression" }),
        Shape::List(of) => json!({ "type": "array", "items": convert(of, path) }),
        Shape::Map(_, of) => json!({ "type": "object", "additionalProperties": convert(of, path) }),
        Shape::Closed(members) => object(members, path),
        Shape::Open(members) => {
            let mut schema = object(members, path);
            schema["patternProperties"] = json!({ "^x-": {} });
            schema
        }
        Shape::NonEmpty(inner) | Shape::Distinct(inner) | Shape::With(inner, _) => {
            convert(inner, path)
        }
    }
}

fn object(members: Members, path: &str) -> Value {
    let mut properties = Map::new();
    for (name, shape) in members {
        let name = name.trim_end_matches('!');
        let path = format!("{path}.{name}");
        let fitting = MEANINGS.iter().filter(|(end, _)| path.ends_with(&format!(".{end}")));
        let mut schema = convert(shape, &path);
        if let Some((_, meaning)) = fitting.max_by_key(|(end, _)| end.len()) {
            schema["description"] = (*meaning).into();
        }
        properties.insert(name.into(), schema);
    }
    let required: Vec<_> = members.iter().filter_map(|(name, _)| name.strip_suffix('!')).collect();
    closed(properties.into(), &required)
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn expression() -> Value {
    let text = |meaning: &str| json!({ "description": meaning, "type": "string" });
    let args = json!({
        "description": "The arguments.",
        "type": "array",
        "items": convert(&Shape::Expression, ""),
    });
    let mut op = text("An operator.");
    op["examples"] = Operator::names(Operators::REMIT).collect();
    let short = text("The short form, such as `data.amount <= params.limit`.");
    json!({ "anyOf": [
        { "type": ["string", "number", "boolean", "null"] },
        closed(json!({ "expr": short }), &["expr"]),
        closed(json!({ "var": text("A path, such as `data.amount`.") }), &["var"]),
        closed(json!({ "op": op, "args": args }), &["op", "args"]),
        closed(json!({ "fn": text("One of the `functions`."), "args": args }), &["fn", "args"]),
    ] })
}
