//! Exact costs.

use jiff::Timestamp;
use remitrun_models::*;
use serde_json::{Value, json};

fn usd(text: &str) -> Usd {
    text.parse().unwrap()
}

fn now() -> Timestamp {
    "2026-09-15T12:00:00Z".parse().unwrap()
}

fn named(name: &str, url: &str) -> Provider {
    Provider::new(name, Api::OpenaiChat, url.parse().unwrap())
}

fn sonnet() -> Prices {
    Prices::lookup(&Provider::built_in("anthropic").unwrap(), "claude-sonnet-4-5").unwrap()
}

/// The cases were computed from an older table, so that is loaded as a project would load it.
#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn every_reference_case_is_exact() {
    let file = remitrun_testkit::shared("data/prices/cases.jsonl");
    let cases = std::fs::read_to_string(&file).unwrap();
    let published = std::fs::read(file.with_file_name("prices.json")).unwrap();
    let (published, day) = (serde_json::from_slice(&published).unwrap(), jiff::civil::Date::ZERO);
    let table = PriceTable::read("prices.json", day, &published).unwrap();
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |name: &str| case[name].as_str().unwrap();
        let api = match text("api") {
            "chat" => Api::OpenaiChat,
            "responses" => Api::OpenaiResponses,
            _ => Api::AnthropicMessages,
        };
        let prices = table.prices(text("provider"), text("model")).unwrap();
        let (usage, at) =
            (Usage::from_wire(api, &case["usage"]).unwrap(), text("timestamp").parse().unwrap());
        assert_eq!(prices.cost(&usage, at), usd(text("expected_usd")), "{line}");
        let source = format!("prices.json, `{}/{}`", text("provider"), text("price_entry"));
        assert_eq!(prices.rate(at).source, source, "{line}");
    }
    assert_eq!(cases.lines().count(), 150);
}

#[test]
fn no_use_of_the_cache_costs_more_than_the_worst_case() {
    let table = PriceTable::default();
    let priced: Vec<_> =
        table.models().filter_map(|(seller, id)| table.prices(seller, id)).collect();
    assert!(priced.len() > 2400, "{}", priced.len());
    for (prices, size) in priced.iter().flat_map(|prices| [(prices, 1_000), (prices, 200_000)]) {
        let mut usage = Usage::new(size, 700);
        (usage.cache_read, usage.cache_write) = (size / 2, size / 4);
        let worst = prices.worst_cost(&Usage::new(usage.total_input(), 700), now());
        assert!(prices.cost(&usage, now()) <= worst, "{}", prices.rate(now()).source);
    }
}

#[test]
fn the_context_window_is_the_published_one_whoever_states_the_price() {
    assert_eq!(sonnet().context_window(), Some(200_000));
    let mut provider = Provider::built_in("anthropic").unwrap();
    provider.prices = Pricing::Free;
    let window = |model| Prices::lookup(&provider, model).unwrap().context_window();
    assert_eq!([window("claude-sonnet-5-6"), window("unheard-of")], [Some(1_000_000), None]);
}

#[test]
fn cached_tokens_are_billed_once() {
    let anthropic =
        json!({ "input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550 });
    let chat = json!({ "prompt_tokens": 12_307, "prompt_tokens_details": { "cache_write_tokens": 12_304 }, "completion_tokens": 550 });
    for (api, usage) in [(Api::AnthropicMessages, anthropic), (Api::OpenaiChat, chat)] {
        assert_eq!(
            sonnet().cost(&Usage::from_wire(api, &usage).unwrap(), now()).to_string(),
            "0.054399"
        );
    }
    let impossible = json!({ "prompt_tokens": 5, "prompt_tokens_details": { "cached_tokens": 9 }, "completion_tokens": 0 });
    assert_eq!(Usage::from_wire(Api::OpenaiChat, &impossible).unwrap().total_input(), 5);
}

#[test]
fn a_rate_shows_its_tiers_and_source() {
    assert_eq!(
        json!(sonnet().rate(now())),
        json!({
            "input": "3", "output": "15", "cache_read": "0.3", "cache_write": "3.75", "since": null,
            "tiers": [{ "above": 200_000, "input": "6", "output": "22.5", "cache_read": "0.6", "cache_write": "7.5" }],
            "source": "genai-prices 0.4.1, `anthropic/claude-sonnet-4-5`",
        })
    );
}

#[test]
fn the_address_decides_whose_prices_apply() {
    let source =
        |name, url, model| Some(Prices::lookup(&named(name, url), model)?.rate(now()).source);
    assert!(
        source("openai", "https://api.deepseek.com/v1", "deepseek-chat")
            .unwrap()
            .contains("`deepseek/")
    );
    assert!(
        source("work", "https://work.openai.azure.com/openai/v1", "GPT-6-Sol-20260101")
            .unwrap()
            .contains("/gpt-6-sol`")
    );
    let gemini = "https://generativelanguage.googleapis.com/v1beta/openai";
    assert!(source("work", gemini, "gemini-3.8-flash").unwrap().contains("`google/"));
    assert!(source("openai", "https://gateway.example.com/v1", "gpt-4o").is_some());
    assert_eq!(source("local", "http://localhost/v1", "gpt-4o"), None);
    assert_eq!(source("openai", "http://localhost/v1", "unheard-of"), None);
}

#[test]
fn a_projects_prices_come_first() {
    let mut provider = Provider::built_in("openai").unwrap();
    let mut usage = Usage::new(1_000_000, 1);
    usage.cache_read = 1_000_000;
    provider.prices =
        Pricing::Given([("gpt-4o".into(), Rates::new(usd("0.1"), usd("0.2")))].into());
    assert_eq!(Prices::lookup(&provider, "gpt-4o").unwrap().cost(&usage, now()), usd("0.2000002"));
    assert!(
        Prices::lookup(&provider, "gpt-5").unwrap().rate(now()).source.starts_with("genai-prices")
    );
    provider.prices = Pricing::Free;
    assert_eq!(Prices::lookup(&provider, "any").unwrap().worst_cost(&usage, now()), Usd::ZERO);
}

#[test]
fn amounts_are_plain_exact_decimals() {
    assert_eq!((usd("0.1") + usd(".20")).to_string(), "0.3");
    assert_eq!([usd("500.00"), usd("0"), usd("10")].map(String::from), ["500", "0", "10"]);
    for places in 0..=24 {
        let amount = usd(&format!("{}.{}", "7".repeat(3), "7".repeat(places)));
        assert_eq!(
            amount.to_string().trim_start_matches("777").len(),
            places + usize::from(places > 0)
        );
    }
    for wrong in [
        "",
        ".",
        "-1",
        "+1",
        "1e3",
        "1.2.3",
        "$1",
        "1,000",
        &"9".repeat(40),
        &format!("0.{}", "1".repeat(25)),
    ] {
        assert!(wrong.parse::<Usd>().is_err(), "{wrong}");
    }
    assert!(sonnet().cost(&Usage::new(u64::MAX, u64::MAX), now()) > usd("1000000000"));
}
