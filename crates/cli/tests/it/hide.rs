//! `source.hide`: what reaches the store, which holds all that the model was sent.

use serde_json::{Value, json};

use crate::service::{Service, desk, go, script, stored};

fn account() -> Value {
    json!({
        "id": "a1", "holder": "Shown Holder", "iban": "SECRET-1",
        "cards": [{ "brand": "Shown Brand", "number": "SECRET-2" }],
        "history": [[{ "pin": "SECRET-3" }]],
        "extra": json!({ "note": "Shown Note", "tax_id": "SECRET-4" }).to_string(),
    })
}

fn tools(url: &str) -> Value {
    let hide =
        ["record.iban", "record.cards.*.number", "record.history.pin", "record.extra.tax_id"];
    let source = json!({ "id": "account-{record.id}", "hide": hide });
    let (url, arguments) = (format!("{url}/{{args.id}}"), json!({ "id": {} }));
    json!({
        "read": { "effect": "read", "arguments": arguments, "source": source, "http": { "url": url } },
        "close": {
            "effect": "write", "arguments": arguments, "source": source, "changes": "account-{args.id}",
            "http": { "method": "POST", "url": url },
        },
    })
}

#[test]
fn no_result_repeated_read_or_error_brings_a_hidden_value_in() {
    let service = Service::start(|seen| match &*seen.line {
        "GET /all" => (200, json!([account(), account()])),
        "GET /refused" => (409, json!({ "why": "Shown Cause", "account": account() })),
        "GET /soft" => (200, json!({ "error": "Shown Error", "iban": "SECRET-5" })),
        "GET /python" => (200, json!("{'holder': 'Shown Text', 'iban': 'SECRET-6'}")),
        _ => (200, account()),
    });
    let folder = desk(&tools(&service.url));
    let reads = ["all", "refused", "soft", "python", "a1"].map(|id| ("read", json!({ "id": id })));
    script(&folder, "desk", &[&reads[..], &[("close", json!({ "id": "a1" }))]].concat());
    let result = go(&folder, "desk", &json!({ "id": "ann" }));

    assert_eq!(result["outcome"], "acted", "{result}");
    let lines: Vec<_> = service.seen().into_iter().skip(4).map(|seen| seen.line).collect();
    assert_eq!(lines, ["GET /a1", "GET /a1", "POST /a1"]);
    let kept = stored(&folder) + &result.to_string();
    assert!(!kept.contains("SECRET"));
    for shown in ["Holder", "Brand", "Note", "Cause", "Error", "Text"] {
        assert!(kept.contains(&format!("Shown {shown}")), "{shown}");
    }
}

#[test]
fn a_hide_that_would_not_hide_is_pointed_out() {
    let with = |hide: Value| {
        let mut tools = tools("https://bank.invalid");
        tools["close"]["source"]["hide"] = hide;
        desk(&tools).remit(&["check"])
    };
    with(json!(["iban"])).exits(2).warns("did you mean `record.iban`");
    with(json!(["args.id"])).exits(2).warns("must start with `record`");
    with(json!(["record"])).exits(2).warns("a path into the record");
    with(json!(["record.id"])).exits(2).warns("which `source` also uses");
    with(json!([])).exits(0).warns("does not hide `record.iban`");

    let analyst = crate::common::Folder::example("analyst");
    analyst.edit("remit.yaml", "    query:", "    source: { hide: [record.name] }\n    query:");
    analyst.remit(&["check"]).exits(2).warns("none can be hidden");
}
