//! Real replies of 15 providers, against what the official SDKs read from them.

use serde_json::{Value, json};

use super::{Decoder, list, text};
use crate::{Api, Arguments, ModelError, Reply, Usage};

fn decode(api: Api, body: &str, chunk_size: usize) -> Result<Reply, ModelError> {
    let mut decoder = Decoder::new(api);
    body.as_bytes().chunks(chunk_size).try_for_each(|chunk| decoder.push(chunk))?;
    decoder.finish()
}

fn check_reply(id: &str, api: Api, reply: &Reply, expect: &Value) {
    let arguments = |call: &Value| match (call["arguments_raw"].as_str(), &call["arguments"]) {
        (Some(raw), _) => Arguments::Malformed(raw.into()),
        // Groq writes `null` for a tool with no arguments.
        (None, Value::Null) => Arguments::Json(json!({})),
        (None, value) => Arguments::Json(value.clone()),
    };
    let wanted = list(&expect["tool_calls"]).iter().zip(list(&expect["tool_call_ids"]));
    let wanted: Vec<_> = wanted
        .map(|(call, id)| crate::Call::new(text(id), text(&call["name"]), arguments(call)))
        .collect();
    assert_eq!(reply.calls, wanted, "{id}");
    assert_eq!(reply.text, text(&expect["text"]), "{id}");
    assert_eq!(reply.stop.as_deref(), expect["stop"].as_str(), "{id}");
    assert_eq!(reply.usage, Usage::from_wire(api, &expect["usage"]), "{id}");
    assert_eq!(reply.usage.is_some(), !expect["usage"].is_null(), "{id}");
    assert_eq!(reply.refusal.as_deref(), expect["refusal"].as_str(), "{id}");
    let is_cut = wanted.iter().any(|call| call.arguments.json().is_none())
        || ["length", "max_tokens", "incomplete", "queued", "content_filter"]
            .contains(&text(&expect["stop"]));
    assert_eq!(reply.cut_off, is_cut, "{id}");
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn every_recorded_reply_is_read_whole_and_a_byte_at_a_time() {
    let folder = remitrun_testkit::shared("data/replies");
    let files = ["pydantic-ai.jsonl", "rig.jsonl"]
        .map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
    let mut count = 0;
    for line in files.iter().flat_map(|file| file.lines()) {
        let case: Value = serde_json::from_str(line).unwrap();
        let (id, body, expect) = (text(&case["id"]), text(&case["body"]), &case["expect"]);
        let api: Api = text(&case["api"]).parse().unwrap();
        for chunk_size in [body.len(), 1] {
            let outcome = match case["status"].as_u64().unwrap() {
                200 => decode(api, body, chunk_size),
                status => Err(ModelError::from_status(
                    status as u16,
                    &serde_json::from_str(body).unwrap(),
                    None,
                )),
            };
            match outcome {
                Ok(reply) => {
                    assert!(expect["error"].is_null(), "{id}");
                    check_reply(id, api, &reply, expect);
                }
                Err(error) => {
                    let words = expect["error"]["message"]
                        .as_str()
                        .unwrap_or_else(|| panic!("{id}: {error}"));
                    // The words of a 401 may hold part of the key.
                    assert_eq!(
                        error.to_string().contains(words),
                        case["status"] != 401,
                        "{id}: {error}"
                    );
                }
            }
        }
        count += 1;
    }
    assert_eq!(count, 240);
}

#[test]
fn a_stream_cut_anywhere_gives_no_call_to_run() {
    let stub = json!({ "remit": 1, "name": "s", "version": 1, "scripts": [{ "assistant": "a", "message": "go",
        "turns": [{ "calls": [{ "tool": "pay", "arguments": { "to": "Zoë", "amount": 1200, "dry_run": true } }] }] }] });
    let stub = serde_json::from_value(stub).unwrap();
    let request =
        json!({ "stream": true, "input": "go", "messages": [{ "role": "user", "content": "go" }] })
            .to_string();
    for api in Api::ALL {
        let body = crate::stand_in::respond(&stub, api, request.as_bytes(), |_| None).body;
        let whole = decode(api, &body, 7).unwrap();
        assert_eq!((whole.calls.len(), whole.cut_off), (1, false));
        for ending in ["\r\n", "\r"] {
            assert_eq!(
                decode(api, &format!(": hello\n\n{body}").replace('\n', ending), 1).unwrap(),
                whole
            );
        }
        // Neither what stands before the first event, nor after the last, depends on the chunks.
        let padded = format!(" {body}data: {{\"error\":\"late\"}}\n\n");
        for size in [1, 4096] {
            assert_eq!(decode(api, &padded, size).unwrap(), whole, "{api} by {size}");
        }
        for end in (0..body.len()).filter(|end| body.is_char_boundary(*end)).step_by(3) {
            match decode(api, &body[..end], 4096) {
                Ok(reply) => assert_eq!(reply.calls, whole.calls, "{api} at {end}"),
                Err(error) => assert_eq!(error.charge(), crate::Charge::Unknown),
            }
        }
    }
}
