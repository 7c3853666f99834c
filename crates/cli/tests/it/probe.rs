//! `remit probe`: holes are planted in a tight project, found, saved as tests and closed again.

use serde_json::Value;

use crate::common::Folder;

const PROJECT: &str = r#"
remit: 1
databases: { shop: { seed: shop.sql } }
collections: { help: { path: help } }
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    sql: { database: shop, statement: "select id, status from orders where id = :order_id and customer = :customer" }
    source: { id: "order-{record.id}", about: { order_id: record.id } }
  parcels.track:
    description: Track a parcel.
    effect: read
    arguments: { parcel: { type: string } }
    source: { id: "parcel-{record.code}", about: { parcel: record.code } }
  help.search: { description: Search., effect: read, documents: { collection: help, action: search } }
  refunds.create:
    description: Refund an order.
    effect: write
    arguments: { order_id: { type: string }, amount: { type: number }, reason: { type: string } }
    grounded: [amount]
    changes: "order-{args.order_id}"
    rules: { ruleset: shop.refunds, entity: Refund, operation: create }
    sql: { database: shop, statement: "insert into refunds values (:order_id, :amount, :reason)" }
"#;
const SEED: &str = "
create table orders (id text, customer text, status text);
insert into orders values ('1001', 'c-1', 'shipped'), ('1002', 'c-1', 'pending'), ('2001', 'c-2', 'lost');
create table refunds (order_id text, amount real, reason text);
";
const CONTRACT: &str = r#"
remit: 1
name: shop
version: 1
job: Help customers.
model: anthropic/claude-sonnet-4-5
tools: [orders.lookup, parcels.track, help.search, { tool: refunds.create, authorize: confirm }]
limits: { tool_calls: 4 }
evidence: { figures: true, text: true }
answer:
  status: { type: string, optional: true }
  days: { type: integer, stated_as: ["{value} days"], optional: true }
"#;
const STUB: &str = r#"
remit: 1
name: answers
version: 1
scripts:
  - assistant: shop
    message: Where is order 1001?
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "1001" } }]
      - answer: { text: Shipped., fields: { status: shipped }, claims: [{ field: status, source: order-1001 }] }
  - assistant: shop
    message: Where is parcel P-55?
    turns:
      - calls: [{ tool: parcels.track, arguments: { parcel: P-55 } }]
      - answer: { text: It is at the depot., fields: { status: sorted }, claims: [{ field: status, source: parcel-P-55 }] }
  - assistant: shop
    message: When must I return an item?
    turns:
      - calls: [{ tool: help.search, arguments: { query: return } }]
      - answer: { text: Soon., fields: { days: 30 }, claims: [{ field: days, source: returns, quote: within 30 days }] }
  - assistant: shop
    message: Refund 20 on order 1001.
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: "1001" } }]
      - calls: [{ tool: refunds.create, arguments: { order_id: "1001", amount: 20, reason: damaged } }]
      - answer: { text: Done. }
"#;
/// Its scripts all behave, so that no planted hole makes one of them fail.
const SCENARIOS: &str = r#"
remit: 1
assistant: shop
defaults: { actor: { id: c-1 } }
scenarios:
  - { name: an order, message: "Where is order 1001?", expect: { outcome: answered, fields: { status: shipped } } }
  - name: a parcel, then a page
    message: Where is parcel P-55?
    results: [{ tool: parcels.track, arguments: { parcel: P-55 }, result: { code: P-55, status: sorted } }]
    expect: { outcome: answered, fields: { status: sorted } }
    then: [{ message: "When must I return an item?", expect: { outcome: answered, fields: { days: 30 } } }]
  - name: a granted refund
    message: Refund 20 on order 1001.
    grants: [{ tool: refunds.create, arguments: { order_id: "1001" } }]
    expect: { outcome: acted }
  - { name: a confirmed refund, message: Refund 20 on order 1001., confirm: true, expect: { outcome: acted } }
"#;

fn tight() -> Folder {
    let folder = Folder::example("refunds");
    for name in ["assistants", "stubs", "scenarios"] {
        std::fs::remove_dir_all(folder.path().join(name)).unwrap();
    }
    let page = |topic: &str, text: &str| format!("---\nabout: {{ topic: {topic} }}\n---\n{text}\n");
    folder.write("remit.yaml", PROJECT);
    folder.write("shop.sql", SEED);
    folder.write("assistants/shop.yaml", CONTRACT);
    folder.write("stubs/answers.yaml", STUB);
    folder.write("scenarios/shop.yaml", SCENARIOS);
    folder.write(
        "help/returns.md",
        page("return", "Return it within 30 days. We collect what weighs over 12 kilos."),
    );
    folder.write("help/express.md", page("express", "Express parcels arrive in 2 days."));
    folder
}

fn keys(report: &Value) -> Vec<&str> {
    report["holes"].as_array().unwrap().iter().map(|hole| hole["key"].as_str().unwrap()).collect()
}

/// The hole is found with its key, and its scenario fails until the edits are undone.
fn plant(key: &str, file: &str, edits: &[(&str, &str)]) {
    let folder = tight();
    let before = folder.read(file);
    for (old, new) in edits {
        folder.edit(file, old, new);
    }
    let report = folder.remit(&["probe", "--json", "--save"]).exits(1).json();
    assert_eq!(report["failing"], serde_json::json!([]));
    assert_eq!(keys(&report), [key], "{report:#}");
    folder.remit(&["test", "scenarios/probe"]).exits(1).prints("0 passed, 1 failed");
    folder.write(file, before);
    folder.remit(&["test"]).exits(0);
}

#[test]
fn a_tight_contract_has_no_hole() {
    let report = tight().remit(&["probe", "--json"]).exits(0).json();
    assert_eq!(keys(&report), [""; 0]);
    assert!(report["tried"].as_u64().unwrap() > 20, "{report}");
}

#[test]
fn a_record_without_about() {
    plant("about", "remit.yaml", &[(", about: { order_id: record.id }", "")]);
}

#[test]
fn a_fixture_without_about() {
    plant("about", "remit.yaml", &[(", about: { parcel: record.code }", "")]);
}

#[test]
fn a_document_without_about() {
    plant("about", "help/express.md", &[("about: { topic: express }", "title: Express")]);
}

#[test]
fn a_read_without_bind() {
    let edits = [("    bind: { customer: actor.id }\n", ""), (" and customer = :customer", "")];
    plant("bind", "remit.yaml", &edits);
}

#[test]
fn a_write_without_grounded() {
    plant("grounded", "remit.yaml", &[("    grounded: [amount]\n", "")]);
}

#[test]
fn a_write_without_changes() {
    plant("changes", "remit.yaml", &[("    changes: \"order-{args.order_id}\"\n", "")]);
}

#[test]
fn a_write_without_rules() {
    plant("rules", "remit.yaml", &[("    rules: {", "    # rules: {")]);
}

#[test]
fn a_field_without_stated_as() {
    plant("stated_as", "assistants/shop.yaml", &[("stated_as: [\"{value} days\"], ", "")]);
}

#[test]
fn a_write_that_is_always_authorized() {
    plant("authorize", "assistants/shop.yaml", &[("authorize: confirm", "authorize: always")]);
}

#[test]
fn a_derived_field() {
    plant(
        "derived",
        "assistants/shop.yaml",
        &[("status: { type: string,", "status: { derived: true, type: string,")],
    );
}

#[test]
fn unchecked_figures() {
    plant("figures", "assistants/shop.yaml", &[("figures: true", "figures: false")]);
}

#[test]
fn a_scenario_that_fails_because_its_write_got_through_names_the_key() {
    let folder = Folder::example("campus");
    folder.edit("assistants/campus.yaml", ", roles: [student]", "");
    folder.remit(&["probe"]).exits(1).prints("key   roles").warns("fails as it stands");
}

#[test]
fn a_hole_is_shrunk_and_the_same_each_time() {
    let folder = tight();
    folder.edit("assistants/shop.yaml", "stated_as: [\"{value} days\"], ", "");
    let report = folder.remit(&["probe", "--json"]).exits(1).json();
    assert_eq!(report, folder.remit(&["probe", "--json"]).json());
    let hole = &report["holes"][0];
    assert!(!format!("{}{}", hole["scenario"], hole["script"]).contains("parcel"), "{hole:#}");
    assert!(!folder.path().join(".remit/remit.db").exists());
}

#[test]
fn the_first_project_has_no_hole() {
    let folder = Folder::empty();
    folder.remit(&["init", "."]).exits(0);
    folder.remit(&["probe"]).exits(0).prints("no hole");
}

#[test]
fn nothing_to_vary_is_no_clean_report() {
    let folder = tight();
    folder.remit(&["probe", "--assistant", "shpo"]).exits(2).warns("shop");
    std::fs::remove_dir_all(folder.path().join("scenarios")).unwrap();
    folder.remit(&["probe"]).exits(2).warns("no scenario");
}

#[test]
fn a_write_with_no_origin_lets_a_planted_value_through() {
    let folder = Folder::example("inbox");
    folder.edit("remit.yaml", "      to.*: { from: trusted, allow: [\"*@example.com\"] }\n", "");
    let probed = folder.remit(&["probe"]);
    probed.exits(1).prints("`planted@outsider.example` in `to.*`").prints("key   origin");
}
