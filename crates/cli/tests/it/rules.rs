//! `remit rules`, on plain files and in a project.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::Folder;

const REFUNDS: &str = "rules/refunds.ruleset.yaml";
const TRANSFER: &str = "rules/payments-transfer.ruleset.yaml";

fn thirty_thousand() -> Value {
    let data = json!({
        "type": "domestic", "amount": 30000, "currency": "USD", "memo": "rent",
        "beneficiary": { "name": "Ida Berg", "country": "US" },
    });
    json!({ "entity": "Transfer", "operation": "create", "data": data, "actor": { "id": "u-1", "roles": ["teller"] } })
}

#[test]
fn a_tellers_30000_is_denied_by_the_tool_the_gate_and_the_command_alike() {
    let bank = Folder::example("bank");
    let evaluate = ["rules", "evaluate", "--ruleset", "acme.payments.transfer"];
    let evaluation =
        bank.remit_with_input(&evaluate, thirty_thousand().to_string()).exits(0).json();
    assert_eq!(
        (&evaluation["decision"], &evaluation["findings"][0]["code"]),
        (&json!("deny"), &json!("ORG-TRF-002"))
    );

    let teller = ["--json", "--actor", "u-1", "--role", "teller", "--grant", "transfers.create"];
    let run =
        |message| bank.remit(&[&["run", "teller", message][..], &teller].concat()).exits(0).json();
    // The answer's fields are accepted only because the tool's result holds them.
    let asked = run("Can I send 30,000 to Ida Berg?");
    assert_eq!(asked["fields"], json!({ "decision": "deny", "code": "ORG-TRF-002" }));
    let source = "rules:acme.payments.transfer:Transfer:create";
    assert_eq!(asked["provenance"]["sources"], json!([source]));
    let sent = run("Send 30,000 to Ida Berg.");
    assert_eq!(
        (&sent["actions"][0]["status"], &sent["provenance"]["tools"]),
        (&json!("denied"), &json!([]))
    );
    assert_eq!(sent["actions"][0]["findings"], evaluation["findings"]);
}

#[test]
fn a_gate_on_what_the_rules_do_not_know_is_a_load_error() {
    for (old, new) in [
        ("shop.refunds", "shop.refund"),
        ("entity: Refund", "entity: refund"),
        ("operation: create", "operation: Create"),
    ] {
        let shop = Folder::example("refunds");
        shop.edit("remit.yaml", old, new);
        shop.remit(&["check"]).exits(2).warns("did you mean");
    }
}

#[test]
fn check_needs_no_project_and_reports_as_the_format_says() {
    let folder = Folder::copy_of(&remitrun_testkit::root().join("examples/bank/rules"));
    let report = folder
        .remit(&["rules", "check", "payments-transfer.ruleset.yaml", "--json"])
        .exits(0)
        .json();
    let file = &report["files"][0];
    assert_eq!(
        (&report["ok"], &file["problems"], &file["failures"]),
        (&json!(true), &json!([]), &json!([]))
    );
    let Value::String(checksum) = &file["checksum"] else { panic!("{file}") };
    let (rules, client, tests) = (&file["rules"], &file["clientRules"], &file["tests"]);
    let heading = format!(
        "acme.payments.transfer@1.0.0  {checksum:.19}...  {rules} rules ({client} client-safe), 4 params\n"
    );
    let ran = folder.remit(&["rules", "check"]).exits(0).prints(&heading);
    ran.prints(&format!("{tests} golden tests, 0 failed"))
        .prints("warning HIDDEN_BY_VIEW: org.transfer.amount-limit");
}

#[test]
fn check_fails_with_the_file_place_and_cause() {
    let base = "rules/acme-org-base.ruleset.yaml";
    for (file, old, new, printed) in [
        (
            TRANSFER,
            "Amount: 25000",
            "Amount: 60000",
            "PARAM_LOOSENED: `maxTransferAmount` is 50000",
        ),
        (TRANSFER, "Amount: 25000", "Amount: 35000", "FAIL  "),
        (TRANSFER, "owner: retail-payments", "owner: no", "YAML_NOT_PORTABLE"),
        (TRANSFER, "# The feature", "\u{feff}# The feature", "byte order mark"),
        (TRANSFER, "delete: deleteTransfer", "delete: getTransfer", "BINDING_MISMATCH"),
        (base, "var: data.memo", "var: data.meme", "--> rules/acme-org-base.ruleset.yaml:"),
        (base, "kind: RuleSet", "kind: [", "invalid YAML"),
        ("rules/payments.openapi.yaml", "info:", "info: [", "--> rules/payments.openapi.yaml:"),
    ] {
        let bank = Folder::example("bank");
        bank.edit(file, old, new);
        bank.remit(&["rules", "check", TRANSFER]).exits(1).prints(printed);
    }
    let report =
        Folder::empty().remit(&["rules", "check", "absent.yaml", "--json"]).exits(1).json();
    assert_eq!(report["files"][0]["readError"], "cannot read the file: it does not exist");
}

#[test]
fn a_bundle_and_a_manifest_evaluate_as_their_ruleset_does() {
    let bank = Folder::example("bank");
    bank.write("request.json", thirty_thousand().to_string());
    bank.remit(&["rules", "compile", TRANSFER, "-o", "b.json"]).exits(0);
    bank.remit(&["rules", "compile", TRANSFER, "-o", "new/b.json"]).exits(0);
    assert_eq!(bank.read("new/b.json"), bank.read("b.json"));
    bank.remit(&["rules", "compile", "--all"]).exits(0);
    assert_eq!(bank.read("bundles/acme.payments.transfer.bundle.json"), bank.read("b.json"));
    assert_eq!(bank.remit(&["rules", "manifest", TRANSFER]).exits(0).json()["channel"], "client");
    bank.remit(&["rules", "manifest", "--bundle=b.json", "--channel=server", "-o", "m.json"])
        .exits(0);

    let evaluate =
        |flag, file| bank.remit(&["rules", "evaluate", "request.json", flag, file]).exits(0).json();
    assert_eq!(evaluate("--bundle", "b.json"), evaluate("--ruleset", TRANSFER));
    assert_eq!(evaluate("--manifest", "m.json"), evaluate("--ruleset", TRANSFER));

    let from_bundle = ["rules", "evaluate", "--bundle", "b.json"];
    let unknown =
        bank.remit_with_input(&from_bundle, r#"{"entity":"Transfer","operation":"Create"}"#);
    unknown.exits(0).prints("\"allow\"").warns("did you mean `create`?");
    bank.remit_with_input(&from_bundle, "{}").exits(1).warns("`entity` must be a string");
    bank.remit(&["rules", "evaluate", "--bundle", "m.json", "request.json"])
        .exits(1)
        .warns("BUNDLE_UNSUPPORTED");
    bank.remit(&["rules", "evaluate"]).exits(2);
    bank.remit(&["rules", "compile", TRANSFER, "-o", TRANSFER]).exits(2);
}

#[test]
fn the_engine_replies_to_each_line_before_the_next_is_sent() {
    let folder = Folder::empty();
    let mut engine = folder
        .command(&["rules", "engine"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut replies) =
        (engine.stdin.take().unwrap(), BufReader::new(engine.stdout.take().unwrap()).lines());
    let too_long = [vec![b'x'; 33 << 20], vec![b'\n']].concat();
    let last = b"{\"id\":1,\"command\":\"expression\",\"expr\":2}\r\n\n";
    for (line, reply) in [
        (&b"\xff\n"[..], "not UTF-8"),
        (&too_long, "is longer than"),
        (last, r#"{"id":1,"ok":true,"result":2}"#),
    ] {
        input.write_all(line).unwrap();
        assert!(replies.next().unwrap().unwrap().contains(reply), "{reply}");
    }
    drop(input);
    assert!(replies.next().is_none() && engine.wait().unwrap().success());
}

#[test]
fn tools_prints_four_definitions() {
    let printed = Folder::empty().remit(&["rules", "tools"]).exits(0).json();
    let all = printed["tools"].as_array().unwrap().iter().chain([&printed["response_format"]]);
    let names: Vec<_> = all.map(|definition| &definition["name"]).collect();
    assert_eq!(names, ["list_rules", "evaluate_rules", "explain_rule", "rule_draft"]);
}

#[test]
fn a_bad_short_expression_is_shown_with_a_caret() {
    let shop = Folder::example("refunds");
    shop.edit(REFUNDS, "> 0 &&", "> 0 and");
    let shown = "|  data.amount > 0 and data.amount <= params.cap\n     |                  ^\n    help: write `&&`";
    shop.remit(&["rules", "check"]).exits(1).prints("refunds.ruleset.yaml:17:38").prints(shown);
}
