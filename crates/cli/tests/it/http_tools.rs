//! What an `http` tool sends, and what a scenario can expect of it. Tokens are tested from Python.

use serde_json::{Value, json};

use crate::common::{Folder, Ran};
use crate::service::{Service, desk, go, script};

fn with_headers(url: &str, headers: Value) -> Folder {
    let arguments =
        json!({ "note": { "type": "string", "optional": true }, "page": { "optional": true } });
    let http = json!({ "url": format!("{url}/notes"), "headers": headers });
    desk(&json!({ "notes": { "effect": "read", "arguments": arguments, "http": http } }))
}

#[test]
fn holes_in_headers_are_filled_and_other_braces_stay() {
    let service = Service::start(|_| (200, json!({})));
    let headers = json!({
        "X-Customer": "{actor.tenant}/{actor.id}", "X-Roles": "{actor.roles}", "X-Note": "{args.note}",
        "X-Meta": r#"{"v":{"who":"{actor.id}"},"x":"{{y}} {args}"}"#,
    });
    let folder = with_headers(&service.url, headers);
    script(
        &folder,
        "desk",
        &[("notes", json!({ "note": "für {token}, x", "page": 2 })), ("notes", json!({}))],
    );
    go(&folder, "desk", &json!({ "id": "ann", "tenant": "north", "roles": ["a", "b"] }));

    let seen = service.seen();
    let own =
        |at: usize| seen[at].headers.iter().filter(|it| it.starts_with("x-")).collect::<Vec<_>>();
    let meta = r#"x-meta: {"v":{"who":"ann"},"x":"{{y}} {args}"}"#;
    assert_eq!((&*seen[0].line, &seen[0].body), ("GET /notes?page=2", &Value::Null));
    assert_eq!(own(0), ["x-customer: north/ann", "x-roles: a,b", "x-note: für {token}, x", meta]);
    assert_eq!(own(1), ["x-customer: north/ann", "x-roles: a,b", meta]);

    go(&folder, "desk", &json!({ "id": "ann" }));
    assert_eq!(service.seen().len(), 0, "an actor with no tenant must not be served as nobody's");

    let folder = with_headers(&service.url, json!({ "X-Scope": "{actor.id}/{args.note}" }));
    script(&folder, "desk", &[("notes", json!({}))]);
    go(&folder, "desk", &json!({ "id": "ann" }));
    assert_eq!(service.seen().len(), 0, "the model must not be able to drop the actor's header");
}

#[test]
fn a_value_adds_no_header_and_no_member_of_one() {
    let service = Service::start(|_| (200, json!({})));
    let breaks =
        ["a\r\nX-Admin: 1", "a\nX-Admin: 1", "a\r", "a\0", "a\u{85}b", "a\u{2028}b", " a", "a\t"];
    let long = "a".repeat(9000);
    let cases = [
        (json!({ "X-Note": "{args.note}" }), [&breaks[..], &[&long]].concat()),
        (json!({ "Cookie": "{args.note}" }), vec!["a; admin=1"]),
        (json!({ "X-Who": "id={args.note}" }), vec!["a, admin=1", "a admin=1"]),
        (json!({ "X-Who": "{\"id\":\"{args.note}\"}" }), vec!["a\":\"b", "a\\"]),
    ];
    for (headers, values) in cases {
        let folder = with_headers(&service.url, headers);
        let calls = values.iter().chain(&["fine"]).map(|note| ("notes", json!({ "note": note })));
        script(&folder, "desk", &calls.collect::<Vec<_>>());
        go(&folder, "desk", &json!({ "id": "ann" }));
        let seen = service.seen();
        assert!(seen.len() == 1 && seen[0].headers.concat().contains("fine"), "{seen:?}");
    }

    let folder = with_headers(&service.url, json!({ "X-Customer": "{actor.id}" }));
    script(&folder, "desk", &[("notes", json!({}))]);
    assert_eq!(
        go(&folder, "desk", &json!({ "id": breaks[0] }))["provenance"]["tools"],
        json!(["notes"])
    );
    assert_eq!(service.seen().len(), 0);
}

#[test]
fn a_hole_that_could_steer_a_request_or_leads_nowhere_does_not_load() {
    let cases = [
        ("Host", "{args.note}", "steers the request"),
        ("X-Forwarded-Host", "{actor.tenant}.example.com", "steers the request"),
        ("X_HTTP_Method_Override", "{args.note}", "steers the request"),
        ("Content-Length", "{args.page}", "steers the request"),
        ("{args.note}", "1", "not a header name"),
        ("X-A", "{args.nots}", "did you mean `note`"),
        ("X-A", "{actor.email}", "no member of the actor"),
        ("X-A", "{input.shop}", "bind: { NAME: input.shop }"),
    ];
    for (name, value, words) in cases {
        let folder = with_headers("https://shop.invalid", json!({ name: value }));
        folder.remit(&["check"]).exits(2).warns(words);
    }
}

#[test]
fn a_headers_holes_are_in_the_digest_and_its_text_is_not() {
    let digest = |value: &str| {
        let folder = with_headers("https://shop.invalid", json!({ "X-Who": value }));
        script(&folder, "desk", &[]);
        go(&folder, "desk", &json!({}))["provenance"]["contract"].clone()
    };
    assert_eq!(digest("old-key {actor.id}"), digest("new-key {actor.id}"));
    assert_ne!(digest("{actor.id}"), digest("{args.note}"));
}

const SCENARIO: &str = r##"
remit: 1
assistant: desk
scenarios:
  - name: a tag is put on an order
    message: Go.
    actor: { id: ann }
    results: [{ tool: tag, result: {} }]
    expect:
      outcome: acted
      requests:
        - method: PUT
          url: /orders/%231/tags?notify%5B%5D=a&notify%5B%5D=b
          headers: { X-Customer: ann, authorization: "Bearer {token}", X-Version: 2, Cookie: null }
          body: [gift]
"##;

#[test]
fn a_scenario_expects_the_request_and_sends_none() {
    let service = Service::start(|_| (200, json!({})));
    let http = json!({
        "method": "PUT", "url": format!("{}/orders/{{args.id}}/tags", service.url),
        "query": { "notify[]": "notify" }, "body": "tags",
        "headers": { "X-Customer": "{actor.id}", "Authorization": "Bearer {token}", "X-Version": "${VERSION:-2}" },
    });
    let arguments = json!({ "id": {}, "tags": {}, "notify": {} });
    let folder =
        desk(&json!({ "tag": { "effect": "write", "arguments": arguments, "http": http } }));
    script(
        &folder,
        "desk",
        &[("tag", json!({ "id": "#1", "tags": ["gift"], "notify": ["a", "b"] }))],
    );
    folder.write("scenarios/desk.yaml", SCENARIO);
    folder.remit(&["test"]).exits(0);

    let secret = Ran::of(folder.command(&["test"]).env("VERSION", "a-long-secret"), "");
    assert!(!secret.exits(1).prints("[redacted]").stdout.contains("a-long-secret"));
    for (right, wrong, words) in [
        ("/orders/", "/order/", r#""/order/%231/tags?"#),
        ("PUT", "POST", "requests.0.method"),
        ("{actor.id}", "{args.id}", "requests.0.headers.X-Customer"),
        (r#""body": "tags""#, r#""body": "id""#, "requests.0.body"),
        // The real call could not be sent, so the fixture must not answer it.
        ("{actor.id}", "{actor.tenant}", "needs `actor.tenant`"),
    ] {
        let before = folder.read("remit.yaml");
        folder.edit("remit.yaml", right, wrong);
        folder.remit(&["test"]).exits(1).prints(words);
        folder.write("remit.yaml", before);
    }
    assert_eq!(service.seen().len(), 0);
    folder.edit("scenarios/desk.yaml", "url:", "uri:");
    folder.remit(&["test"]).exits(2).warns("uri");
}

#[test]
fn a_write_for_approvers_that_needs_the_actors_token_is_pointed_out() {
    let folder = Folder::example("retail");
    folder.edit("remit.yaml", "${API_AUTH_KEY:-}", "{token}");
    folder.remit(&["check"]).exits(0).warns("which an approver does not have");
}
