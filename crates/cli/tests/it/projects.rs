//! `remit init` and `remit check`, and the example projects.

use crate::common::Folder;

#[test]
fn a_new_project_runs_and_covers_every_kind() {
    let folder = Folder::empty();
    folder.remit(&["init", "new shop"]).exits(0);
    folder.remit(&["check", "--project", "new shop"]).exits(0).prints("10 scenarios");
    folder
        .remit(&["--project", "new shop", "test", "--require-coverage"])
        .exits(0)
        .prints("10 passed");
    let run = ["run", "support", "Where is order 1001?", "--actor", "c-1", "--project", "new shop"];
    folder.remit(&run).exits(0).prints("Order 1001 has shipped.");
}

#[test]
fn init_overwrites_nothing() {
    let folder = Folder::empty();
    folder.write("a/shop.sql", "mine");
    folder.remit(&["init", "a"]).exits(2).warns("shop.sql` exists already");
    assert_eq!(folder.read("a/shop.sql"), "mine");
    assert!(!folder.path().join("a/remit.yaml").exists());

    folder.write("b/.gitignore", "mine");
    folder.remit(&["init", "b"]).exits(0);
    assert_eq!(folder.read("b/.gitignore"), "mine");
}

#[test]
fn a_tutorial_gets_only_its_own_files_and_overwrites_nothing() {
    let folder = Folder::empty();
    let made = folder.remit(&["init", "a", "--tutorial", "library", "--json"]).exits(0).json();
    assert_eq!(made["files"], serde_json::json!(["service.py", "openapi.yaml"]));
    assert_eq!(std::fs::read_dir(folder.path().join("a")).unwrap().count(), 2);

    folder.write("b/functions.json", "mine");
    folder.remit(&["init", "b", "--tutorial", "agent"]).exits(2).warns("exists already");
    assert!(!folder.path().join("b/agent.py").exists());
}

#[test]
fn the_project_is_found_upward_or_not_at_all() {
    let folder = Folder::example("support");
    let mut check = folder.command(&["check"]);
    crate::common::Ran::of(check.current_dir(folder.path().join("help")), "").exits(0);
    Folder::empty().remit(&["check"]).exits(2).warns("remit.yaml");
}

#[test]
fn check_reports_every_problem_of_the_scenarios_at_its_line() {
    let folder = Folder::example("support");
    folder.write(
        "scenarios/more.yaml",
        "remit: 1
assistant: support
scenarios:
  - { name: a, message: m, expect: { outcome: answred } }
  - { name: b, message: m, expect: { outcome: answered, text: Hello } }
  - { name: c, message: m, expect: { outcome: answered, fields: { staus: x } } }
  - { name: d, message: m, grant: [x], expect: { outcome: answered } }
  - { name: e, message: m, expect: { outcome: answered, spent: { ms: 1 } } }
  - { name: f, message: m, expect: { outcome: answered }, then: [{ message: n }] }
  - { name: g, message: m, assistant: suport, expect: { outcome: answered } }
  - { name: h, message: m, results: [{ tool: orders.lokup, result: 1 }], expect: { outcome: answered } }
",
    );
    let ran = folder.remit(&["check", "--json"]).exits(2);
    let lines: Vec<_> =
        ran.json()["problems"].as_array().unwrap().iter().map(|it| it["line"].clone()).collect();
    assert_eq!(lines, [4, 5, 6, 7, 8, 9, 10, 11]);
    for near in ["answered", "status", "grants", "support", "orders.lookup"] {
        assert!(ran.stderr.contains(&format!("did you mean `{near}`?")), "{}", ran.stderr);
    }
    folder.remit(&["test"]).exits(2).warns("scenarios/more.yaml:4");
}

#[test]
fn a_prose_field_cannot_be_expected() {
    let folder = Folder::example("support");
    folder.edit(
        "assistants/support.yaml",
        "status: { type: string,",
        "status: { type: string, prose: true,",
    );
    folder.remit(&["check"]).exits(2).warns("cannot expect the `prose` field `status`");
}

#[test]
fn an_unknown_stub_is_reported_where_it_is_named() {
    let folder = Folder::example("support");
    folder.edit("scenarios/support.yaml", "stub-answers@", "stub-answer@");
    folder.remit(&["check"]).exits(2).warns("scenarios/support.yaml:3");
}
