//! A refund over the cap, which waits for a manager.

use serde_json::{Value, json};

use crate::served::{Served, ask};
use crate::till::{IS_UNKNOWN, Till, approval, codes, person, proposing};

const GRANTED: &str = "authorize: always, approvers: [manager]";

async fn inbox(server: &Served, actor: &Value) -> Vec<Value> {
    let (_, listed) = server.get_as(actor, "/v1/confirmations").await;
    listed["confirmations"].as_array().unwrap().iter().map(|pause| pause["id"].clone()).collect()
}

#[tokio::test]
async fn only_another_person_of_the_tenant_with_the_role_can_answer() {
    let till = Till::new("approvers: [manager, intern]");
    let (server, ann, max) = (till.serve(), person("ann", &[]), person("max", &["manager"]));

    // The actor's own yes comes first, and a manager cannot give it for them.
    let asked = server.say(&ann, None, "Refund 500.").await;
    assert_eq!(asked["confirmation"]["approvers"], Value::Null);
    assert_eq!(inbox(&server, &ann).await, [asked["confirmation"]["id"].clone()]);
    assert!(inbox(&server, &max).await.is_empty());
    assert_eq!(server.answer(&asked, &max, approval()).await.0, 404);
    let (_, paused) = server.answer(&asked, &ann, approval()).await;
    assert_eq!(paused["outcome"], "awaiting-confirmation");
    assert_eq!(paused["confirmation"]["approvers"], json!(["manager"]));

    for stranger in [
        person("ann", &["manager"]),
        person("bob", &["clerk"]),
        person("ian", &["intern"]),
        person(" ", &["manager"]),
        json!({ "id": "max", "tenant": "south", "roles": ["manager"] }),
        json!({ "id": "max", "roles": ["manager"] }),
        json!({ "tenant": "north", "roles": ["manager"] }),
        Value::Null,
    ] {
        for answer in [approval(), json!({ "confirm": false })] {
            assert_eq!(server.answer(&paused, &stranger, answer).await.0, 404, "{stranger}");
        }
        assert!(stranger.is_null() || inbox(&server, &stranger).await.is_empty(), "{stranger}");
    }
    assert_eq!(ask(server.get("/v1/confirmations")).await.1["confirmations"], json!([]));

    // The justification that the actor gave does not stand in for the manager's.
    let mut unjustified = approval();
    unjustified["resolutions"][0]["justification"] = json!(" ");
    for answer in [json!({ "confirm": true }), unjustified] {
        let (status, problem) = server.answer(&paused, &max, answer).await;
        assert!(
            status == 400 && problem["detail"].as_str().unwrap().contains("refund.cap"),
            "{problem}"
        );
    }
    assert_eq!(till.paid(), json!([]));

    assert_eq!(inbox(&server, &max).await, [paused["confirmation"]["id"].clone()]);
    let (_, done) = server.answer(&paused, &max, approval()).await;
    assert_eq!(
        (&done["outcome"], &done["actions"][0]["approved_by"]),
        (&json!("acted"), &json!("max"))
    );
    assert_eq!(server.answer(&paused, &max, approval()).await.0, 404);
    assert_eq!(till.paid(), json!([500]));

    let entry = till.folder.remit(&["log", "--json"]).json();
    assert_eq!((&entry["actor"], &entry["approved_by"]), (&json!("ann"), &json!("max")));
    let resolutions = &approval()["resolutions"];
    let answers =
        ["ann", "max"].map(|by| json!({ "by": by, "confirm": true, "resolutions": resolutions }));
    assert_eq!(entry["answers"], json!(answers));
}

#[tokio::test]
async fn the_rules_see_the_actor_and_not_the_approver() {
    let till = Till::new(GRANTED);
    let fee = "actor.id == 'ann' && len(actor.roles) == 0 ? 1 : 2";
    till.folder.edit("rules/refunds.ruleset.yaml", "round(data.amount * 0.02, 2)", fee);
    let server = till.serve();
    let paused = server.say(&person("ann", &[]), None, "Refund 300 and 500.").await;
    assert_eq!(paused["confirmation"]["calls"].as_array().unwrap().len(), 2);
    let (_, done) = server.answer(&paused, &person("max", &["manager"]), approval()).await;
    assert_eq!(done["actions"][1]["arguments"], json!({ "amount": 500, "fee": 1 }));
    assert_eq!(till.paid(), json!([300, 500]));
}

#[tokio::test]
async fn a_finding_that_no_approver_may_resolve_denies_and_so_does_the_guard() {
    let till = Till::new("authorize: always, approvers: [intern]");
    let denied = till.serve().say(&person("ann", &[]), None, "Refund 500.").await;
    assert_eq!(denied["reason"], "rule_denied");

    // The guard's caller would take `awaiting` for a question to the user.
    let till = Till::new("approvers: [manager]");
    let (server, asked) = (till.serve(), proposing("c", &person("ann", &[]), &[json!(500)]));
    let (_, guarded) = ask(server.post("/v1/guard", &asked)).await;
    assert_eq!(codes(&guarded), json!(["rule_denied"]));
}

#[tokio::test]
async fn the_conversation_goes_on_while_a_manager_is_waited_for() {
    let till = Till::new(GRANTED);
    till.folder.edit("assistants/refunds.yaml", "limits:", "confirm_by_message: true\nlimits:");
    let (server, ann, max) = (till.serve(), person("ann", &[]), person("max", &["manager"]));
    let say = |message| server.say(&ann, Some("c"), message);
    let paused = say("Refund 500.").await;
    assert_eq!(say("yes").await["text"], "Hello to you.");
    assert_eq!(say("Refund 20.").await["outcome"], "acted");
    let again = say("Refund 500.").await;
    assert_eq!(codes(&again), json!(["duplicate"]));
    assert!(again["text"].as_str().unwrap().ends_with("It already waits for approval."));

    let (_, refused) = server.answer(&paused, &max, json!({ "confirm": false })).await;
    assert_eq!(refused["reason"], "not_confirmed");
    let paused = say("Refund 500.").await;
    assert_eq!(say("Hello.").await["outcome"], "answered");
    assert_eq!(server.answer(&paused, &max, approval()).await.1["outcome"], "acted");
    assert_eq!(say("Hello.").await["outcome"], "answered");
    assert_eq!(till.paid(), json!([20, 500]));
}

#[tokio::test]
async fn a_waiting_run_and_its_conversation_see_each_others_writes() {
    let till = Till::new("approvers: [manager]");
    let once = "  - id: refund.once
    kind: validation
    target: { entity: Refund }
    operations: [create]
    assert: { expr: \"len(ctx.actions) == 0\" }
    severity: error
    finding: { code: REF-002, message: cap, args: { cap: 0 } }

  # The model";
    till.folder.edit("rules/refunds.ruleset.yaml", "  # The model", once);
    let (server, ann, max) = (till.serve(), person("ann", &[]), person("max", &["manager"]));
    let yes = || json!({ "confirm": true });
    let waiting = async |name| {
        let asked = server.say(&ann, Some(name), "Refund 500.").await;
        server.answer(&asked, &ann, yes()).await.1
    };

    // The conversation writes first.
    let paused = waiting("a").await;
    let asked = server.say(&ann, Some("a"), "Refund 10.").await;
    server.answer(&asked, &ann, yes()).await;
    assert_eq!(server.answer(&paused, &max, approval()).await.1["reason"], "rule_denied");

    // The approval comes while another run of the conversation is paused, and then a message follows.
    let paused = waiting("b").await;
    let asked = server.say(&ann, Some("b"), "Refund 20.").await;
    assert_eq!(server.answer(&paused, &max, approval()).await.1["outcome"], "acted");
    assert_eq!(server.answer(&asked, &ann, yes()).await.1["reason"], "rule_denied");
    assert_eq!(server.say(&ann, Some("b"), "Refund 30.").await["reason"], "rule_denied");

    // Both runs wait for the manager.
    let first = waiting("c").await;
    let asked = server.say(&ann, Some("c"), "Refund 300.").await;
    let (_, second) = server.answer(&asked, &ann, yes()).await;
    assert_eq!(server.answer(&second, &max, approval()).await.1["outcome"], "acted");
    assert_eq!(server.answer(&first, &max, approval()).await.1["reason"], "rule_denied");
    assert_eq!(till.paid(), json!([10, 500, 300]));
}

#[tokio::test]
async fn an_approved_write_is_not_repeated_if_its_fate_is_unknown_or_its_server_dies() {
    let till = Till::new(GRANTED);
    till.folder.edit(
        "rules/refunds.ruleset.yaml",
        "data.amount <= params.cap",
        "data.amount <= 10",
    );
    let stub = till.folder.read("stubs/refund-answers.yaml");
    let (head, tail) = stub.split_once("Refund 500.").unwrap();
    let tail = tail.replacen(r#""text":"Done.""#, r#""delay":"1m","text":"Done.""#, 1);
    till.folder.write("stubs/refund-answers.yaml", format!("{head}Refund 500.{tail}"));
    let (server, ann, max) = (till.serve(), person("ann", &[]), person("max", &["manager"]));

    let message = format!("Refund {IS_UNKNOWN}.");
    let paused = server.say(&ann, Some("c"), &message).await;
    assert_eq!(server.answer(&paused, &max, approval()).await.1["reason"], "action_unknown");
    assert_eq!(server.say(&ann, Some("c"), &message).await["reason"], "action_unknown");

    let paused = server.say(&ann, Some("c"), "Refund 500.").await;
    let written = async {
        while till.paid() != json!([IS_UNKNOWN, 500]) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        early = server.answer(&paused, &max, approval()) => panic!("it ended: {early:?}"),
        () = written => {}
    }
    // The second server is up before the first dies, so it is the message that finds the run abandoned.
    let next = till.serve();
    drop(server);
    assert_eq!(next.say(&ann, Some("c"), "Hello.").await["outcome"], "answered");
    assert_eq!(next.answer(&paused, &max, approval()).await.0, 404);
    let entry = till.folder.remit(&["log", paused["run"].as_str().unwrap(), "--json"]).json();
    assert_eq!(entry["approved_by"], "max");
    assert_eq!(next.get_as(&ann, "/v1/conversations/refunds/c").await.1["waiting"], json!([]));
    assert_eq!(till.paid(), json!([IS_UNKNOWN, 500]));
}

#[test]
fn a_scenario_can_approve_and_can_show_that_an_approval_is_refused() {
    let till = Till::new("approvers: [manager]");
    let scenario = |name: &str, actor: Value, outcome: &str| {
        let mut approve = approval();
        approve["actor"] = actor;
        json!({ "name": name, "approve": approve, "expect": { "outcome": outcome } })
    };
    let defaults = json!({
        "message": "Refund 500.", "actor": person("ann", &[]), "confirm": true,
        "results": [{ "tool": "refunds.create", "result": {} }],
    });
    let scenarios = [
        scenario("a manager", person("max", &["manager"]), "acted"),
        scenario("the actor", person("ann", &["manager"]), "awaiting-confirmation"),
    ];
    let file =
        json!({ "remit": 1, "assistant": "refunds", "defaults": defaults, "scenarios": scenarios });
    till.folder.write("scenarios/refunds.yaml", file.to_string());
    till.folder.remit(&["test"]).exits(0).prints("2 passed");
}

#[test]
fn approvers_need_a_write_with_rules() {
    let till = Till::new("approvers: [manager]");
    till.folder.edit("remit.yaml", "    rules:", "    # rules:");
    till.folder.remit(&["check"]).exits(2).warns("has no finding for an approver");
}
