//! `remit smoke` and `remit eval`, with the stand-in server as the live model.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::common::{Folder, REMIT, Ran};

/// Runs `remit` live against the project's own stub.
fn live(folder: &Folder, api: &str, arguments: &str) -> Ran {
    let client = format!(
        "unset REMIT_STUB; LOCAL_MODEL_API={api} LOCAL_MODEL_URL=$REMIT_STUB_URL '{REMIT}' {arguments} --live --model local/m"
    );
    folder.remit(&["stub", "--stub", "analyst-answers@1", "--", "sh", "-c", &client])
}

fn analyst(cases: Value) -> Folder {
    let folder = Folder::example("analyst");
    folder.edit("remit.yaml", ", small_model: true", "");
    folder.write(
        "evals/some.yaml",
        json!({ "remit": 1, "assistant": "analyst", "database": "sales", "cases": cases })
            .to_string(),
    );
    folder
}

fn scores(report: &Value) -> Vec<bool> {
    report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["correct"].as_bool().unwrap())
        .collect()
}

#[test]
fn each_missing_prerequisite_is_named_and_the_secret_is_not_read() {
    let vault = TcpListener::bind("127.0.0.1:0").unwrap();
    vault.set_nonblocking(true).unwrap();
    let address = format!("http://{}", vault.local_addr().unwrap());
    let (secret, seed) = ("key: { secret: \"vault:secret/data/model#key\" }", "seed: sales.sql");
    for (key, database, flag, stub_mode, expected) in [
        (secret, seed, "--json", "0", &["live"][..]),
        (secret, seed, "--live", "1", &["stub mode"]),
        ("key: { env: UNSET_KEY }", seed, "--live", "0", &["credential"]),
        (secret, "url: \"sqlite:real.db\"", "--live", "0", &["test copy"]),
        (
            "key: { env: UNSET_KEY }",
            "url: \"sqlite:real.db\"",
            "--json",
            "1",
            &["live", "stub mode", "credential", "test copy"],
        ),
    ] {
        let folder = Folder::example("analyst");
        folder.edit("remit.yaml", "key: none", key);
        folder.edit("remit.yaml", seed, database);
        for (check, must_run) in
            [(&["smoke"][..], false), (&["eval", "evals/sales.yaml", "--must-run"], true)]
        {
            let mut command = folder.command(check);
            command
                .args(["--json", "--model", "local/m"])
                .args((flag == "--live").then_some(flag))
                .env("REMIT_STUB", stub_mode);
            command.envs([
                ("VAULT_ADDR", address.as_str()),
                ("VAULT_TOKEN", "t"),
                ("LOCAL_MODEL_URL", &format!("{address}/v1")),
            ]);
            let report = Ran::of(&mut command, "").exits(must_run.into()).json();
            let missing = report["missing"].as_array().unwrap().iter();
            let kinds: Vec<_> =
                missing.map(|what| what.as_str().unwrap().split(':').next().unwrap()).collect();
            assert_eq!((&report["status"], kinds.as_slice()), (&json!("did-not-run"), expected));
        }
    }
    assert!(vault.accept().is_err(), "the secret store or the model was reached");
}

#[test]
fn smoke_runs_over_each_api_and_is_in_the_log() {
    let folder = analyst(json!([]));
    for api in ["anthropic-messages", "openai-responses", "openai-chat"] {
        assert_eq!(scores(&live(&folder, api, "smoke --json").exits(0).json()), [true], "{api}");
    }
    assert_eq!(folder.remit(&["log", "--json"]).json_lines().len(), 3);
    folder.edit("scenarios/analyst.yaml", "number: 5", "number: 6");
    live(&folder, "openai-chat", "smoke").exits(0).prints("0 of 1 correct");
}

#[test]
fn the_log_shows_the_contract_as_it_was_when_it_ran() {
    let folder = analyst(json!([]));
    let report = live(&folder, "openai-chat", "smoke --json").exits(0).json();
    let run = report["cases"][0]["results"][0]["run"].as_str().unwrap();
    folder.edit("assistants/analyst.yaml", "bakery", "brewery");
    let shown = folder.remit(&["log", run, "--contract"]).exits(0).prints("bakery's sales by");
    assert!(!shown.stdout.contains("brewery"));
    assert!(folder.remit(&["log", run, "--contract", "--json"]).exits(0).json().is_object());

    let scripted = folder.remit(&["run", "analyst", "Name the cakes.", "--json"]).json();
    folder
        .remit(&["log", scripted["run"].as_str().unwrap(), "--contract"])
        .exits(1)
        .warns("has not run live");
}

#[test]
fn a_wrong_answer_is_a_score_and_shows_its_rows() {
    let folder = analyst(json!([
        { "message": "How many products are there?", "reference": "select 5.0 as other_name" },
        { "message": "Name the cakes.", "records": ["cheesecake", "pretzel"] },
        { "message": "How did it sell?", "records": [] },
    ]));
    let report = live(
        &folder,
        "openai-chat",
        "eval evals/some.yaml --json --repeat 2 --jobs 3 --junit reports/out.xml",
    )
    .exits(0)
    .json();
    assert_eq!(scores(&report), [true, true, false, false, false, false]);
    assert!(
        folder.read("reports/out.xml").contains(r#"errors="0" failures="4""#)
            || folder.read("reports/out.xml").contains(r#"failures="4" errors="0""#)
    );
    let ran = live(&folder, "openai-chat", "eval evals/some.yaml --record").exits(0);
    ran.prints(r#"missing ["pretzel"]"#)
        .prints(r#"extra   ["apple tart"]"#)
        .prints("1 of 3 correct: 33%")
        .warns("recorded the stub analyst-answers@2");
    folder.remit(&["test"]).exits(0).prints("8 passed");
}

#[test]
fn a_broken_harness_is_no_score() {
    let folder = analyst(
        json!([{ "message": "How many products are there?", "reference": "select * from nowhere" }]),
    );
    live(&folder, "openai-chat", "eval evals/some.yaml")
        .exits(2)
        .warns("the reference fails")
        .warns("served 0 turns");

    // The provider refuses the request. No query ran, and that must not pass for the empty result.
    let folder = analyst(json!([{ "message": "Nobody scripted this.", "records": [] }]));
    let report = live(&folder, "openai-chat", "eval evals/some.yaml --json").exits(1).json();
    assert_eq!(
        (scores(&report), &report["summary"]["errors"], &report["summary"]["accuracy"]),
        (vec![false], &json!(1), &Value::Null)
    );
}

#[test]
fn a_live_check_leaves_no_pause_to_be_confirmed() {
    let folder = Folder::example("campus");
    folder.edit("remit.yaml", "databases:", "providers:\n  local: { api: openai-chat, url: \"${REMIT_STUB_URL:-http://127.0.0.1:1/v1}\", key: none, prices: free }\ndatabases:");
    let scenario = json!({ "name": "a", "message": "Reserve Room A on Wednesday at 15:00.", "actor": { "id": "s-1", "roles": ["student"] }, "input": { "topic": "rooms" }, "expect": { "outcome": "awaiting-confirmation" } });
    folder.write(
        "scenarios/a.yaml",
        json!({ "remit": 1, "assistant": "campus", "scenarios": [scenario] }).to_string(),
    );
    let client = format!("unset REMIT_STUB; '{REMIT}' smoke --live --model local/m");
    folder.remit(&["stub", "--", "sh", "-c", &client]).exits(0).prints("1 of 1 correct");
    assert_eq!(folder.remit(&["log", "--json"]).json()["reason"], "not_confirmed");
}
