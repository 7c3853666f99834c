//! A provider that is down: fallbacks, and keys that are not used up.

use remitrun_models::Environment;
use remitrun_runtime::{Consent, Grant, Models, Project, Runtime};
use remitrun_store::{CostFilter, Group};
use serde_json::{Value, json};

use crate::shop::{Shop, ask, cancels, ending, log, lookup, says_status};

const CONTRACT: &str = "assistants/shop.yaml";

async fn shop() -> Shop {
    let scripts = [("Order 1?", json!([lookup("1"), says_status("1")])), ("Cancel.", cancels("1"))];
    Shop::new(&scripts).await
}

/// Adds the fallback `spare/s`, which speaks another API at twice the price.
fn add_fallback(shop: &Shop) {
    let spare = format!(
        "providers:\n  spare: {{ api: anthropic-messages, url: \"{}/spare/v1\", key: none, \
        prices: {{ s: {{ input: 2000, output: 2000 }} }} }}",
        shop.address
    );
    shop.edit("remit.yaml", "providers:", &spare);
    shop.edit(CONTRACT, "model: mock/m", "model: mock/m\nfallback: [spare/s]");
}

fn error(code: &str) -> Value {
    json!({ "error": { "code": code, "message": "no" } })
}

/// Makes the first provider give this answer, once it has been sent `after` requests.
fn break_first(shop: &Shop, mut after: usize, answer: (u16, Value)) {
    shop.provide(move |path, _, reply| {
        let is_well = path.starts_with("/spare") || after > 0;
        after = after.saturating_sub(1);
        if is_well { reply } else { answer.clone() }
    });
}

#[tokio::test]
async fn the_fallback_answers_and_is_named_and_charged() {
    for status in [429, 503, 529] {
        let shop = shop().await;
        add_fallback(&shop);
        break_first(&shop, 1, (status, error("overloaded")));
        let runtime = shop.live().await;
        let result = runtime.run(ask("Order 1?")).await.unwrap();
        assert_eq!((ending(&result).as_str(), &*result.provenance.model), ("answered", "spare/s"));
        assert_eq!((shop.seen("/v1").len(), shop.seen("/spare").len()), (3, 1));
        assert_eq!(result.spent.cost_usd.unwrap().to_string(), "0.065");
        assert_eq!(log(&runtime).await[0].model, "spare/s");
        let store = runtime.records().store();
        let costs = store.costs(&[Group::Model], &CostFilter::default()).await.unwrap();
        let costs: Vec<_> = costs
            .iter()
            .map(|it| format!("{} {}", it.group[0].as_ref().unwrap(), it.usd))
            .collect();
        assert_eq!(costs, ["mock/m 0.015", "spare/s 0.05"]);

        shop.provide(|_, _, reply| reply);
        assert_eq!(runtime.run(ask("Order 1?")).await.unwrap().provenance.model, "mock/m");
    }
}

#[tokio::test]
async fn a_provider_that_hangs_or_hangs_up_leaves_time_for_the_fallback() {
    for hangs in [true, false] {
        let shop = shop().await;
        let broken = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}/v1", broken.local_addr().unwrap());
        tokio::spawn(async move {
            let mut held = Vec::new();
            while let Ok((connection, _)) = broken.accept().await {
                held.extend(hangs.then_some(connection));
            }
        });
        shop.edit("remit.yaml", &format!("{}/v1", shop.address), &address);
        add_fallback(&shop);
        shop.edit(CONTRACT, "tool_calls: 6", "tool_calls: 6, time: 8s");
        let result = shop.live().await.run(ask("Order 1?")).await.unwrap();
        assert_eq!((ending(&result).as_str(), &*result.provenance.model), ("answered", "spare/s"));
    }
}

#[tokio::test]
async fn a_refusal_never_leads_to_the_fallback() {
    let refuses = json!({ "message": { "refusal": "No." }, "finish_reason": "stop" });
    for (answer, outcome) in [
        ((200, json!({ "choices": [refuses] })), "declined model_refused"),
        ((400, error("invalid_request")), "failed provider_error"),
        ((400, error("context_length_exceeded")), "failed bad_request"),
        ((401, error("invalid_api_key")), "failed provider_error"),
        ((429, error("insufficient_quota")), "failed provider_error"),
    ] {
        let shop = shop().await;
        add_fallback(&shop);
        break_first(&shop, 0, answer);
        let result = shop.live().await.run(ask("Order 1?")).await.unwrap();
        assert_eq!((ending(&result).as_str(), shop.seen("/spare").len()), (outcome, 0));
    }
}

#[tokio::test]
async fn both_caps_hold_at_the_fallbacks_prices() {
    for (file, old, new, outcome) in [
        (CONTRACT, "tool_calls: 6", "tool_calls: 6, cost_usd: \"50\"", "stopped cost_limit"),
        (
            "remit.yaml",
            "\ntools:",
            "\nspend: { usd: \"50\", per: day }\ntools:",
            "stopped spend_limit",
        ),
    ] {
        let shop = shop().await;
        add_fallback(&shop);
        shop.edit("remit.yaml", "input: 2000", "input: 200000");
        shop.edit(file, old, new);
        break_first(&shop, 0, (503, error("down")));
        assert_eq!(ending(&shop.live().await.run(ask("Order 1?")).await.unwrap()), outcome);
        assert_eq!((shop.seen("/v1").len(), shop.seen("/spare").len()), (2, 0));
    }
}

#[tokio::test]
async fn another_model_than_the_contracts_has_no_fallback() {
    let shop = shop().await;
    add_fallback(&shop);
    break_first(&shop, 0, (503, error("down")));
    let builder = Runtime::builder(shop.project(), Models::Live).model("mock/other");
    let runtime = builder.environment(Environment::default()).build().await.unwrap();
    let result = runtime.run(ask("Order 1?")).await.unwrap();
    assert_eq!((ending(&result).as_str(), shop.seen("/spare").len()), ("failed provider_error", 0));
}

#[tokio::test]
async fn a_script_can_play_an_outage() {
    let turns = json!([{ "error": 503 }, { "error": 503 }, lookup("1"), says_status("1")]);
    let shop = Shop::new(&[("Order 1?", turns)]).await;
    add_fallback(&shop);
    let result = shop.scripted().await.run(ask("Order 1?")).await.unwrap();
    let cost = result.spent.cost_usd.unwrap().to_string();
    assert_eq!((&*result.provenance.model, &*cost), ("spare/s", "0.08"));
}

#[tokio::test]
async fn a_fallback_is_checked_at_load_and_is_part_of_the_digest() {
    let shop = shop().await;
    let content = shop.project().contract_content("shop").unwrap().to_string();
    assert!(!content.contains("fallback"), "a contract without one keeps its digest");
    let digest = || shop.project().assistant("shop").unwrap().digest.clone();
    let without = digest();
    add_fallback(&shop);
    assert_ne!(digest(), without);

    shop.edit(CONTRACT, "tool_calls: 6", "tool_calls: 6, cost_usd: \"1\"");
    for (fallback, cause) in [
        ("[spar/s]", "unknown provider `spar`"),
        ("[spare/unpriced]", "has no price"),
        ("[spare/s, mock/m]", "named twice"),
    ] {
        shop.edit(CONTRACT, "[spare/s]", fallback);
        let error = Project::load_with(shop.folder.path(), &|_| None).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
        shop.edit(CONTRACT, fallback, "[spare/s]");
    }
}

#[tokio::test]
async fn a_passing_failure_does_not_use_up_the_key() {
    let failures = [(503, "down"), (401, "invalid_api_key"), (429, "insufficient_quota")];
    for (status, code) in failures {
        let shop = shop().await;
        break_first(&shop, 1, (status, error(code)));
        let runtime = shop.live().await;
        let request =
            || ask("Cancel.").grant(Grant::new("orders.cancel")).conversation("c").key("k");
        let failed = runtime.run(request()).await.unwrap();
        assert_eq!(ending(&failed), "failed provider_error");

        shop.provide(|_, _, reply| reply);
        let again = (0..4).map(|_| runtime.run(request()));
        let again = futures_util::future::try_join_all(again).await.unwrap();
        assert!(again.iter().all(|it| ending(it) == "acted" && it.run == again[0].run));
        assert_eq!((shop.seen("/cancel").len(), log(&runtime).await.len()), (1, 2));
        let last = shop.seen("/v1").pop().unwrap().body["messages"].to_string();
        assert_eq!(last.matches("Cancel.").count(), 1, "the failed run is not in the history");
    }
}

#[tokio::test]
async fn a_write_or_a_lasting_failure_uses_up_the_key() {
    let shop = shop().await;
    let runtime = shop.live().await;
    break_first(&shop, 2, (401, error("invalid_api_key")));
    let paused = runtime.run(ask("Cancel.").key("wrote")).await.unwrap();
    let wrote = runtime.confirm(&paused.confirmation.unwrap().id, Consent::yes()).await.unwrap();
    break_first(&shop, 0, (400, error("invalid_request")));
    let refused = runtime.run(ask("Cancel.").key("refused")).await.unwrap();

    shop.provide(|_, _, reply| reply);
    for (key, first) in [("wrote", wrote), ("refused", refused)] {
        let again = runtime.run(ask("Cancel.").key(key)).await.unwrap();
        assert_eq!((ending(&again).as_str(), again.run), ("failed provider_error", first.run));
    }
    assert_eq!(shop.seen("/cancel").len(), 1);
}
