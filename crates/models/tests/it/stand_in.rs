//! Scripts served over each API.

use remitrun_models::stand_in::{Response, api_of, respond};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::scripts::{replies, stub};
use crate::server::{PLENTY, Server, live, response, tools, user};

fn post(stub: &Stub, api: Api, body: Value, assistant: Option<&str>) -> Response {
    respond(stub, api, body.to_string().as_bytes(), |name| {
        assistant.filter(|_| name == "remit-assistant")
    })
}

#[tokio::test]
async fn a_live_adapter_hears_every_turn_as_scripted() {
    let mut turns = replies();
    turns.splice(1..1, [json!({ "error": 529 }), json!({ "error": 429 })]);
    let stub = stub(json!([
        { "assistant": "a", "message": "go", "turns": turns },
        { "assistant": "b", "message": "go", "turns": [] },
    ]));
    let served = stub.clone();
    let server = Server::start(move |seen| {
        let answer = respond(&served, api_of(seen.uri.path()).unwrap(), &seen.bytes, |name| {
            seen.header(name)
        });
        response(answer.status, answer.body)
    })
    .await;
    let mut tools = tools();
    tools.extend(
        ["answer", "clarify", "decline", "hand_off"]
            .map(|name| ToolDefinition::new(name, "", json!({}))),
    );
    for (api, stream) in Api::ALL.into_iter().flat_map(|api| [(api, false), (api, true)]) {
        let mut provider = server.provider(api);
        provider.stream = stream;
        let (model, mut history, mut heard) = (live(&provider), vec![user("go")], Vec::new());
        let last = 'run: loop {
            let mut prompt = Prompt::new("", &tools, &history, 100);
            prompt.assistant = Some("a");
            let prepared = model.prepare(&prompt);
            let reply = loop {
                match model.send(&prepared, PLENTY).await {
                    Ok(reply) => break reply,
                    Err(error) if error.retry_after(1).is_some() => {
                        heard.push(json!({ "error": error.status }))
                    }
                    Err(error) => break 'run error,
                }
            };
            heard.push(json!(Turn::from(&reply)));
            history.extend([
                Message::Assistant(reply),
                Message::Results(vec![ToolResult::error("go on")]),
            ]);
        };
        assert_eq!(heard, turns, "{api}, stream {stream}");
        assert!(last.to_string().contains("script_exhausted"), "{last}");
    }
}

#[test]
fn a_request_with_no_one_script_is_an_error_that_is_not_retried() {
    let turns = json!([{ "answer": { "text": "Shipped." } }]);
    let stub = stub(json!([
        { "assistant": "a", "message": "Where is it?", "turns": turns },
        { "assistant": "b", "message": "Where is it?", "turns": turns },
    ]));
    let ask = |words: &str, assistant| {
        post(
            &stub,
            Api::OpenaiChat,
            json!({ "messages": [{ "role": "user", "content": words }] }),
            assistant,
        )
    };
    let missing = ask("Where is that?", None);
    assert_eq!(
        missing.problem.unwrap(),
        "stub `s@4` has no script for `Where is that?`; the nearest is `Where is it?`, of assistant `a`"
    );
    assert!(missing.status == 400 && missing.headers.contains(&("x-should-retry", "false".into())));
    assert!(ask("Where is it?", None).problem.unwrap().contains("Remit-Assistant"));
    let settled = ask("Where is it?", Some("b"));
    assert_eq!(settled.served.unwrap().script, 1);
    // This client has no `answer` tool.
    assert_eq!(
        serde_json::from_str::<Value>(&settled.body).unwrap()["choices"][0]["message"]["content"],
        "Shipped."
    );
    for body in ["", "7", "{\"messages\":[7],\"input\":{}}"] {
        assert!(
            Api::ALL
                .iter()
                .all(|api| respond(&stub, *api, body.as_bytes(), |_| None).status == 400)
        );
    }
}

#[test]
fn a_previous_response_id_stands_for_the_history() {
    let stub = stub(json!([
        { "assistant": "a", "message": "Cancel it", "turns": [{ "calls": [{ "tool": "look" }] }, { "text": "Sure?" }] },
        { "assistant": "a", "message": "Yes", "after": "Cancel it", "turns": [{ "text": "Done." }] },
    ]));
    let mut previous = Value::Null;
    let result = json!([{ "type": "function_call_output", "call_id": "call_0_0", "output": "{}" }]);
    for (input, wanted) in [(json!("Cancel it"), (0, 0)), (result, (0, 1)), (json!("Yes"), (1, 0))]
    {
        let answer = post(
            &stub,
            Api::OpenaiResponses,
            json!({ "input": input, "previous_response_id": previous }),
            None,
        );
        assert_eq!(answer.served.map(|served| (served.script, served.turn)), Some(wanted));
        previous = serde_json::from_str::<Value>(&answer.body).unwrap()["id"].take();
    }
}

#[test]
fn a_thread_stands_for_the_history_and_the_tools() {
    let turns = json!([{ "calls": [{ "tool": "look" }] }, { "clarify": { "text": "Sure?" } }]);
    let stub = stub(json!([
        { "assistant": "a", "message": "Cancel it", "turns": turns },
        { "assistant": "a", "message": "Yes", "after": "Cancel it", "turns": [{ "answer": { "text": "Done." } }] },
    ]));
    let mut body = json!({ "thread": { "type": "create" }, "tools": [{ "name": "look" }, { "name": "clarify" }] });
    let result = json!([{ "type": "tool_result", "tool_use_id": "call_0_0", "content": "{}" }]);
    for (content, member, wanted) in [
        (json!("Cancel it"), "name", "look"),
        (result, "name", "clarify"),
        (json!("Yes"), "text", "Done."),
    ] {
        body["messages"] = json!([{ "role": "user", "content": content }]);
        let answer = post(&stub, Api::AnthropicMessages, body, None);
        let reply: Value = serde_json::from_str(&answer.body).unwrap();
        assert_eq!(reply["content"][0][member], wanted, "{reply}");
        body = json!({ "thread": { "type": "continue", "previous_message_id": reply["id"] } });
    }
}
