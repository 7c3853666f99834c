//! Reading YAML, and running golden tests.

use remitrun_rules::{Document, MAX_INPUT_BYTES, Ruleset};
use serde_json::json;

use crate::common::{codes, document, rule};

#[test]
fn what_readers_disagree_on_is_not_portable() {
    let scalars = [
        "no",
        "on",
        "yes",
        "012",
        "0o17",
        "1e3",
        "1_000",
        "12:30",
        "2026-10-03",
        "-.5",
        "!!str 1",
        "&x 1",
    ];
    let others = ["a: 1\na: 2", "a: 1\n---\na: 2", "\u{feff}a: 1", "<<: { a: 1 }", "on: 1"]
        .map(String::from);
    for text in scalars.map(|scalar| format!("a: {scalar}")).into_iter().chain(others) {
        assert_eq!(
            codes(Document::from_yaml(&text).unwrap().unportable()),
            ["YAML_NOT_PORTABLE"],
            "{text}"
        );
    }
    for text in
        [Document::from_yaml("a: 0.1234567890123456"), Document::from_json("[9007199254740993]")]
    {
        assert_eq!(codes(text.unwrap().unportable()), ["NUMBER_NOT_PORTABLE"]);
    }
}

#[test]
fn the_rest_is_read_by_the_core_schema() {
    let read = Document::from_yaml(
        "a: ['no', \"012\", 1.0.0, 0.50, -3, 1.5e+3, 0x1F, ~, True, n, inf, 100000000000000000000]",
    )
    .unwrap();
    assert_eq!(read.unportable(), []);
    assert_eq!(
        read.value()["a"],
        json!(["no", "012", "1.0.0", 0.5, -3, 1500, 31, null, true, "n", "inf", 1e20])
    );
}

#[test]
fn an_api_document_may_use_anchors() {
    let read = Document::from_yaml("a: &base { x: 1, y: 1 }\nb: { <<: *base, y: 2 }").unwrap();
    assert_eq!(read.value()["b"], json!({ "x": 1, "y": 2 }));
}

#[test]
fn a_golden_test_says_how_it_fails() {
    let mut document = document([rule("a", json!(false))]);
    let test = |expect| json!({ "name": "t", "entity": "T", "operation": "create", "given": { "data": {} }, "expect": expect });
    document["tests"] = json!([
        test(
            json!({ "decision": "deny", "findings": [{ "rule": "a", "blocking": true }], "commands": [] })
        ),
        test(json!({ "decision": "allow", "findings": [] })),
        test(
            json!({ "decision": "deny", "findings": [{ "rule": "a", "code": "T-B" }], "effects": [{ "field": "/n" }], "commands": ["sent"] })
        ),
    ]);
    let results = Ruleset::compile(&document).unwrap().run_tests(&document);
    let reasons: Vec<_> = results.iter().map(|result| result.reasons.join("\n")).collect();
    let third = r#"expected the finding {"rule":"a","code":"T-B"}, got {"rule":"a","code":"T-A"}
expected the effect {"field":"/n"}, got []
expected the commands ["sent"], got []"#;
    assert_eq!(
        reasons,
        ["", "expected `allow`, got `deny`\nexpected 0 findings of `a`, got 1", third]
    );
}

#[test]
fn a_long_document_has_a_bounded_count_of_problems() {
    let read = Document::from_yaml(&"- no\n- 0.1234567890123456\n".repeat(500)).unwrap();
    assert_eq!(read.unportable().len(), 100);
}

#[test]
fn json_has_the_size_limit_of_yaml() {
    let text = " ".repeat(MAX_INPUT_BYTES) + "1";
    for read in [Document::from_json(&text), Document::from_yaml(&text)] {
        assert_eq!(read.unwrap_err().message, "the text is longer than 33554432 bytes");
    }
}
