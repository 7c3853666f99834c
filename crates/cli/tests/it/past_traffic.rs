//! Trying a changed contract on Remit's own conversations.

use serde_json::{Value, json};

use crate::common::Folder;

/// Each step's verdict and codes. Whether a person was there to ask is not in a transcript.
fn verdicts(steps: &Value) -> Vec<Value> {
    let steps = steps.as_array().unwrap().iter();
    steps.map(|step| json!([step["tool"], step["verdict"] == "rejected", step["codes"]])).collect()
}

#[test]
fn an_audit_of_the_exported_conversations_gives_the_verdicts_of_their_runs() {
    for example in ["support", "campus"] {
        let folder = Folder::example(example);
        let project = remitrun_runtime::Project::load(folder.path()).unwrap();
        let scenarios = remitrun_harness::scenario::load(&project).unwrap();
        let requests = scenarios.iter().map(|scenario| {
            let request = scenario.first.request.clone().conversation(&scenario.name);
            format!("{}\n", json!(request))
        });
        let batch = ["run", "--batch", "-"];
        let results = folder.remit_with_input(&batch, requests.collect::<String>()).json_lines();
        let exported = folder.remit(&["log", "--transcripts"]).exits(0).stdout;
        let audited =
            folder.remit_with_input(&["audit", example, "-", "--json"], exported).json_lines();

        let (mut compared, mut rejected) = (0, 0);
        for (scenario, result) in scenarios.iter().zip(&results) {
            if result["outcome"] == "answered" || result["outcome"] == "acted" {
                let audited = audited.iter().find(|it| it["id"] == *scenario.name).unwrap();
                let live = verdicts(&result["steps"]);
                assert_eq!(verdicts(&audited["steps"]), live, "{}", scenario.name);
                (compared, rejected) =
                    (compared + 1, rejected + live.iter().filter(|it| it[1] == true).count());
            }
        }
        assert!(compared > 2 && rejected > 0, "{example}: {compared}, {rejected}");
    }
}

fn two_customers() -> Folder {
    let folder = Folder::empty();
    folder.remit(&["init", "."]).exits(0);
    let ask = |actor: &str, conversation: Value| {
        let actor = json!({ "id": actor, "roles": ["customer"] });
        json!({ "assistant": "support", "message": "Where is order 1001?", "actor": actor, "conversation": conversation })
    };
    let requests = [
        ask("c-1", json!("a")),
        ask("c-1", json!("a")),
        ask("c-2", json!("a")),
        ask("c-1", Value::Null),
    ];
    folder
        .remit_with_input(&["run", "--batch", "-"], requests.map(|it| format!("{it}\n")).concat());
    folder
}

#[test]
fn each_retained_conversation_is_written_once_with_its_actor() {
    let folder = two_customers();
    let all = folder.remit(&["log", "--transcripts"]).exits(0).warns("1 run left out").json_lines();
    assert_eq!(all.len(), 2);
    let own = folder.remit(&["log", "--transcripts", "--actor", "c-1"]).json();
    assert_eq!(own["actor"], json!({ "id": "c-1", "roles": ["customer"], "tenant": null }));
    let asked = own["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "user");
    assert_eq!(asked.count(), 2);
}

#[test]
fn against_shows_only_the_steps_whose_verdict_changes() {
    let old = two_customers();
    let new = Folder::copy_of(old.path());
    new.write("past.jsonl", old.remit(&["log", "--transcripts", "--actor", "c-1"]).stdout);
    let against = |more: &[&str]| {
        let args = ["audit", "support", "past.jsonl", "--against", old.path().to_str().unwrap()];
        new.remit(&[&args[..], more].concat())
    };
    against(&["--fail-on", "any"])
        .exits(0)
        .prints("1 conversation, 4 steps: 0 with another verdict");
    assert_eq!(against(&["--json"]).stdout, "");

    new.edit("assistants/support.yaml", "orders.lookup", "{ tool: orders.lookup, roles: [clerk] }");
    against(&["--fail-on", "any"]).exits(1).prints("allowed → rejected (not_permitted)");
    let steps = against(&["--json"]).exits(0).json()["steps"].take();
    let brief = |it: &Value| json!([it["message_index"], it["against"]["verdict"], it["verdict"]]);
    let brief: Value = steps.as_array().unwrap().iter().map(brief).collect();
    assert_eq!(brief, json!([[1, "allowed", "rejected"], [6, "allowed", "rejected"]]));

    new.remit(&["audit", "support", "past.jsonl", "--against", "nowhere"])
        .exits(2)
        .warns("nowhere");
}

#[test]
fn text_beside_calls_is_a_change_whichever_contract_rejects_it() {
    let (strict, lax) = (Folder::example("retail"), Folder::example("retail"));
    lax.edit("assistants/retail.yaml", "evidence: { text: true }", "");
    let call =
        json!({ "id": "a", "function": { "name": "list_all_product_types", "arguments": "{}" } });
    let messages = json!([
        { "role": "user", "content": "Hello" },
        { "role": "assistant", "content": "You get $9,999.", "tool_calls": [call] },
    ]);
    for (tried, other, verdict) in [(&strict, &lax, "rejected"), (&lax, &strict, "allowed")] {
        let args = ["audit", "retail", "-", "--json", "--against", other.path().to_str().unwrap()];
        let steps = tried.remit_with_input(&args, messages.to_string()).json()["steps"].take();
        assert_eq!(
            json!([steps[0]["tool"], steps[0]["verdict"], steps[1]]),
            json!(["answer", verdict, null])
        );
    }
}
