//! What `remit check` says of models and prices, and a project's own `price_table`.

use serde_json::{Value, json};

use crate::common::Folder;

const CONTRACT: &str = "assistants/support.yaml";

fn project(model: &str, settings: &str) -> Folder {
    let folder = Folder::empty();
    folder.remit(&["init", "."]).exits(0);
    folder.edit(CONTRACT, "anthropic/claude-sonnet-5-6", model);
    folder.write("remit.yaml", folder.read("remit.yaml") + settings);
    folder
}

fn with_table(model: &str, table: impl ToString) -> Folder {
    let folder = project(model, "price_table: newer.json\n");
    folder.write("newer.json", table.to_string());
    folder
}

/// A published file that holds one model of OpenAI's.
fn table(name: &str, prices: Value) -> Value {
    let model = json!({ "id": name, "match": { "equals": name }, "prices": prices });
    json!([{ "id": "openai", "api_pattern": "https://api\\.openai\\.com", "models": [model] }])
}

fn warnings(folder: &Folder) -> Value {
    folder.remit(&["check", "--json"]).exits(0).json()["warnings"].take()
}

fn rate(folder: &Folder, model: &str) -> Value {
    let rate = &folder.remit(&["prices", model, "--now", "2026-12-27", "--json"]).exits(0).json()
        [0]["rate"];
    json!([rate["input"], rate["output"]])
}

#[test]
fn a_new_project_has_no_warning_and_is_told_the_age_of_the_prices() {
    let folder = project("anthropic/claude-sonnet-5-6", "");
    assert_eq!(warnings(&folder), json!([]));
    folder.remit(&["check"]).exits(0).prints("Prices: genai-prices 0.").prints(" old");
    assert_eq!(rate(&folder, "openai/gpt-5.6-sol"), json!(["5", "30"]));
    assert_eq!(rate(&folder, "anthropic/claude-sonnet-5-6"), json!(["2", "10"]));
}

#[test]
fn a_model_that_has_ended_or_is_to_end_is_named_and_stays_priced() {
    let work = "providers: { work: { api: openai-chat, url: \"https://api.openai.com/v1\", key: none } }\n";
    for (model, words) in [
        ("anthropic/claude-sonnet-4-5", "was retired on 2026-11-30"),
        ("anthropic/claude-sonnet-4-5", "recommends `anthropic/claude-sonnet-5-5`"),
        ("anthropic/claude-3-5-haiku-latest", "was retired on 2026-02-19"),
        ("anthropic/claude-v1", "has been retired"),
        ("openai/o3", "was retired on 2026-12-11"),
        ("work/O3-2025-04-16", "was retired on 2026-12-11"),
        ("openai/gpt-5.1", "retired on 2027-04-01"),
    ] {
        let checked = project(model, work).remit(&["check"]).exits(0);
        checked.warns(&format!("`{model}`")).warns(words).warns(CONTRACT);
    }
}

#[test]
fn a_reseller_keeps_its_own_schedule() {
    let azure = "providers: { work: { api: openai-chat, url: \"https://work.openai.azure.com/openai/v1\", key: none } }\n";
    assert_eq!(warnings(&project("work/o3", azure)), json!([]));
}

#[test]
fn a_loaded_table_prices_runs_and_leaves_other_models_as_built_in() {
    let providers = table("gpt-9", json!({ "input_mtok": 7, "output_mtok": 1e-5 }));
    let version_3 = json!({ "units": {}, "providers": providers });
    for file in [providers.to_string(), format!("\u{feff}{version_3:#}").replace('\n', "\r\n")] {
        let folder = with_table("openai/gpt-9", file);
        assert_eq!(rate(&folder, "openai/gpt-9"), json!(["7", "0.00001"]));
        assert_eq!(rate(&folder, "openai/o3"), json!(["2", "8"]));
        let checked = folder.remit(&["check", "--json"]).exits(0).json();
        assert_eq!(checked["prices"]["source"], "newer.json");
        assert_eq!((&checked["prices"]["age_days"], &checked["warnings"]), (&json!(0), &json!([])));
        let run =
            folder.remit(&["run", "support", "Where is order 1001?", "--actor", "c-1", "--json"]);
        assert_eq!(run.exits(0).json()["spent"]["cost_usd"], "0.013300001");
    }
}

#[test]
fn an_old_table_is_pointed_out() {
    let folder = with_table("openai/gpt-5.6-sol", table("gpt-5.6-sol", json!({ "input_mtok": 4 })));
    let file = std::fs::File::options().write(true).open(folder.path().join("newer.json")).unwrap();
    let age = std::time::Duration::from_secs(100 * 24 * 60 * 60);
    file.set_modified(std::time::SystemTime::now() - age).unwrap();
    let checked = folder.remit(&["check"]).exits(0).prints("100 days old").prints("`price_table`");
    checked.warns("`newer.json` lacks the change of 2026-12-01");
}

#[test]
fn a_table_that_cannot_be_read_says_where_and_why() {
    let priced = |prices: Value| table("gpt-9", prices).to_string();
    let when = |constraint| priced(json!([{ "constraint": constraint, "prices": {} }]));
    for (file, words) in [
        ("<html>".to_owned(), "is not JSON"),
        (priced(json!({}))[..30].to_owned(), "is not JSON"),
        ("[]".into(), "no list of providers"),
        (r#"{ "gpt-9": { "input": 1 } }"#.into(), "no list of providers"),
        ("[7]".into(), "provider number 1"),
        (priced(json!({ "input_mtok": -1 })), "provider `openai`: model `gpt-9`: `input_mtok`"),
        (priced(json!({ "input_mtok": { "base": 1 } })), "missing field `tiers`"),
        (priced(json!({})).replace("equals", "sounds_like"), "`sounds_like`"),
        (when(json!({ "weekday": 6 })), "`weekday`"),
        (when(json!({ "start_time": "noon", "end_time": "13:00" })), "`noon` is not a time of day"),
    ] {
        let checked = with_table("openai/gpt-9", file).remit(&["check"]).exits(2);
        let said = checked.warns("`newer.json`").warns(words).stderr;
        assert!(!said.contains("has no price"), "{said}");
    }
    let folder = project("openai/gpt-6-sol", "price_table: https://example.com/prices.json\n");
    folder.remit(&["check"]).exits(2).warns("names a file");
    project("openai/gpt-6-sol", "price_table: gone.json\n")
        .remit(&["check"])
        .exits(2)
        .warns("`gone.json`");
}

#[test]
fn a_rate_that_remit_cannot_count_leaves_the_model_without_a_price() {
    let folder = with_table(
        "openai/gpt-9",
        table("gpt-9", json!({ "input_mtok": 1, "output_musing_mtok": 9 })),
    );
    folder.remit(&["check"]).exits(2).warns("has no price");
}
