//! Slips in a project's rules that the format allows, and golden tests under `remit test`.

use serde_json::json;

use crate::common::Folder;

const RULES: &str = "rules/refunds.ruleset.yaml";
const CAP: &str = "operations: [create]\n    assert:";

/// The refunds example, with these members in place of the cap's `operations`.
fn refunds_with(members: &str) -> Folder {
    let folder = Folder::example("refunds");
    folder.edit(RULES, CAP, &format!("{members}\n    assert:"));
    folder
}

fn when(condition: &str) -> String {
    format!("operations: [create]\n    when: {{ expr: \"{condition}\" }}")
}

#[test]
fn a_plain_slip_that_switches_a_rule_off_is_a_load_error() {
    for (members, named, meant) in [
        ("operations: [craete]".into(), "`craete`", "`create`"),
        ("operations: [update, creat]".into(), "`creat`", "`create`"),
        (when("actor.idd != 'admin'"), "`actor.idd`", "`id`"),
        (when("actor.role == 'clerk'"), "`actor.role`", "`roles`"),
        (when("exists(ctx.inputs.x)"), "`ctx.inputs.x`", "`input`"),
        (when("some(filter(ctx.actions, true), item.tol == 'a')"), "`ctx.actions.*.tol`", "`tool`"),
    ] {
        let checked = refunds_with(&members).remit(&["check"]).exits(2);
        checked.warns(RULES).warns(named).warns(&format!("did you mean {meant}?"));
    }
}

#[test]
fn a_name_that_another_host_may_use_is_a_warning() {
    for (members, named) in [
        ("operations: [reverse]".into(), "the operation `reverse`"),
        ("operations: [crease]".into(), "did you mean `create`?"),
        (when("actor.department != 'audit'"), "`actor.department` is always null"),
        (when("ctx.input.region != 'north'"), "`ctx.input.region` is always null"),
        ("operations: [create]\n    when:".into(), "its `when` is empty"),
        ("operations: [create]\n    when: data.amount > 5".into(), "its `when` is text"),
    ] {
        refunds_with(&members).remit(&["check"]).exits(0).warns(named);
    }
}

#[test]
fn a_golden_test_vouches_for_a_name() {
    let folder = refunds_with(&when("actor.role != 'admin'"));
    folder.edit(RULES, "given: {", "given: { actor: { role: clerk },");
    folder.remit(&["check"]).exits(0).warns("`actor.role` is always null");
}

#[test]
fn sound_rules_raise_nothing() {
    let sound = "operations: [create, reverse]\n    when: { expr: \"all(ctx.actions, item.tool != actor.id)\" }";
    for folder in [refunds_with(sound), Folder::example("bank")] {
        assert_eq!(folder.remit(&["check", "--json"]).exits(0).json()["warnings"], json!([]));
    }
}

#[test]
fn a_failing_golden_test_is_named_by_check_and_fails_test() {
    let folder = Folder::example("refunds");
    let before = folder.remit(&["test", "--json"]).exits(0).json();
    assert_eq!(before["golden"]["passed"], 2);

    folder.edit(RULES, "amount: 200.01", "amount: 199");
    folder.remit(&["check"]).exits(0).warns("the golden test `a cent more is not` fails");
    folder.remit(&["test", "--junit", "out.xml"]).exits(1).prints("2 golden tests, 1 failed");
    assert!(folder.read("out.xml").contains("expected `deny`, got `allow`"));
    folder.remit(&["test", "the cap itself"]).exits(0);

    let after = folder.remit(&["test", "--json"]).exits(1).json();
    assert_eq!((&after["passed"], &after["failed"]), (&before["passed"], &json!(0)));
    let failed = &after["golden"]["tests"][1];
    assert_eq!(
        json!([after["golden"]["failed"], failed["ok"], failed["file"], failed["ruleset"]]),
        json!([1, false, RULES, "shop.refunds"])
    );
}
