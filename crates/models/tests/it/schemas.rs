//! Schemas that load, against servers that refuse what Anthropic and OpenAI refuse.

use axum::response::Response;
use remitrun_models::Api::{AnthropicMessages, OpenaiResponses};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::server::{PLENTY, Seen, Server, closed, list, live, refusal, response, user};

/// Every object in a value, itself included.
fn objects(value: &Value) -> Vec<&Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    let inner = members.chain(list(value)).flat_map(objects);
    inner.chain(value.is_object().then_some(value)).collect()
}

fn schema_of(body: &Value) -> (&Value, &Value) {
    let tool = body["tools"][0].get("function").unwrap_or(&body["tools"][0]);
    (tool.get("input_schema").unwrap_or(&tool["parameters"]), &tool["strict"])
}

fn fault(body: &Value) -> Option<&'static str> {
    let (root, strict) = schema_of(body);
    let is_anthropic = body["tools"][0]["input_schema"].is_object();
    let is_fit = |key: &String| {
        (1..=64).contains(&key.len())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let any = |is_wrong: &dyn Fn(&Value) -> bool| objects(root).into_iter().any(is_wrong);
    let has_odd_key =
        |it: &Value| it["properties"].as_object().is_some_and(|it| !it.keys().all(is_fit));
    let has_in_pattern =
        |mark: &str| any(&|it| it["pattern"].as_str().is_some_and(|it| it.contains(mark)));
    let composed = ["anyOf", "oneOf", "allOf", "$ref", "not", "enum"];
    let faults = [
        (root["type"] != "object" || !root["properties"].is_object(), "the root is no object"),
        (composed.iter().any(|it| root.get(it).is_some()), "the root is composed"),
        (!jsonschema::draft202012::meta::is_valid(root), "not draft 2020-12"),
        (is_anthropic && any(&has_odd_key), "a key does not match the pattern"),
        (
            is_anthropic
                && strict == true
                && any(&|it| it["type"].is_array() && it["enum"].is_array()),
            "an enum's value does not match the declared type",
        ),
        (!is_anthropic && any(&|it| it["type"] == "array" && !it["items"].is_object()), "no items"),
        (strict == true && has_in_pattern("(?"), "look-around is not supported"),
        (!is_anthropic && has_in_pattern(r"\p"), "not a regex"),
    ];
    faults.into_iter().find_map(|(is_wrong, why)| is_wrong.then_some(why))
}

/// Calls the tool with the arguments in the user's message, unless the schema has a fault.
fn checking(seen: &Seen) -> Response {
    let body = seen.body();
    if let Some(why) = fault(&body) {
        return refusal(why);
    }
    let said = &body.get("input").unwrap_or(&body["messages"])[0]["content"];
    let arguments = said.as_str().or(said[0]["text"].as_str()).unwrap();
    let input: Value = serde_json::from_str(arguments).unwrap();
    let call = json!({ "id": "c", "function": { "name": "t", "arguments": arguments } });
    let reply = json!({
        "content": [{ "type": "tool_use", "id": "c", "name": "t", "input": input }], "stop_reason": "tool_use",
        "output": [{ "type": "function_call", "call_id": "c", "name": "t", "arguments": arguments }],
        "choices": [{ "message": { "tool_calls": [call] } }],
    });
    response(200, reply)
}

/// The arguments that come back when the model gives `given`, and the request that replays them.
async fn call(api: Api, schema: &Value, given: &Value) -> (Value, Value) {
    let server = Server::start(checking).await;
    let mut provider = server.provider(api);
    provider.strict = Some(true);
    let (model, tools) = (live(&provider), [ToolDefinition::new("t", "", schema.clone())]);
    let mut messages = vec![user(&given.to_string())];
    let mut arguments = Value::Null;
    for _ in 0..2 {
        let prepared = model.prepare(&Prompt::new("", &tools, &messages, 100));
        let reply = model.send(&prepared, PLENTY).await;
        let reply = reply.map_err(|error| format!("{api}, {schema}: {error}")).unwrap();
        arguments = reply.calls[0].arguments.json().unwrap().clone();
        messages.push(Message::Assistant(reply));
    }
    (arguments, server.bodies().remove(1))
}

fn allows(sent: &Value, arguments: &Value) -> bool {
    jsonschema::draft202012::new(schema_of(sent).0).unwrap().is_valid(arguments)
}

#[tokio::test]
async fn each_provider_gets_a_form_that_it_accepts_and_that_still_describes_the_arguments() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    let one = |property: Value| closed(json!({ "a": property }), &["a"]);
    let card = closed(json!({ "kind": { "const": "card" }, "a": text }), &["kind", "a"]);
    let cash = closed(json!({ "kind": { "const": "cash" }, "b": number }), &["kind"]);
    let tree = closed(
        json!({ "a": { "type": "array", "items": { "$ref": "#/$defs/a%20tree" } } }),
        &["a"],
    );
    let (paid, unpaid) = (json!({ "kind": "cash", "b": 1 }), json!({ "b": 1 }));
    let (word, digit) = (json!({ "a": "x" }), json!({ "a": 1 }));
    let cases = [
        (json!({ "anyOf": [card, cash] }), paid.clone(), unpaid.clone()),
        (
            json!({ "oneOf": [{ "$ref": "#/$defs/card" }, cash], "$defs": { "card": card } }),
            paid,
            unpaid,
        ),
        (json!({ "anyOf": [one(text.clone()), { "type": "null" }] }), word.clone(), digit.clone()),
        (
            json!({ "allOf": [{ "properties": { "a": text } }, { "properties": { "b": { "$ref": "#/allOf/0/properties/a" } }, "required": ["b"] }] }),
            json!({ "a": "x", "b": "y" }),
            json!({ "a": "x", "b": 1 }),
        ),
        (
            json!({ "properties": { "a": text, "b": text }, "oneOf": [{ "required": ["a"] }, { "required": ["b"] }], "not": { "required": ["c"] } }),
            word.clone(),
            digit.clone(),
        ),
        (
            json!({ "$ref": "#/$defs/a%20tree", "$defs": { "a tree": tree } }),
            json!({ "a": [{ "a": [] }] }),
            json!({ "a": [{}] }),
        ),
        (
            json!({ "properties": { "a": text }, "allOf": [{ "$ref": "#" }] }),
            word.clone(),
            digit.clone(),
        ),
        (
            one(json!({ "type": ["string", "null"], "enum": ["x", null] })),
            json!({ "a": null }),
            digit.clone(),
        ),
        (
            one(json!({ "type": "array", "items": [text, number], "additionalItems": false })),
            json!({ "a": ["x", 1] }),
            json!({ "a": ["x", 1, 2] }),
        ),
        (
            one(json!({ "type": "array", "prefixItems": [text] })),
            json!({ "a": ["x"] }),
            json!({ "a": [1] }),
        ),
        (one(json!({ "type": "array" })), json!({ "a": [1] }), digit.clone()),
        (
            one(json!({ "type": "number", "minimum": 1, "exclusiveMinimum": true })),
            json!({ "a": 2 }),
            digit.clone(),
        ),
        (one(json!({ "type": "string", "pattern": r"^(?!\.)x$" })), word.clone(), digit.clone()),
        (one(json!({ "type": "string", "pattern": r"^\p{L}+$" })), word.clone(), digit),
        (one(json!({ "type": "string", "pattern": r"^\w+$" })), word, json!({ "a": "!" })),
    ];
    for api in Api::ALL {
        for (schema, valid, invalid) in &cases {
            let (arguments, sent) = call(api, schema, valid).await;
            assert_eq!(arguments, *valid);
            assert!(allows(&sent, valid) && !allows(&sent, invalid), "{api}: {}", sent["tools"]);
        }
    }
}

#[tokio::test]
async fn what_a_provider_cannot_be_sent_is_told_in_words() {
    let schema = closed(
        json!({ "a": { "type": "string", "description": "A code.", "pattern": "^(?=x)" } }),
        &["a"],
    );
    let (_, sent) = call(OpenaiResponses, &schema, &json!({ "a": "x" })).await;
    let told =
        json!({ "type": "string", "description": "A code. It must match the pattern `^(?=x)`." });
    assert_eq!(schema_of(&sent), (&closed(json!({ "a": told }), &["a"]), &json!(true)));
}

#[tokio::test]
async fn keys_that_anthropic_refuses_have_other_names_on_the_wire_alone() {
    let (text, long) = (json!({ "type": "string" }), "k".repeat(70));
    let mut schema = closed(
        json!({
            "größe": text, "grüße": { "$ref": "#/properties/gr%C3%B6%C3%9Fe" }, "filter_id_": text, &long: text,
            "rows": { "type": "array", "items": { "anyOf": [{ "$ref": "#/$defs/row" }, { "type": "null" }] } },
            "free": { "type": "object" },
        }),
        &["größe"],
    );
    schema["$defs"] = json!({ "row": closed(json!({ "filter[id]": text }), &["filter[id]"]) });
    let given = json!({ "gr__e": "1", "gr__e_1": "2", "filter_id_": "3", &long[..56]: "4",
                        "rows": [{ "filter_id__6": "5" }], "free": { "gr__e": 6, "filter[id]": 7 } });
    let (arguments, sent) = call(AnthropicMessages, &schema, &given).await;
    assert_eq!(
        arguments,
        json!({ "größe": "1", "grüße": "2", "filter_id_": "3", &long: "4",
                "rows": [{ "filter[id]": "5" }], "free": { "gr__e": 6, "filter[id]": 7 } })
    );
    assert!(allows(&sent, &given), "{}", sent["tools"]);
    assert_eq!(sent["messages"][1]["content"][0]["input"], given);

    // Neither value may silently replace the other.
    let twice = json!({ "gr__e": "1", "größe": "2" });
    assert_eq!(call(AnthropicMessages, &schema, &twice).await.0, twice);
}
