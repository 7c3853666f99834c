//! What a project that loads gives its callers.

use std::path::Path;
use std::time::Duration;

use remitrun_base::digest;
use remitrun_project::Project;
use remitrun_project::files::parse_yaml;
use remitrun_project::{BackEnd, adopt_schema};
use remitrun_referee::{Authorize, Yields};
use remitrun_store::Period;
use serde_json::json;

use crate::load_folder::{CONTRACT, Folder, MAIN, STUB};

fn contract_digest(folder: &Folder) -> String {
    folder.load().assistant("clerk").unwrap().digest.clone()
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path() {
            path if path.is_dir() => copy(&path, &to.join(entry.file_name())),
            path => drop(std::fs::copy(path, to.join(entry.file_name())).unwrap()),
        }
    }
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn the_acceptance_projects_load_and_warn_only_of_retired_models() {
    let acceptance = remitrun_testkit::shared("acceptance");
    for (name, assistant) in [("support", "support"), ("campus", "campus"), ("bank", "teller")] {
        let folder = tempfile::tempdir().unwrap();
        copy(&acceptance.join(name), folder.path());
        let project = Project::load_with(folder.path(), &|_| None).unwrap();
        project.verify().unwrap();
        assert!(project.assistant(assistant).is_some());
        assert!(project.warnings().iter().all(|warning| warning.message.contains(" retired ")));
    }
}

#[test]
fn a_contract_holds_its_tools_defaults_and_documents() {
    let folder = Folder::new();
    let project = folder.load();
    let contract = project.assistant("clerk").unwrap();
    assert_eq!(project.warnings(), []);
    assert_eq!((contract.limits.attempts, contract.limits.time), (8, Duration::from_secs(120)));
    assert!(contract.tools.keys().eq(["orders.lookup", "help.search", "orders.refund"]));
    assert!(contract.other_tools.contains("crm.find"));

    let refund = &contract.tools["orders.refund"];
    assert_eq!(
        (refund.authorize, refund.roles.as_slice()),
        (Authorize::Grant, &["customer".to_owned()][..])
    );
    assert_eq!(refund.gate.as_ref().unwrap().ruleset.id(), "shop.refunds");
    assert_eq!(refund.summary.as_ref().unwrap().to_string(), "Refund ${original.total}");
    assert!(refund.parameters.check(&json!({ "order_id": "1", "lines": [] })).is_ok());
    assert!(refund.parameters.check(&json!({ "order_id": "1" })).is_err());
    assert!(
        refund.parameters.check(&json!({ "order_id": "1", "lines": [], "shop": "a" })).is_err()
    );

    assert_eq!(contract.tools["help.search"].yields, Yields::Passages("help".into()));
    assert_eq!(contract.catalogs["help"].get("returns").unwrap().facts["days"], 30);
    assert!(matches!(project.back_end("evaluate_rules"), Some(BackEnd::Rules)));
    assert_eq!(project.store_url(), format!("sqlite:{}/.remit/remit.db", project.root().display()));
}

#[test]
fn tests_get_a_copy_of_the_seed_and_never_the_url() {
    let folder = Folder::new().edit(MAIN, "seed: shop.sql", "url: '${SHOP:-}', seed: shop.sql");
    assert!(!folder.load().database("shop").unwrap().has_url());

    // With a `url` the seed is built only on demand, so a fault that it would show waits too.
    let folder = folder.edit(MAIN, "select id, status", "select id, state");
    let project = folder.load_with(&[("SHOP", "sqlite:absent.db")]).unwrap();
    assert!(project.verify().unwrap_err().to_string().contains("no such column: state"));

    let folder = folder.edit(MAIN, ", seed: shop.sql", "");
    let project = folder.load_with(&[("SHOP", "sqlite:absent.db")]).unwrap();
    assert!(project.database("shop").unwrap().test_copy().is_none());
}

#[test]
fn auth_and_spend_are_read_with_their_defaults() {
    let settings = "spend: { usd: 0.10, per: day }\nauth: { jwks: keys.json, issuer: us, audience: remit, claims: { tenant: org } }";
    let project =
        Folder::new().with("keys.json", "{}").edit(MAIN, "timezone: UTC", settings).load();
    let (spend, auth) = (project.spend().unwrap(), project.auth().unwrap());
    assert_eq!((spend.usd.to_string().as_str(), spend.per), ("0.1", Period::Day));
    assert_eq!(Path::new(&auth.jwks), project.root().join("keys.json"));
    assert_eq!(auth.audience, ["remit"]);
    assert_eq!((auth.claims.id.as_str(), auth.claims.tenant.as_deref()), ("sub", Some("org")));
}

#[test]
fn a_project_is_found_upward() {
    let folder = Folder::new();
    assert_eq!(
        Project::locate(folder.path().join("help")).unwrap(),
        folder.path().canonicalize().unwrap()
    );
    assert!(
        Project::load(folder.path().join("help"))
            .unwrap_err()
            .to_string()
            .contains("no `remit.yaml`")
    );
    assert!(Project::load_with(folder.path().join(MAIN), &|_| None).is_ok());
}

#[test]
fn variables_fill_every_value_but_sql() {
    let folder = Folder::new()
        .edit(
            MAIN,
            "description: Look up an order.",
            "description: ${A} ${B:-b} ${C:-c} $${A}\n    enabled: ${ON:-true}",
        )
        .edit(MAIN, "select id,", "select '${UNSET}' as note, id,");
    let variables = [
        ("A", "${B}"),
        ("C", ""),
        ("ON", "false"),
        ("REMIT_STORE", "postgres://me:hunter2@db/remit"),
    ];
    let project = folder.load_with(&variables).unwrap();
    let tool = &project.assistant("clerk").unwrap().tools["orders.lookup"];
    assert_eq!((tool.description.as_str(), tool.enabled), ("${B} b c ${A}", false));
    assert_eq!(project.store_url(), "postgres://me:hunter2@db/remit");
    assert!(!format!("{project:?}").contains("hunter2"));
}

#[test]
fn naming_a_built_in_provider_changes_only_the_keys_given() {
    let folder = Folder::new().edit(
        MAIN,
        "  local:",
        "  anthropic: { key: { secret: 'aws:prod/key' }, small_model: true }\n  local:",
    );
    let project = folder.load();
    let provider = project.provider("anthropic").unwrap();
    assert_eq!(provider.url.to_string(), "https://api.anthropic.com/v1");
    assert_eq!(provider.key.env.as_deref(), Some("ANTHROPIC_API_KEY"));
    assert!(provider.key.secret.is_some() && provider.small_model);
    assert_eq!(project.model("local/org/model").unwrap().1, "org/model");
}

#[test]
fn a_definition_gives_the_description_and_a_closed_schema_less_what_is_bound() {
    let parameters = json!({ "properties": { "order_id": { "type": "string" }, "customer": {} }, "required": ["order_id", "customer"] });
    let tools = json!([
        { "type": "function", "function": { "name": "other" } },
        { "type": "function", "function": { "name": "orders_lookup", "description": "From the file.", "parameters": parameters } },
    ]);
    let folder = Folder::new()
        .with("tools.json", tools.to_string())
        .edit(MAIN, "description: Look up an order.", "definition: tools.json")
        .edit(MAIN, "    arguments:\n      order_id: { type: string, maxLength: 8 }\n", "");
    let project = folder.load();
    let tool = &project.assistant("clerk").unwrap().tools["orders.lookup"];
    assert_eq!(tool.description, "From the file.");
    let closed = json!({
        "type": "object", "properties": { "order_id": { "type": "string" } }, "required": ["order_id"], "additionalProperties": false,
    });
    assert_eq!(tool.parameters.json(), &closed);
}

#[test]
fn an_mcp_tool_is_checked_when_its_schema_arrives() {
    let project = Folder::new().load();
    assert!(!project.states_arguments("crm.find"));
    let mut tool = project.tools().find(|tool| tool.name == "crm.find").unwrap().clone();
    let mut adopt =
        |properties| adopt_schema(&mut tool, json!({ "type": "object", "properties": properties }));
    assert!(adopt(json!({ "name": {} })).unwrap_err().contains("binds `tenant`"));
    assert!(adopt(json!({ "tenant": {} })).unwrap_err().contains("the argument `name`"));
    adopt(json!({ "name": {}, "tenant": {} })).unwrap();
    assert_eq!(tool.parameters.json()["properties"], json!({ "name": {} }));
}

#[test]
fn a_binding_that_the_statement_leaves_out_is_a_warning() {
    let project = Folder::new().edit(MAIN, " and customer = :customer", "").load();
    let messages: Vec<_> =
        project.warnings().iter().map(|warning| warning.message.as_str()).collect();
    assert_eq!(messages, ["the statement does not use the bound value `:customer`"]);
}

#[test]
fn a_write_that_untrusted_text_could_steer_is_a_warning() {
    let unmarked = || Folder::new().edit(MAIN, "origin: { order_id: user }", "");
    let warned = unmarked().load();
    assert!(
        warned.warnings()[0]
            .message
            .starts_with("`orders.refund` needs no person and has no `origin`")
    );
    assert_eq!(
        unmarked().edit(CONTRACT, "authorize: grant", "authorize: confirm").load().warnings(),
        []
    );
}

#[test]
fn the_digest_ignores_how_the_files_are_written() {
    let expected = contract_digest(&Folder::new());
    let folder = Folder::new()
        .edit(CONTRACT, "job: Help with orders.", "# Why.\njob: >\n  Help with\n  orders.")
        .edit(
            CONTRACT,
            "{ tool_calls: 4, cost_usd: \"0.25\" }",
            "{ cost_usd: 0.250, time: 2m, tool_calls: '4' }",
        )
        .edit(MAIN, "remit: 1", "remit: 1\nx-text: &text { type: string }")
        .edit(MAIN, "{ type: string, maxLength: 8 }", "{ maxLength: 8, <<: *text }")
        .edit(MAIN, "tool: find", "tool: not_in_this_contract");
    assert_eq!(contract_digest(&folder), expected);

    let as_json =
        serde_json::to_string_pretty(&parse_yaml(MAIN, &folder.read(MAIN)).unwrap().to_json())
            .unwrap();
    let as_utf16: Vec<_> = format!("\u{feff}{as_json}")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    std::fs::remove_file(folder.path().join(MAIN)).unwrap();
    assert_eq!(contract_digest(&folder.with("remit.json", as_utf16)), expected);
}

#[test]
fn the_digest_follows_the_contract_its_tools_and_its_rules() {
    let mut seen = vec![contract_digest(&Folder::new())];
    for (file, old, new) in [
        (CONTRACT, "tool_calls: 4", "tool_calls: 5"),
        (CONTRACT, "authorize: grant", "authorize: always"),
        (CONTRACT, "[customer]", "[guest]"),
        (CONTRACT, "{value} days", "{value} d"),
        (MAIN, "maxLength: 8", "maxLength: 9"),
        (MAIN, "and customer", "or customer"),
        (MAIN, "/refunds", "/refunds?force=1"),
        (MAIN, "/refunds", "/refunds?force=0"),
        (MAIN, "[lines.*.sku]", "[]"),
        ("rules/refunds.ruleset.yaml", "< 10", "< 11"),
    ] {
        let digest = contract_digest(&Folder::new().edit(file, old, new));
        assert!(!seen.contains(&digest), "`{new}` changes nothing");
        seen.push(digest);
    }
}

#[test]
fn the_stored_content_holds_no_secret_and_a_new_one_keeps_the_digest() {
    let folder = Folder::new().edit(MAIN, "/refunds\"", "/${TOKEN}?key=hunter2\"").edit(
        MAIN,
        "headers: {",
        "headers: { X-Key: hunter2,",
    );
    let [first, second] =
        ["hunter2", "hunter3"].map(|token| folder.load_with(&[("TOKEN", token)]).unwrap());
    let content = first.contract_content("clerk").unwrap();
    assert!(!content.to_string().contains("hunter2"), "{content}");
    assert_eq!(digest::of_value(content), second.assistant("clerk").unwrap().digest);
}

#[test]
fn stubs_are_read_only_when_asked_for() {
    let folder = Folder::new().with(STUB, "not: [yaml");
    assert!(folder.load().stub(None).unwrap_err().to_string().contains("not valid YAML"));
}

#[test]
fn a_stub_is_chosen_by_name_and_version() {
    let folder = Folder::new();
    assert_eq!(folder.load().stub(None).unwrap().id(), "answers@1");
    let second = folder.read(STUB).replace("version: 1", "version: 2");
    let folder = folder.with("stubs/next.yml", second);
    let project = folder.load();
    assert_eq!(project.stub(Some("answers@2")).unwrap().version, 2);
    for name in [None, Some("answers")] {
        assert!(
            project
                .stub(name)
                .unwrap_err()
                .to_string()
                .contains("name one of `answers@1`, `answers@2`")
        );
    }
    assert!(
        project
            .stub(Some("answer@2"))
            .unwrap_err()
            .to_string()
            .contains("did you mean `answers@2`?")
    );
}

#[test]
fn the_lock_holds_a_version_to_its_first_content() {
    let pin = |folder: &Folder, locked| {
        let project = folder.load();
        project
            .pin(&project.stub(None).unwrap(), locked)
            .map_err(|error| error.problems()[0].message.clone())
    };
    let folder = Folder::new();
    assert_eq!(pin(&folder, true), Err("the stub `answers@1` is not in `remit.lock`".into()));
    assert!(!folder.path().join("remit.lock").exists());
    assert_eq!(pin(&folder, false), Ok(()));

    let folder = folder.edit(STUB, "message: Hello.", "message: 'Hello.' # A comment.");
    assert_eq!(pin(&folder, true), Ok(()));
    let folder = folder.edit(STUB, "Not today", "Not now");
    assert_eq!(
        pin(&folder, false),
        Err("the stub `answers@1` has changed since `remit.lock` recorded it".into())
    );
    assert!(folder.load().verify().is_err());

    let folder = folder.edit(STUB, "version: 1", "version: 2");
    assert_eq!(pin(&folder, false), Ok(()));
    assert_eq!(folder.read("remit.lock").matches("sha256:").count(), 2);
}

#[test]
fn stubs_that_are_pinned_at_once_all_reach_the_lock() {
    let stub = Folder::new().read(STUB);
    let folder = (2..=8).fold(Folder::new(), |folder, version| {
        folder.with(
            &format!("stubs/{version}.yaml"),
            stub.replace("version: 1", &format!("version: {version}")),
        )
    });
    let project = &folder.load();
    std::thread::scope(|scope| {
        for stub in project.stubs().unwrap() {
            scope.spawn(move || project.pin(&stub, false).unwrap());
        }
    });
    assert_eq!(folder.read("remit.lock").matches("sha256:").count(), 8);
}
