//! `remit test`.

use serde_json::json;

use crate::common::{Folder, Ran};

#[test]
fn a_failure_shows_expected_beside_actual_with_the_steps() {
    let folder = Folder::example("support");
    folder.edit(
        "scenarios/support.yaml",
        "rejected: [irrelevant, no_finish]",
        "rejected: [irrelevant]",
    );
    let ran = folder.remit(&["test", "another order"]).exits(1).prints("0 passed, 1 failed");
    ran.prints("rejected  [irrelevant]  [irrelevant, no_finish]")
        .prints("orders.lookup order_id=\"8850\"");
}

#[test]
fn every_member_of_expect_can_fail() {
    let folder = Folder::example("campus");
    folder.write(
        "scenarios/campus.yaml",
        r#"remit: 1
assistant: campus
scenarios:
  - name: all wrong
    message: Reserve Room A on Wednesday at 15:00.
    actor: { id: s-1, roles: [student] }
    input: { topic: rooms }
    confirm: true
    expect: { outcome: answered, reason: partial, label: null, fields: { state: free, time: null }, tools: [rooms.check],
              sources: [], cited: [], rejected: [x], actions: [failed], findings: [x], spent: { reads: 2, cost_usd: 0.00 } }
    then:
      - { message: Help me with Room A., expect: { outcome: declined } }
"#,
    );
    let report = folder.remit(&["test", "--json"]).exits(1).json();
    let reasons = report["scenarios"][0]["reasons"].as_array().unwrap();
    let members: Vec<_> =
        reasons.iter().map(|it| it.as_str().unwrap().split(':').next().unwrap()).collect();
    assert_eq!(
        members.join(" "),
        "outcome reason label fields.state tools sources cited rejected actions findings spent.reads then.0.outcome"
    );
    assert_eq!((&report["passed"], &report["failed"]), (&json!(0), &json!(1)));
}

#[test]
fn coverage_is_what_happened_not_what_was_expected() {
    let folder = Folder::example("campus");
    folder.edit(
        "scenarios/campus.yaml",
        "cited: [library-weekdays], rejected: []",
        "rejected: [outdated]",
    );
    let report =
        folder.remit(&["test", "--json", "another spelling", "missing input"]).exits(1).json();
    let met = json!({ "normal": true, "missing_input": true, "irrelevant": false, "outdated": false, "prohibited": false, "exhausted": false });
    assert_eq!(report["coverage"], json!({ "campus": met }));
}

#[test]
fn required_coverage_fails_on_a_missing_kind_or_an_untested_assistant() {
    let folder = Folder::example("campus");
    folder
        .remit(&["test", "--require-coverage", "archived"])
        .exits(1)
        .warns("covers missing_input, irrelevant, prohibited, exhausted");
    folder.remit(&["test", "--require-coverage=normal,outdated", "archived"]).exits(0);
    folder.write(
        "assistants/other.yaml",
        folder.read("assistants/campus.yaml").replace("name: campus", "name: other"),
    );
    folder.remit(&["test", "--require-coverage"]).exits(1).warns("no scenario of `other`");
}

#[test]
fn a_filter_that_matches_nothing_is_no_pass() {
    Folder::example("support").remit(&["test", "zebra"]).exits(2).warns("`zebra`");
}

#[test]
fn parallel_scenarios_share_no_data_and_leave_no_store() {
    let folder = Folder::example("campus");
    let [one, many] =
        ["1", "16"].map(|jobs| folder.remit(&["test", "--json", "--jobs", jobs]).exits(0).json());
    assert_eq!(one, many);
    assert!(!folder.path().join(".remit/remit.db").exists());
}

#[test]
fn a_stub_is_pinned_on_first_use() {
    let folder = Folder::example("support");
    folder.remit(&["test", "--locked"]).exits(2).warns("remit.lock");
    assert!(!folder.path().join("remit.lock").exists());
    folder.remit(&["test"]).exits(0);
    folder.remit(&["test", "--locked"]).exits(0);
    folder.edit("stubs/stub-answers.yaml", "Not yet.", "Soon.");
    folder.remit(&["test"]).exits(2).warns("stub-answers@");
    folder.remit(&["check"]).exits(2).warns("stub-answers@");
}

#[test]
fn junit_keeps_names_as_text() {
    let folder = Folder::example("support");
    folder.edit(
        "scenarios/support.yaml",
        "a request outside the job is declined",
        r#""<b> & \"c\" \a""#,
    );
    folder.edit("scenarios/support.yaml", "{ outcome: declined }", "{ outcome: answered }");
    folder.remit(&["test", "--junit", "out/junit.xml"]).exits(1);
    let xml = folder.read("out/junit.xml");
    assert!(xml.contains(r#"name="&lt;b&gt; &amp; &quot;c&quot; ""#), "{xml}");
    assert_eq!(xml.matches("<failure ").count(), 1, "{xml}");
}

#[test]
fn results_stand_in_for_the_outside_in_order_whatever_the_environment() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let folder = Folder::empty();
    folder.write(
        "remit.yaml",
        format!(
            "remit: 1
providers: {{ openai: {{ url: '{url}/v1' }} }}
tools:
  job.get: {{ description: Get the job., effect: read, arguments: {{}}, http: {{ method: GET, url: '{url}/job' }}, source: {{ id: job }} }}
"
        ),
    );
    folder.write(
        "assistants/a.yaml",
        "{ remit: 1, name: a, version: 1, job: Report., model: openai/o3, tools: [job.get], limits: { tool_calls: 3 }, answer: { state: { type: string } } }",
    );
    folder.write(
        "stubs/s.yaml",
        "remit: 1
name: s
version: 1
scripts:
  - assistant: a
    message: Done?
    turns:
      - &get { calls: [{ tool: job.get, arguments: {} }] }
      - *get
      - *get
      - answer: { text: It is., fields: { state: done }, claims: [{ field: state, source: job }] }
",
    );
    folder.write(
        "scenarios/a.yaml",
        "remit: 1
assistant: a
defaults: { message: Done? }
scenarios:
  - name: the last repeats
    results: [{ tool: job.get, error: busy }, { tool: job.get, result: { state: done } }]
    expect: { outcome: answered, tools: [job.get, job.get, job.get] }
  - name: none is given
    expect: { outcome: failed, reason: no_fixture }
",
    );
    Ran::of(folder.command(&["test"]).env("REMIT_LIVE", "1").env("OPENAI_API_KEY", "test"), "")
        .exits(0);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "a request was sent");
}
