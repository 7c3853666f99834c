//! `rule_draft`: the strict format in which a model proposes one validation rule.

use serde_json::{Value, json};

use crate::expr::{Operator, Operators};
use crate::json::{self, MAX_NESTING, View};
use crate::strict::{nullable, one_of, places, strict, string};

/// The `rule_draft` response format, for any API that takes a strict JSON Schema.
pub fn rule_draft_format() -> Value {
    let expression = json!({ "$ref": "#/$defs/expression" });
    let list = |items: &Value| json!({ "type": "array", "items": items });
    let operators: Vec<_> = Operator::names(Operators::REMIT).collect();
    let forms = json!([
        { "type": ["string", "number", "boolean", "null"] },
        strict(json!({ "var": string("A dotted path from data, original, actor, ctx, params or item.") })),
        strict(json!({ "op": one_of(&operators), "args": list(&expression) })),
        strict(json!({ "fn": string("A function of the ruleset."), "args": list(&expression) })),
    ]);
    let mut target = json!({
        "entity": string("An entity of the ruleset."),
        "field": nullable(string("A pointer to the field at fault, such as /amount.")),
    });
    for (place, schema) in places() {
        target[place] = schema;
    }
    let mut schema = strict(json!({
        "id": string("A new lower-case dotted id, such as transfer.memo.required."),
        "title": string("The rule in a few words."),
        "target": strict(target),
        "operations": list(&string("Such as create or update.")),
        "enforcement": one_of(&["both", "client", "server"]),
        "when": { "anyOf": [expression, { "type": "null" }], "description": "When the rule applies. Null: always." },
        "assert": expression,
        "severity": one_of(&["info", "warning", "error"]),
        "acknowledgement": one_of(&["none", "required"]),
        "acceptance": nullable(strict(json!({
            "roles": list(&string("A role that may accept the risk of an error.")),
            "justification": one_of(&["required", "none"]),
        }))),
        "finding": strict(json!({
            "code": string("A new code, such as PAY-010."),
            "message": string("A new message key, such as memo.required."),
            "args": list(&strict(json!({ "name": string("A placeholder of the message."), "value": expression }))),
        })),
        "message_text": string("What a person is told, with {name} for each of args."),
    }));
    schema["$defs"] = json!({ "expression": { "anyOf": forms } });
    json!({ "type": "json_schema", "name": "rule_draft", "strict": true, "schema": schema })
}

/// The rule that a `rule_draft` reply stands for, and the text of its message.
///
/// Only compiling a document with the rule shows whether it is a legal one.
pub fn rule_of_draft(draft: &Value) -> Result<(Value, String), String> {
    if json::deeper_than(draft, MAX_NESTING) {
        return Err(json::too_deep());
    }
    let format = rule_draft_format();
    let properties = &format["schema"]["properties"];
    if let Some((name, _)) = draft.members().find(|(name, _)| properties.get(name).is_none()) {
        return Err(format!("a draft has no member `{name:.80}`"));
    }
    let text = draft["message_text"].as_str().ok_or("the draft has no `message_text`")?;
    let mut rule = json!({ "id": draft["id"], "kind": "validation" });
    for (name, _) in properties.members().filter(|(name, _)| *name != "message_text") {
        match (name.as_str(), &draft[name]) {
            (_, Value::Null) => {}
            ("acknowledgement", value) if value == "none" => {}
            ("target" | "finding" | "acceptance", value) => {
                let given = value.members().filter(|(_, it)| !it.is_null());
                rule[name] = given.map(|(name, it)| (name, it.clone())).collect();
            }
            (_, value) => rule[name] = value.clone(),
        }
    }
    if let Some(acceptance) = rule.get_mut("acceptance") {
        acceptance["allowed"] = true.into();
    }
    if let Some(Value::Object(finding)) = rule.get_mut("finding")
        && let Some(args) = finding.shift_remove("args").filter(|args| *args != json!([]))
    {
        let args = args.as_array().ok_or("the draft's `args` must be a list")?;
        finding.insert(
            "args".into(),
            args.iter().map(|arg| (arg["name"].text(), arg["value"].clone())).collect(),
        );
    }
    Ok((rule, text.into()))
}
