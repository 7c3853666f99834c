//! The JSON Schemas for editors, held to the loader.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use remitrun_project::files;
use remitrun_project::{schema_keywords, tool_keys};
use serde_json::{Value, json};

use crate::common::Folder;

const KINDS: [&str; 6] = ["project", "contract", "stub", "scenarios", "eval", "ruleset"];
/// A name that is near no known one, so that the loader lists them.
const STRAY: &str = "zzzzzz";

/// A project that has every kind of object and of choice at least once.
const EVERYTHING: [(&str, &str, &str); 5] = [
    (
        "project",
        "remit.yaml",
        r#"remit: 1
x-anchors: { anything: 1 }
retention: "${RETENTION:-24h}"
spend: { usd: 5, per: day, by: all }
webhook: { url: "http://127.0.0.1:9/hook", secret: { env: SECRET } }
languages: { de: { "yes": [jawohl] } }
auth: { jwks: "https://id.example/keys", issuer: i, audience: 7, claims: { id: sub } }
providers:
  local:
    api: openai-chat
    url: "http://127.0.0.1:9/v1"
    key: { env: KEY }
    stream: "${STREAM:-false}"
    prices: { m: { input: 1, output: "2" } }
  other: { api: "${API:-openai-chat}", url: "http://127.0.0.1:9/v1", key: "${KEYING:-none}" }
databases: { shop: { seed: shop.sql } }
collections: { help: { path: help } }
mcp_servers:
  near: { command: [server, 8080], env: { DEBUG: true } }
  far: { url: "http://127.0.0.1:9/mcp" }
tools:
  look:
    effect: read
    arguments: { ids: { type: array, maxItems: "${MOST:-3}", items: { type: string, enum: [8841] } } }
    sql: { database: shop, statement: select id from orders }
    source: { id: "order-{record.id}" }
  ask: { query: { database: shop } }
  refund:
    effect: write
    ends: handed-off
    arguments: { to: { type: string } }
    origin: { to: { from: trusted, allow: "*@example.com" } }
    rules: { ruleset: shop.refunds, entity: Refund, operation: create }
    http: { method: post, url: "http://127.0.0.1:9/refunds" }
  add: { effect: none, command: { argv: [add], timeout: 1m30s } }
  find: { effect: read, mcp: { server: near, tool: find } }
  search: { documents: { collection: help, action: search } }
"#,
    ),
    (
        "contract",
        "assistants/7.yaml",
        "remit: 1
name: 7
model: local/m
input: { order: { type: array, items: { type: string } } }
tools: [ask, { tool: refund, authorize: grant, untraced: reject, roles: 12, quotas: [{ per: day, by: all, count: 1 }] }]
limits: { tool_calls: 1, cost_usd: 0.25 }
evidence: { strict: false, links: { allow: [example.com] } }
answer: { status: { type: string } }
",
    ),
    (
        "stub",
        "stubs/s.yaml",
        "remit: 1
name: s
version: 1
scripts:
  - assistant: 7
    message: 8841
    turns:
      - { calls: [{ tool: ask }], usage: { input: 1 } }
      - { error: { status: 429 } }
      - { answer: { txt: a script may be malformed } }
",
    ),
    (
        "scenarios",
        "scenarios/s.yaml",
        "remit: 1
assistant: 7
scenarios:
  - name: 1
    message: 8841
    now: 2026-03-04T10:00:00Z
    actor: { id: 17 }
    grants: [refund, { tool: refund }]
    confirm: { resolutions: [{ rule: r, type: acknowledge }] }
    approve: { actor: { id: 18 } }
    results: [{ tool: refund, result: {} }]
    expect: { outcome: acted, reason: null, cited: [8841], actions: [done], spent: { reads: 0 } }
    then: [{ message: m, confirm: { resolutions: [] }, approve: { actor: { id: m } }, expect: { outcome: failed, requests: [{ url: /a }] } }]
",
    ),
    (
        "eval",
        "evals/e.yaml",
        "remit: 1
assistant: 7
cases:
  - message: m
    records: []
    actor: { id: 17 }
    grants: [{ tool: refund, resolutions: [{ rule: r, type: acknowledge }] }]
    results: [{ tool: refund, error: no }]
",
    ),
];

struct Schema {
    json: Value,
    validator: Validator,
}

impl Schema {
    fn of(kind: &str) -> Self {
        let json = Folder::empty().remit(&["schema", kind]).exits(0).json();
        Self { validator: jsonschema::draft7::new(&json).unwrap(), json }
    }

    #[track_caller]
    fn accepts(&self, path: &Path) {
        let file = read(path);
        let errors = self.validator.iter_errors(&file);
        let errors: Vec<_> = errors.map(|it| format!("{}: {it}", it.instance_path())).collect();
        assert!(errors.is_empty(), "{}: {errors:#?}", path.display());
    }

    /// The pointer to each schema in it that this test holds for.
    fn each(&self, holds: impl Fn(&Value) -> bool) -> BTreeSet<String> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![String::new()]);
        while let Some(at) = pending.pop() {
            let schema = self.json.pointer(&at).unwrap();
            for keyword in ["properties", "definitions"] {
                pending
                    .extend(names(&schema[keyword]).map(|name| format!("{at}/{keyword}/{name}")));
            }
            let choices = 0..schema["anyOf"].as_array().map_or(0, Vec::len);
            pending.extend(choices.map(|index| format!("{at}/anyOf/{index}")));
            let inner = ["items", "additionalProperties"].into_iter();
            pending
                .extend(inner.filter(|it| schema[it].is_object()).map(|it| format!("{at}/{it}")));
            found.extend(holds(schema).then_some(at));
        }
        found
    }

    /// A place in `file` that the schema at `wanted` describes.
    fn place(&self, wanted: &str, file: &Value) -> Option<String> {
        let mut pending = vec![(String::new(), String::new())];
        while let Some((at, place)) = pending.pop() {
            let (Some(schema), Some(value)) = (self.json.pointer(&at), file.pointer(&place)) else {
                continue;
            };
            let mut required = schema["required"].as_array().into_iter().flatten();
            let fits = match schema["enum"].as_array() {
                Some(choices) => choices.contains(value),
                None => {
                    value.is_object()
                        && required.all(|it| value.get(it.as_str().unwrap()).is_some())
                }
            };
            if at == wanted && fits {
                return Some(place);
            }
            pending.extend(schema["$ref"].as_str().map(|to| (to[1..].to_owned(), place.clone())));
            let choices = 0..schema["anyOf"].as_array().map_or(0, Vec::len);
            pending.extend(choices.map(|index| (format!("{at}/anyOf/{index}"), place.clone())));
            for name in names(value) {
                let inner =
                    [format!("{at}/properties/{name}"), format!("{at}/additionalProperties")];
                pending.extend(inner.map(|inner| (inner, format!("{place}/{name}"))));
            }
            let items = 0..value.as_array().map_or(0, Vec::len);
            pending.extend(items.map(|index| (format!("{at}/items"), format!("{place}/{index}"))));
        }
        None
    }
}

fn read(path: &Path) -> Value {
    files::read_yaml(path, "file").unwrap().to_json()
}

fn names(object: &Value) -> impl Iterator<Item = String> {
    object.as_object().into_iter().flat_map(|members| members.keys().cloned())
}

fn everything() -> Folder {
    let folder = Folder::empty();
    let rules = remitrun_testkit::root().join("examples/refunds/rules");
    crate::common::copy(&rules, &folder.path().join("rules"));
    folder.write("shop.sql", "create table orders (id text);");
    folder.write("help/returns.md", "Within 30 days.");
    EVERYTHING.iter().for_each(|(_, file, text)| drop(folder.write(file, text)));
    folder
}

/// The names that the loader offers in place of the stray one.
#[track_caller]
fn offered(folder: &Folder) -> BTreeSet<String> {
    let problems = folder.remit(&["check", "--json"]).exits(2).json()["problems"].take();
    let is_it = |problem: &&Value| problem["message"].as_str().unwrap().contains(STRAY);
    let problem = problems.as_array().unwrap().iter().find(is_it).unwrap();
    let words = problem["help"].as_str().or(problem["message"].as_str()).unwrap();
    let (_, list) = words.split_once("known here").or(words.split_once("expected")).unwrap();
    let mut names: Vec<_> = list.split('`').skip(1).step_by(2).collect();
    // A message cuts these two lists short.
    if list.ends_with('…') {
        names.extend(if names.contains(&"effect") { tool_keys() } else { schema_keywords() });
    }
    names.into_iter().map(str::to_owned).collect()
}

#[test]
fn schemas_know_just_the_keys_and_choices_that_the_loader_knows() {
    let folder = everything();
    folder.remit(&["check"]).exits(0);
    for (kind, file, text) in EVERYTHING {
        let (schema, path) = (Schema::of(kind), folder.path().join(file));
        schema.accepts(&path);
        let sound = read(&path);
        let is_choice = |schema: &Value| schema["enum"][0].is_string();
        for at in schema.each(|it| it["additionalProperties"] == false || is_choice(it)) {
            let part = schema.json.pointer(&at).unwrap();
            let place = schema.place(&at, &sound);
            let place = place.unwrap_or_else(|| panic!("{file} needs an instance of `{at}`"));
            let mut misspelt = sound.clone();
            let value = misspelt.pointer_mut(&place).unwrap();
            let known: BTreeSet<_> = if is_choice(part) {
                *value = json!(STRAY);
                let choices = part["enum"].as_array().unwrap().iter();
                choices.filter_map(Value::as_str).map(str::to_owned).collect()
            } else {
                value[STRAY] = json!(1);
                names(&part["properties"]).filter(|name| name != "remit").collect()
            };
            assert!(!schema.validator.is_valid(&misspelt), "{kind}: `{place}` takes anything");
            folder.write(file, misspelt.to_string());
            assert_eq!(known, offered(&folder), "{kind}: `{at}`");
        }
        folder.write(file, text);
    }
}

#[test]
fn every_key_is_described() {
    for kind in KINDS {
        let schema = Schema::of(kind);
        let is_described = |key: &Value| {
            let named = key["$ref"].as_str().and_then(|to| schema.json.pointer(&to[1..]));
            key["description"].is_string() || named.is_some_and(|it| it["description"].is_string())
        };
        let lacking = schema.each(|it| {
            it["properties"].as_object().is_some_and(|keys| !keys.values().all(is_described))
        });
        assert!(lacking.is_empty(), "{kind}: {lacking:?}");
        // An unquoted comma would cut a description short, and make a keyword of the rest.
        let stray = schema.each(|it| names(it).any(|keyword| keyword.contains([' ', '.'])));
        assert!(stray.is_empty(), "{kind}: {stray:?}");
    }
}

/// A ruleset's schema is made from the compiler's own table, so its keys cannot drift.
#[test]
fn a_misspelt_key_of_a_ruleset_fails() {
    let schema = Schema::of("ruleset");
    let sound = read(&remitrun_testkit::root().join("examples/refunds/rules/refunds.ruleset.yaml"));
    for place in ["", "/metadata", "/rules/0", "/rules/0/target", "/tests/0/expect"] {
        let mut misspelt = sound.clone();
        misspelt.pointer_mut(place).unwrap()["asert"] = json!(true);
        assert!(!schema.validator.is_valid(&misspelt), "`{place}` takes anything");
    }
}

#[test]
fn the_examples_fit_their_schemas() {
    assert_projects_fit(&remitrun_testkit::root().join("examples"), &KINDS);
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn the_acceptance_projects_fit_their_schemas() {
    assert_projects_fit(&remitrun_testkit::shared("acceptance"), &KINDS[..4]);
}

/// Each of the `expected` kinds must have a file in some project.
fn assert_projects_fit(folder: &std::path::Path, expected: &[&str]) {
    let projects = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    let projects: Vec<_> = projects.filter(|root| root.join("remit.yaml").exists()).collect();
    let homes = ["", "assistants", "stubs", "scenarios", "evals", "rules"];
    for (kind, home) in KINDS.into_iter().zip(homes) {
        let files_of = |root: &PathBuf| match home {
            "" => vec![root.join("remit.yaml")],
            "rules" => remitrun_project::rulesets::files_in(&root.join(home)),
            _ => files::list(root, home).unwrap().into_iter().map(|(path, _)| path).collect(),
        };
        let (schema, paths) = (Schema::of(kind), projects.iter().flat_map(files_of));
        let checked = paths.inspect(|path| schema.accepts(path)).count();
        assert!(checked > 0 || !expected.contains(&kind), "{kind}");
    }
}

#[test]
fn each_file_of_a_new_project_names_a_schema_that_it_fits() {
    let folder = Folder::empty();
    let transcripts = remitrun_testkit::root().join("examples/guard/transcripts.jsonl");
    let mut checked = 0;
    for args in [&["a"][..], &["b", "--from", transcripts.to_str().unwrap()]] {
        let made = folder.remit(&[&["init", "--json"], args].concat()).exits(0).json();
        let files = made["files"].as_array().unwrap().iter().filter_map(Value::as_str);
        for file in files.filter(|file| file.ends_with(".yaml")) {
            let path = folder.path().join(args[0]).join(file);
            let text = std::fs::read_to_string(&path).unwrap();
            let named =
                text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=");
            let json = read(&path.with_file_name(named.unwrap()));
            Schema { validator: jsonschema::draft7::new(&json).unwrap(), json }.accepts(&path);
            checked += 1;
        }
    }
    assert_eq!(checked, 6);

    let written = folder.read("a/schemas/remit-eval.schema.json");
    folder.write("a/schemas/remit-eval.schema.json", "older");
    folder.remit(&["schema", "--out", "a/schemas"]).exits(0).prints("6 schemas");
    assert_eq!(folder.read("a/schemas/remit-eval.schema.json"), written);
}
