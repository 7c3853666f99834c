//! `remit stub`, recording, and the worst case that `remit check` ends with.

use remitrun_harness::record::next_version;
use remitrun_project::files;
use remitrun_runtime::Project;
use serde_json::{Value, json};

use crate::common::{Folder, REMIT, Ran};

/// A shell line that runs `remit` live against the stand-in that it is started by.
fn live(arguments: &str) -> String {
    format!(
        "unset REMIT_STUB; LOCAL_MODEL_URL=$REMIT_STUB_URL '{REMIT}' {arguments} --live --model local/m"
    )
}

#[test]
fn two_hundred_concurrent_conversations_each_get_their_own_turns() {
    let folder = Folder::example("support");
    let script = |number: usize| {
        let search = json!({ "calls": [{ "tool": "docs.search", "arguments": { "query": "returns" } }], "delay": "20ms" });
        let mut turns = vec![search; number % 4];
        turns.push(json!({ "decline": { "text": format!("No to {number}.") }, "delay": "300ms" }));
        json!({ "assistant": "support", "message": format!("Question {number}"), "turns": turns })
    };
    let stub = json!({ "remit": 1, "name": "many", "version": 1, "scripts": (0..200).map(script).collect::<Vec<_>>() });
    folder.write("stubs/many.yaml", stub.to_string());
    let request = |number| {
        format!("{}\n", json!({ "assistant": "support", "message": format!("Question {number}") }))
    };
    folder.write("requests.jsonl", (0..200).map(request).collect::<String>());

    let client = live("run --batch requests.jsonl --jobs 200");
    let results = folder
        .remit(&["stub", "--stub", "many@1", "--", "sh", "-c", &client])
        .exits(0)
        .warns("served 500 turns")
        .json_lines();
    let got: Vec<_> = results
        .iter()
        .map(|result| (result["text"].clone(), result["spent"]["attempts"].clone()))
        .collect();
    assert_eq!(
        got,
        (0..200)
            .map(|number| (json!(format!("No to {number}.")), json!(number % 4 + 1)))
            .collect::<Vec<_>>()
    );
}

#[test]
fn the_command_gets_no_real_key_and_gives_the_status() {
    let folder = Folder::example("support");
    let mut command = folder.command(&["stub", "--", "sh", "-c", "env; exit 7"]);
    command
        .envs(
            ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
                .map(|name| (name, "the-real-one")),
        )
        .env("REMIT_LIVE", "1");
    let ran = Ran::of(&mut command, "")
        .exits(7)
        .prints("REMIT_STUB=1\n")
        .prints("OPENAI_BASE_URL=http://127.0.0.1:")
        .prints("ANTHROPIC_BASE_URL=http://127.0.0.1:");
    assert!(!ran.stdout.contains("the-real-one") && !ran.stdout.contains("REMIT_LIVE"));
    folder.remit(&["stub", "--", "no-such-program"]).exits(2).warns("cannot run `no-such-program`");
}

#[test]
fn it_says_what_the_run_would_have_cost_and_what_it_could_not_play() {
    let folder = Folder::example("support");
    let ask = |message: &str| {
        folder.remit(&[
            "stub",
            "--",
            "sh",
            "-c",
            &live(&format!("run support '{message}' --actor c-17")),
        ])
    };
    ask("Where is order 8841?").exits(0).warns("would have cost $0.00329");
    ask("Where is order 8842?")
        .exits(1)
        .warns("the nearest is `Where is order 8841?`")
        .warns("1 with no turn to play");
}

#[test]
fn a_recorded_conversation_replays_the_same_and_holds_no_key() {
    let folder = Folder::example("campus");
    let provider = "providers:\n  local: { api: openai-responses, url: \"${LOCAL_MODEL_URL:-http://127.0.0.1:1/v1}\", key: none, prices: { m: { input: 2, output: 9 } } }\ndatabases:";
    folder.edit("remit.yaml", "databases:", provider);
    folder.edit("stubs/campus-answers.yaml", "text: It is yours.\n          fields: { state: \"reserved\" }\n          claims: [{ field: state, source: \"room-A-Wednesday-15:00\" }]\n",
        "text: It is yours, open-sesame.\n          fields: { state: \"reserved\" }\n          claims: [{ field: state, source: \"room-A-Wednesday-15:00\" }]\n        usage: { input: 500, output: 100 }\n");
    let pinned = folder.read("stubs/campus-answers.yaml");
    let chat = live("chat campus --actor s-1 --role student --input topic=rooms --json --record");
    let mut command = folder.command(&["stub", "--", "sh", "-c", &chat]);
    let ran = Ran::of(
        command.env("DOOR_TOKEN", "open-sesame"),
        "Help me with Room A.\nReserve Room A on Wednesday at 15:00.\nyes\n",
    );
    let ran = ran.exits(0).warns("recorded the stub campus-answers@2");
    assert!(!ran.stderr.contains("differs"), "{}", ran.stderr);
    let last = ran.json_lines().pop().unwrap();
    assert_eq!((&last["outcome"], &last["spent"]["cost_usd"]), (&json!("acted"), &json!("0.0019")));

    assert_eq!(folder.read("stubs/campus-answers.yaml"), pinned);
    assert!(!folder.read("stubs/campus-answers-2.yaml").contains("open-sesame"));
    let scenario = folder.read("scenarios/campus-answers-2.yaml");
    assert!(
        ["confirm: true", "outcome: acted", "0.0019"].iter().all(|part| scenario.contains(part)),
        "{scenario}"
    );
    folder.remit(&["test", "--locked"]).exits(0).prints("campus-answers-2.yaml");
}

#[test]
fn a_recording_takes_the_next_free_version_of_the_projects_own_stub() {
    let folder = Folder::example("support");
    folder.write("stubs/lab/try.yaml", "{ remit: 1, name: lab-try, version: 1, scripts: [] }");
    let stub = Project::load(folder.path()).unwrap().stub(None).unwrap();
    let [next, after] = [1, 2].map(|step| stub.version + step);
    let name = &stub.name;
    let pins = format!("{name}@{next}: x, {name}@{after}0: x, old-{name}@{after}: x");
    folder.write("remit.lock", format!("{{ remit: 1, stubs: {{ {pins} }} }}"));

    let project = Project::load(folder.path()).unwrap();
    assert_eq!(next_version(&project, None).unwrap().id(), format!("{name}@{after}"));
    let too_long = next_version(&project, Some(&"a".repeat(101))).unwrap_err();
    assert!(too_long.to_string().contains("no name for a stub"));
}

#[test]
fn the_worst_case_of_a_huge_limit_is_worked_out() {
    let folder = Folder::example("campus");
    let cost = || -> f64 {
        let checked = folder.remit(&["check", "--json"]).exits(0).json();
        checked["assistants"][0]["worst_case"]["cost_usd"].as_str().unwrap().parse().unwrap()
    };
    let mut contract =
        files::parse_yaml("", &folder.read("assistants/campus.yaml")).unwrap().to_json();
    let costs = [1000, 1001, u32::MAX].map(|attempts| {
        contract["limits"]["attempts"] = attempts.into();
        folder.write("assistants/campus.yaml", contract.to_string());
        cost()
    });
    assert!(costs[0] < costs[1] && costs[1] * 1e6 < costs[2], "{costs:?}");
}

#[test]
fn the_worst_case_is_that_of_the_dearest_fallback() {
    let folder = Folder::example("campus");
    let prices = "{ cheap: { input: 1, output: 1 }, dear: { input: 9, output: 9 } }";
    let provider = format!(
        "{{ api: openai-chat, url: 'http://127.0.0.1:1/v1', key: none, prices: {prices} }}"
    );
    let mut project = files::parse_yaml("", &folder.read("remit.yaml")).unwrap().to_json();
    project["providers"]["own"] = files::parse_yaml("", &provider).unwrap().to_json();
    folder.write("remit.yaml", project.to_string());
    let mut contract =
        files::parse_yaml("", &folder.read("assistants/campus.yaml")).unwrap().to_json();
    let costs = [("own/cheap", vec![]), ("own/cheap", vec!["own/dear"]), ("own/dear", vec![])];
    let [cheap, with_fallback, dear] = costs.map(|(model, fallback)| {
        (contract["model"], contract["fallback"]) = (model.into(), json!(fallback));
        folder.write("assistants/campus.yaml", contract.to_string());
        let mut checked =
            folder.remit(&["check", "--json"]).exits(0).json()["assistants"][0].take();
        assert_eq!(checked["fallback"], json!(fallback));
        checked["worst_case"]["cost_usd"].take()
    });
    assert!(with_fallback == dear && dear != cheap, "{cheap} {with_fallback} {dear}");
}

#[test]
fn recording_needs_a_live_model() {
    Folder::example("support")
        .remit(&["run", "support", "Write me a poem.", "--record"])
        .exits(2)
        .warns("needs a live model");
}

#[test]
fn the_worst_case_follows_the_contract() {
    let folder = Folder::example("campus");
    let worst = || -> Value {
        folder.remit(&["check", "--json"]).exits(0).json()["assistants"][0]["worst_case"].take()
    };
    let before = worst();
    assert_eq!(
        (&before["unasked_writes"], &before["granted_writes"]),
        (&json!([]), &json!(["rooms.reserve"]))
    );
    assert!(
        before["capped"] == false && before["unchecked"].to_string().contains("no `stated_as`"),
        "{before}"
    );

    folder.edit("assistants/campus.yaml", "authorize: confirm", "authorize: always");
    folder.edit(
        "assistants/campus.yaml",
        "limits: {",
        "evidence: { strict: true, text: true }\nreply: Done.\nlimits: { cost_usd: \"0.1\",",
    );
    let expected = json!({ "unasked_writes": ["rooms.reserve"], "granted_writes": [], "unchecked": ["free text, apart from its figures and its statements of action"], "cost_usd": "0.1", "capped": true });
    assert_eq!(worst(), expected);
    folder.remit(&["check"]).exits(0).prints("The worst case of campus");
}
