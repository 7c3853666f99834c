//! Erasing a person, judged by the bytes that the store still has.

use serde_json::{Value, json};

use crate::served::ask;
use crate::till::{IS_UNKNOWN, Schema, Till, approval, codes, person, proposing};

const TERMS: &str = "approvers: [manager], quotas: [{ per: month, by: actor, count: 3 }]";
/// The customer's id, words, conversation and key.
const CUSTOMER: [&str; 4] = ["zelda-1", "parrot", "chat-of-hers", "key-of-hers"];
const MANAGER: [&str; 3] = ["yusuf-2", "loyal", "rang the bank"];

async fn nothing_is_left(till: &Till, contents: impl Fn() -> String) {
    let (server, zelda, bob) = (till.serve(), person(CUSTOMER[0], &[]), person("bob", &[]));
    let yes = || json!({ "confirm": true });
    for _ in 0..20 {
        server.say(&zelda, Some(CUSTOMER[2]), "Hello.").await;
        server.say(&bob, Some("his"), "Hello.").await;
    }
    let request = json!({ "assistant": "refunds", "actor": zelda, "conversation": CUSTOMER[2], "key": CUSTOMER[3], "message": "Refund 20, my parrot is ill." });
    server.answer(&ask(server.post("/v1/runs", &request)).await.1, &zelda, yes()).await;
    ask(server.post("/v1/guard", &proposing("guarded", &zelda, &[json!(5)]))).await;
    server.say(&zelda, Some("paused"), "Refund 20, my parrot is ill.").await;
    let asked = server.say(&zelda, Some(CUSTOMER[2]), "Refund 500.").await;
    server.answer(&asked, &zelda, yes()).await;
    let asked = server.say(&bob, Some("his"), "Refund 300.").await;
    let (_, paused) = server.answer(&asked, &bob, yes()).await;
    let (_, approved) = server.answer(&paused, &person(MANAGER[0], &["manager"]), approval()).await;
    let asked = server.say(&zelda, None, &format!("Refund {IS_UNKNOWN}.")).await;
    let (_, unknown) = server.answer(&asked, &zelda, yes()).await;
    let costs =
        || till.folder.remit(&["cost", "--json", "--by", "assistant,model,tenant,day"]).json();
    let before = costs();

    let erase = |id: &str| ask(server.post("/v1/erasures", &json!({ "actor": id })));
    let run = unknown["run"].as_str().unwrap();
    assert_eq!(erase(CUSTOMER[0]).await.0, 409);
    till.folder.remit(&["erase", "--actor", CUSTOMER[0], "--yes"]).exits(1).warns(run);
    till.folder
        .remit(&["resolve", run, "--done", "--by", MANAGER[0], "--note", MANAGER[2]])
        .exits(0);
    till.folder.remit_with_input(&["erase", "--actor", CUSTOMER[0]], "no\n").exits(1);
    till.folder.remit(&["erase", "--actor", CUSTOMER[0]]).exits(1);
    let held = contents();
    assert!(CUSTOMER[..3].iter().chain(&MANAGER).all(|text| held.contains(text)));

    // The server has the store open all the while.
    assert_eq!(
        erase(MANAGER[0]).await,
        (200, json!({ "runs": 0, "conversations": 0, "writes": 0, "mentions": 2 }))
    );
    let held = contents();
    assert_eq!(MANAGER.iter().find(|text| held.contains(*text)), None);
    let erased = till
        .folder
        .remit_with_input(&["erase", "--actor", CUSTOMER[0], "--json"], "yes\n")
        .exits(0);
    assert_eq!(
        erased.json(),
        json!({ "runs": 25, "conversations": 1, "writes": 2, "mentions": 0 })
    );
    let held = contents();
    assert_eq!(CUSTOMER.iter().find(|text| held.contains(*text)), None);
    assert_eq!(costs(), before);

    let entry = till.folder.remit(&["log", approved["run"].as_str().unwrap(), "--json"]).json();
    assert_eq!((&entry["actor"], &entry["approved_by"]), (&json!("bob"), &json!("(erased)")));
    assert_eq!(server.say(&bob, Some("his"), "Hello.").await["outcome"], "answered");
    let (_, his) = server.get_as(&bob, "/v1/conversations/refunds/his").await;
    assert_eq!(his["messages"].as_array().unwrap().len(), 46);
    assert_eq!(server.get_as(&zelda, "/v1/confirmations").await.1["confirmations"], json!([]));
    assert_eq!(codes(&server.say(&zelda, Some(CUSTOMER[2]), "Refund 10.").await), json!(["quota"]));
}

#[tokio::test]
async fn nothing_is_left_in_sqlites_files() {
    let till = Till::new(TERMS);
    nothing_is_left(&till, || {
        let files = std::fs::read_dir(till.folder.path().join(".remit")).unwrap();
        let bytes = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>().concat()).into_owned()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn nothing_is_left_in_postgresqls_tables() {
    let till = Till::new(TERMS);
    let schema = Schema::for_store_of(&till);
    nothing_is_left(&till, || schema.dump()).await;
}

#[tokio::test]
async fn an_id_that_several_tenants_have_needs_its_tenant() {
    let till = Till::new(TERMS);
    let server = till.serve();
    for tenant in [json!("north"), json!("south"), json!("west"), Value::Null] {
        server.say(&json!({ "id": "ann", "tenant": tenant }), None, "Hello.").await;
    }
    let left = || -> Value {
        till.folder
            .remit(&["log", "--json"])
            .json_lines()
            .iter()
            .map(|it| it["tenant"].clone())
            .collect()
    };
    let erase =
        |more: &[&str]| till.folder.remit(&[&["erase", "--yes", "--actor", "ann"], more].concat());
    erase(&[]).exits(1).warns("`north`, `south`");
    let as_actor = server
        .post("/v1/erasures", &json!({ "actor": "ann" }))
        .header("remit-actor", r#"{"id":"ann"}"#);
    assert_eq!(ask(as_actor).await.0, 403);
    erase(&["--tenant", "south"]).exits(0).prints("Erased 1 run,");
    erase(&["--tenant", ""]).exits(0);
    assert_eq!(left(), json!(["north", "west"]));
    erase(&["--all-tenants"]).exits(0);
    assert_eq!(left(), json!([]));
    erase(&[]).exits(0).prints("holds nothing");
}

#[tokio::test]
async fn a_run_under_way_holds_the_erasure_up() {
    let till = Till::new(TERMS);
    till.folder.edit(
        "stubs/refund-answers.yaml",
        r#""text":"Hello to you.""#,
        r#""delay":"1m","text":"Hello to you.""#,
    );
    let server = till.serve();
    let request = json!({ "assistant": "refunds", "actor": person("ann", &[]), "key": "k", "message": "Hello." });
    let _stream = server
        .post("/v1/runs", &request)
        .header("accept", "text/event-stream")
        .send()
        .await
        .unwrap();
    while till.folder.remit(&["cost", "--json"]).json()["rows"] == json!([]) {}
    let (status, problem) = ask(server.post("/v1/erasures", &json!({ "actor": "ann" }))).await;
    assert!(
        status == 409 && problem["detail"].as_str().unwrap().contains("under way"),
        "{problem}"
    );
}
