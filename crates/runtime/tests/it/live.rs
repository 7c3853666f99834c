//! What a live model is sent, and what it is charged.

use remitrun_models::Environment;
use remitrun_runtime::{Error, Grant, Models, Runtime};
use remitrun_store::{CostFilter, Period};
use serde_json::{Value, json};

use crate::shop::{Shop, ask, codes, ending, lookup, says_status};

pub(crate) fn reply(name: &str, arguments: &str, finish: &str, output_tokens: u32) -> (u16, Value) {
    let call = json!({ "id": "c1", "type": "function", "function": { "name": name, "arguments": arguments } });
    let choice = json!({ "index": 0, "finish_reason": finish, "message": { "role": "assistant", "tool_calls": [call] } });
    (
        200,
        json!({ "choices": [choice], "usage": { "prompt_tokens": 10, "completion_tokens": output_tokens } }),
    )
}

async fn shop() -> Shop {
    Shop::new(&[("Order 1?", json!([lookup("1"), says_status("1")]))]).await
}

#[tokio::test]
async fn a_cut_or_broken_call_never_runs_and_is_never_sent_back() {
    for (first, code) in [
        (reply("mail_send", r#"{"to":"x""#, "length", 9), "cut_off"),
        (reply("mail_send", "{to: x}", "tool_calls", 9), "bad_arguments"),
        (reply("mail_send", r#"{"to":"x"}"#, "tool_calls", 100), "cut_off"),
    ] {
        let shop = shop().await;
        shop.world.lock().unwrap().replies =
            vec![first, reply("hand_off", r#"{"text":"Sorry."}"#, "tool_calls", 9)];
        let result =
            shop.live().await.run(ask("Order 1?").grant(Grant::new("mail.send"))).await.unwrap();
        assert_eq!((ending(&result), codes(&result)), ("handed-off".into(), vec![code]));
        assert!(shop.seen("/mail").is_empty());
        let sent_back = shop.seen("/v1")[1].body.to_string();
        assert!(!sent_back.contains(r#"{\"to\":\"x\""#) && !sent_back.contains("{to: x}"));
    }
}

#[tokio::test]
async fn prompt_and_tools_stay_frozen_and_history_only_grows() {
    let shop = shop().await;
    let runtime = shop.live().await;
    for _ in 0..2 {
        let result = runtime.run(ask("Order 1?").conversation("c")).await.unwrap();
        assert_eq!(result.provenance.tools, ["orders.lookup"]);
    }
    let sent = shop.seen("/v1");
    assert_eq!(
        (sent.len(), &sent[0].body["tools"][0]["function"]["name"]),
        (4, &json!("orders_lookup"))
    );
    for pair in sent.windows(2) {
        let (earlier, later) = (&pair[0].body, &pair[1].body);
        assert_eq!(earlier["tools"], later["tools"]);
        assert!(
            later["messages"]
                .as_array()
                .unwrap()
                .starts_with(earlier["messages"].as_array().unwrap())
        );
    }
    assert!(
        sent[1].body["messages"].to_string().contains("order-1"),
        "the model is told the source's id"
    );
}

#[tokio::test]
async fn stub_mode_builds_no_live_model_even_with_a_key() {
    let shop = shop().await;
    shop.edit("remit.yaml", "key: none", "key: { env: MOCK_KEY }");
    let environment =
        Environment::from_vars([("REMIT_STUB", "1"), ("REMIT_LIVE", "1"), ("MOCK_KEY", "k")]);
    let built =
        Runtime::builder(shop.project(), Models::Live).environment(environment).build().await;
    assert!(matches!(built, Err(Error::Model(_))));
    assert!(
        matches!(shop.live().await.run(ask("Order 1?")).await, Err(Error::Model(_))),
        "nor with no key"
    );
    assert!(shop.seen("/").is_empty());
}

#[tokio::test]
async fn live_and_scripted_runs_cost_the_same_and_are_kept_apart() {
    let shop = shop().await;
    shop.world.lock().unwrap().replies = vec![(503, json!({ "error": { "message": "busy" } }))];
    let (live, scripted) = (shop.live().await, shop.scripted().await);
    for runtime in [&live, &scripted] {
        let result = runtime.run(ask("Order 1?")).await.unwrap();
        assert_eq!(
            result.spent.cost_usd.unwrap().to_string(),
            "0.04",
            "an error status costs nothing"
        );
    }
    let store = live.records().store();
    let costs = store.costs(&[], &CostFilter::default()).await.unwrap();
    assert_eq!(
        costs.iter().map(|cost| (cost.scripted, cost.calls)).collect::<Vec<_>>(),
        [(false, 2), (true, 2)]
    );
    let today = jiff::Timestamp::now().in_tz("UTC").unwrap().date();
    assert_eq!(store.spent(Period::Total, today).await.unwrap().to_string(), "0.04");
    let digest = &shop.project().assistant("shop").unwrap().digest.clone();
    assert!(store.contract(digest).await.unwrap().unwrap().content.contains("Help with orders."));
}

#[tokio::test]
async fn a_request_whose_worst_case_does_not_fit_is_not_sent() {
    let shop = shop().await;
    shop.edit("assistants/shop.yaml", "tool_calls: 6", "tool_calls: 6, cost_usd: \"0.1\"");
    assert_eq!(
        ending(&shop.live().await.run(ask("Order 1?")).await.unwrap()),
        "stopped cost_limit"
    );
    assert!(shop.seen("/").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_projects_cap_holds_across_concurrent_runtimes() {
    let usage = json!({ "input": 900, "output": 99 });
    let shop =
        Shop::new(&[("Hello.", json!([{ "decline": { "text": "No." }, "usage": usage }]))]).await;
    shop.edit("remit.yaml", "providers:", "spend: { usd: \"12\", per: total }\nproviders:");
    let runtimes = [shop.live().await, shop.live().await];
    let runs = runtimes
        .iter()
        .cycle()
        .take(40)
        .cloned()
        .map(|runtime| tokio::spawn(async move { runtime.run(ask("Hello.")).await.unwrap() }));
    let results = futures_util::future::try_join_all(runs).await.unwrap();
    let stopped = results.iter().filter(|result| ending(result) == "stopped spend_limit").count();
    let bought = shop.seen("/v1").len();
    assert!(
        (1..=12).contains(&bought) && bought + stopped == 40,
        "{bought} bought, {stopped} stopped"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_wait_while_only_reservations_fill_the_cap() {
    let shop = shop().await;
    // A request's worst case is over $3, and a run costs $0.04.
    shop.edit("remit.yaml", "providers:", "spend: { usd: \"20\", per: day }\nproviders:");
    let runtimes = [shop.live().await, shop.live().await];
    let runs = runtimes.iter().cycle().take(200).map(|runtime| runtime.run(ask("Order 1?")));
    let results = futures_util::future::try_join_all(runs).await.unwrap();
    assert_eq!(results.iter().filter(|result| ending(result) == "answered").count(), 200);
}

#[tokio::test]
async fn a_reply_with_no_usage_makes_the_cost_unknown() {
    let shop = shop().await;
    let (status, mut body) = reply("decline", r#"{"text":"No."}"#, "tool_calls", 9);
    body.as_object_mut().unwrap().remove("usage");
    shop.world.lock().unwrap().replies = vec![(status, body)];
    let runtime = shop.live().await;
    assert_eq!(runtime.run(ask("Order 1?")).await.unwrap().spent.cost_usd, None);
    let cost = &runtime.records().store().costs(&[], &CostFilter::default()).await.unwrap()[0];
    assert!(cost.usd == cost.estimated_usd && cost.usd.to_string() != "0", "the reservation stays");
}

#[tokio::test]
async fn a_deployment_refuses_other_content_under_a_used_version() {
    let shop = shop().await;
    let deployed = || {
        Runtime::builder(shop.project(), Models::Live)
            .environment(Environment::from_vars([("REMIT_DEPLOYED", "1")]))
            .build()
    };
    deployed().await.unwrap().run(ask("Order 1?")).await.unwrap();
    shop.edit("assistants/shop.yaml", "Help with", "Assist with");
    assert!(matches!(deployed().await.unwrap().run(ask("Order 1?")).await, Err(Error::Store(_))));
    shop.edit("assistants/shop.yaml", "version: 1", "version: 2");
    assert_eq!(ending(&deployed().await.unwrap().run(ask("Order 1?")).await.unwrap()), "answered");
}
