//! What is sent.

use remitrun_models::Api::{AnthropicMessages, OpenaiChat, OpenaiResponses};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::server::{PLENTY, Server, closed, hello, live, read, replay, tools, user};

async fn sent(api: Api, change: impl FnOnce(&mut Provider), prompt: Prompt<'_>) -> Value {
    let server = Server::always(200, hello()).await;
    let mut provider = server.provider(api);
    change(&mut provider);
    let model = live(&provider);
    let prepared = model.prepare(&prompt);
    model.send(&prepared, PLENTY).await.unwrap();
    assert!(prepared.worst_case().input > server.seen()[0].bytes.len() as u64);
    assert_eq!(prepared.worst_case().output, prompt.output_tokens);
    server.bodies().remove(0)
}

#[tokio::test]
async fn each_api_gets_its_own_request() {
    let (tools, messages) = (tools(), [user("say \"hi\"")]);
    let mut prompt = Prompt::new("Be brief.", &tools, &messages, 100);
    (prompt.one_call, prompt.must_call) = (true, true);
    let (schema, cache) = (&*tools[0].parameters, json!({ "type": "ephemeral" }));
    let nullable = json!({ "id": { "type": "string" }, "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] } });
    let question = json!({ "role": "user", "content": "say \"hi\"" });
    assert_eq!(
        sent(AnthropicMessages, |_| (), prompt).await,
        json!({
            "model": "m", "max_tokens": 100,
            "tools": [{ "name": "catalog_get", "description": "Gets one.", "input_schema": schema, "strict": true }],
            "tool_choice": { "type": "auto", "disable_parallel_tool_use": true },
            "system": [{ "type": "text", "text": "Be brief.", "cache_control": cache }],
            "messages": [{ "role": "user", "content": [{ "type": "text", "text": "say \"hi\"", "cache_control": cache }] }],
        })
    );
    assert_eq!(
        sent(OpenaiResponses, |_| (), prompt).await,
        json!({
            "model": "m", "max_output_tokens": 100, "store": false, "include": ["reasoning.encrypted_content"],
            "tools": [{ "type": "function", "name": "catalog_get", "description": "Gets one.",
                        "parameters": closed(nullable, &["id", "note"]), "strict": true }],
            "parallel_tool_calls": false, "instructions": "Be brief.", "input": [question],
        })
    );
    assert_eq!(
        sent(OpenaiChat, |provider| provider.stream = true, prompt).await,
        json!({
            "model": "m", "max_tokens": 100, "stream": true, "stream_options": { "include_usage": true },
            "tools": [{ "type": "function", "function": { "name": "catalog_get", "description": "Gets one.", "parameters": schema } }],
            "parallel_tool_calls": false, "messages": [{ "role": "system", "content": "Be brief." }, question],
        })
    );
}

#[tokio::test]
async fn dotted_names_are_mapped_both_ways_and_clashes_are_found() {
    let call = |name: &str| json!({ "id": "", "function": { "name": name, "arguments": "{}" } });
    let body = json!({ "choices": [{ "message": { "tool_calls": [call("catalog_get"), call("no.such tool")] } }] });
    let (reply, sent) = replay(OpenaiChat, body).await;
    assert_eq!([&reply.calls[0].name, &reply.calls[1].name], ["catalog.get", "no.such tool"]);
    assert!(
        !sent.to_string().contains("catalog.get") && !sent.to_string().contains("no.such"),
        "{sent}"
    );
    assert_eq!(
        (wire_name("2fa.check"), wire_name(&"x".repeat(99)).len()),
        ("t2fa_check".into(), 64)
    );
}

#[tokio::test]
async fn nulls_that_stand_for_absent_arguments_are_dropped() {
    let call = json!({ "type": "function_call", "name": "catalog_get", "arguments": r#"{"id":null,"note":null,"other":null}"# });
    let reply = read(OpenaiResponses, json!({ "output": [call] })).await.unwrap();
    assert_eq!(reply.calls[0].arguments.json(), Some(&json!({ "id": null, "other": null })));
}

#[tokio::test]
async fn tools_are_strict_only_within_the_providers_limits() {
    let with = |property: Value| closed(json!({ "a": property }), &["a"]);
    let mut schemas = vec![
        with(json!({ "type": "integer", "minimum": 1 })),
        with(json!({ "type": "object" })),
        with(json!({ "type": "array", "items": { "type": "string" }, "uniqueItems": true })),
    ];
    schemas.extend(vec![with(json!({ "type": "string" })); 21]);
    let many: Vec<_> = schemas
        .into_iter()
        .enumerate()
        .map(|(at, schema)| ToolDefinition::new(format!("t{at}"), "", schema))
        .collect();
    let optional: Value =
        (0..13).map(|at| (format!("p{at}"), json!({ "type": "string" }))).collect();
    let wide = ["a", "b"].map(|name| ToolDefinition::new(name, "", closed(optional.clone(), &[])));
    for (api, tools, wanted) in [
        (AnthropicMessages, &many[..], vec![0, 1, 2, 23]),
        (OpenaiResponses, &many, vec![1, 2]),
        (AnthropicMessages, &wide, vec![1]),
    ] {
        let body = sent(api, |_| (), Prompt::new("", tools, &[user("hi")], 9)).await;
        let lax: Vec<_> =
            (0..tools.len()).filter(|at| body["tools"][at]["strict"] != true).collect();
        assert_eq!(lax, wanted, "{api}");
    }
}

#[tokio::test]
async fn a_schema_only_turn_keeps_the_tools_except_for_a_small_model() {
    let (tools, messages) = (tools(), [user("hi")]);
    let schema = closed(json!({ "days": { "type": "integer", "minimum": 1 } }), &["days"]);
    let mut prompt = Prompt::new("", &tools, &messages, 9);
    prompt.must_call = true;
    let small = |provider: &mut Provider| provider.small_model = true;
    let first = sent(OpenaiChat, small, prompt).await;
    assert_eq!(
        (&first["tool_choice"], &first["parallel_tool_calls"]),
        (&json!("required"), &json!(false))
    );

    prompt.format = Some(&schema);
    let last = sent(OpenaiChat, small, prompt).await;
    assert_eq!(
        (&last["tools"], &last["response_format"]["json_schema"]["schema"]),
        (&Value::Null, &schema)
    );
    let last = sent(OpenaiResponses, |_| (), prompt).await;
    assert_eq!(last["tool_choice"], "none");
    assert_eq!(
        last["text"]["format"],
        json!({ "type": "json_schema", "name": "reply", "strict": true, "schema": schema })
    );
    let effort = |provider: &mut Provider| {
        drop(provider.options.insert("output_config".into(), json!({ "effort": "low" })))
    };
    let last = sent(AnthropicMessages, effort, prompt).await;
    let format = json!({ "type": "json_schema", "schema": closed(json!({ "days": { "type": "integer" } }), &["days"]) });
    assert_eq!(last["output_config"], json!({ "effort": "low", "format": format }));
    assert_eq!(last["tools"][0]["name"], "catalog_get");
}

#[test]
fn options_cannot_lift_a_limit() {
    let mut provider = Provider::new("local", OpenaiChat, "http://127.0.0.1/v1".parse().unwrap());
    provider.options.insert("n".into(), 5.into());
    let error = LiveModel::new(&provider, "m", &Environment::default()).unwrap_err();
    assert_eq!(error.to_string(), "the `options` of provider `local` cannot set `n`");
}
