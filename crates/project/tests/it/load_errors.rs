//! Each slip in a project is one load error, at its line, with advice.

use remitrun_project::files::LoadError;

use crate::load_folder::{CONTRACT, Folder, MAIN, STUB};

fn error(folder: &Folder) -> Option<LoadError> {
    folder.load_with(&[]).and_then(|project| project.verify()).err()
}

/// Each case replaces one text with another, and gives words of the only problem, which must be on the changed line.
#[track_caller]
fn refuses(file: &str, cases: &[(&str, &str, &str)]) {
    let original = Folder::new().read(file);
    let mut folder = Folder::new();
    let mut wrong = Vec::new();
    for (old, new, words) in cases {
        folder = folder.with(file, &original).edit(file, old, new);
        let first = original[..original.find(old).unwrap()].matches('\n').count() + 1;
        let lines = first..=first + new.matches('\n').count();
        let found = error(&folder);
        let is_right = matches!(found.as_ref().map(LoadError::problems), Some([only])
            if only.file == file && only.line.is_some_and(|line| lines.contains(&line)) && only.to_string().contains(words));
        if !is_right {
            wrong.push(format!("`{new}` should give `{words}`, and gave:\n{found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn misspelt_keys_and_names_get_the_nearest_known_one() {
    refuses(
        MAIN,
        &[
            ("timezone:", "timzone:", "did you mean `timezone`?"),
            ("timezone: UTC", "spend: { usd: 5, per: monht }", "did you mean `month`?"),
            ("openai-chat", "openai-caht", "did you mean `openai-chat`?"),
            ("local: { api: openai-chat,", "antropic: {", "did you mean `anthropic`?"),
            ("seed: shop.sql", "seed: shp.sql", "did you mean `shop.sql`?"),
            ("path: help", "path: hlep", "did you mean `help`?"),
            ("effect: write", "effect: wirte", "did you mean `write`?"),
            ("effect: write", "efect: write", "did you mean `effect`?"),
            ("{ order_id: user }", "{ order: user }", "`order` names no argument"),
            ("{ order_id: user }", "{ order_id: users }", "did you mean `user`?"),
            (
                "{ order_id: user }",
                "{ order_id: { from: user, allow: a } }",
                "cannot come from a list",
            ),
            ("grounded: [lines", "grouned: [lines", "did you mean `grounded`?"),
            ("database: shop", "database: shops", "did you mean `shop`?"),
            ("collection: help", "collection: helps", "did you mean `help`?"),
            ("server: crm", "server: cmr", "did you mean `crm`?"),
            ("method: POST", "method: PSOT", "did you mean `POST`?"),
            ("ruleset: shop.refunds", "ruleset: shop.refund", "did you mean `shop.refunds`?"),
            ("entity: Refund", "entity: Refunds", "`Refund`"),
            ("operation: create", "operation: craete", "`create`"),
        ],
    );
    refuses(
        CONTRACT,
        &[
            ("- orders.lookup", "- orders_lookup", "did you mean `orders.lookup`?"),
            ("tool_calls:", "toolcalls:", "did you mean `tool_calls`?"),
            ("roles:", "role:", "did you mean `roles`?"),
            ("authorize: grant", "authorize: grnat", "did you mean `grant`?"),
            ("anthropic/", "antropic/", "did you mean `anthropic`?"),
            ("stated_as", "statedas", "did you mean `stated_as`?"),
            ("version: 1", "rulesets: [shop.refund]", "did you mean `shop.refunds`?"),
        ],
    );
    refuses(
        STUB,
        &[
            ("assistant: clerk", "assistant: clark", "did you mean `clerk`?"),
            ("decline:", "delcine:", "did you mean `decline`?"),
        ],
    );
}

#[test]
fn a_schema_keyword_that_would_check_nothing_is_refused() {
    refuses(
        MAIN,
        &[
            ("maxLength", "maxlenght", "did you mean `maxLength`?"),
            ("maxLength: 8", "maximum: 8", "checks nothing in a value of type `string`"),
            ("maxLength: 8", "maxLength: -1", "not a valid JSON Schema"),
            ("maxLength: 8", "pattern: '('", "not a valid JSON Schema"),
            ("maxLength: 8", "format: datetime", "did you mean `date-time`?"),
            ("maxLength: 8", "required: false", "optional: true"),
            ("maxLength: 8", "$ref: 'other.json'", "YAML anchor"),
            ("maxLength: 8", "description: the id, as printed", "holds a comma"),
            ("{ type: string, maxLength: 8 }", "string", "write it as `{ type: string }`"),
            ("type: array", "type: list", "did you mean `array`?"),
            ("sku: { type: string }", "sku: { type: string, optional: true }", "under `required`"),
            ("required: [sku]", "required: [skus]", "did you mean `sku`?"),
        ],
    );
}

#[test]
fn a_path_that_leads_nowhere_is_refused() {
    refuses(
        MAIN,
        &[
            ("actor.id", "actor.name", "names no member of the actor"),
            ("actor.id", "args.order_id", "must start with `actor` or `input`"),
            ("input.shop", "input.shops", "names no input of the assistant `clerk`"),
            ("{record.id}", "{recrod.id}", "did you mean `record.id`?"),
            ("{record.id}", "{record.id", "never closed"),
            ("order_id: record.id", "order_id: id", "did you mean `record.id`?"),
            (
                "order_id: record.id }",
                "order_id: record.id }, current: record.staus",
                "did you mean `status`?",
            ),
            ("{record.id}", "{record.order}", "names no column of the tool `orders.lookup`"),
            ("lines.*.sku", "lines.*.skew", "names no argument"),
            ("lines.*.sku", "lines.sku", "names no argument"),
            ("lines.*.sku", "args.order_id", "leave out `args.`"),
            ("order-{args.order_id}", "order-{args.orderid}", "did you mean `order_id`?"),
            ("orders/{args.order_id}", "orders/{args.id}", "names no argument"),
            ("= :customer", "= :costumer", "did you mean `customer`?"),
        ],
    );
    refuses(
        CONTRACT,
        &[
            ("fields.status", "fields.staus", "did you mean `status`?"),
            ("{value} days", "{days} days", "the one hole `{value}`"),
        ],
    );
}

#[test]
fn what_would_fail_open_is_refused() {
    let described = "description: Look up an order.";
    refuses(
        MAIN,
        &[
            (described, "changes: order-1", "`changes` is only for a write"),
            (described, "label: found", "`label` is only for a write"),
            (described, "roles: [admin]", "in the contract's `tools`"),
            (described, "enabled: no", "expected `true` or `false`"),
            (
                "database: shop,",
                "database: shop, must_change: true,",
                "`must_change` is only for a write",
            ),
            ("select id, status from orders", "delete from orders", "effect: write"),
            ("select id, status", "select id, state", "state"),
            (
                "mcp: { server: crm, tool: find }",
                "mcp: { server: crm, tool: find }\n    command: [a]",
                "one back end",
            ),
            (
                "documents: { collection: help, action: search }",
                "http: { method: DELETE, url: 'https://a.example' }",
                "safe: true",
            ),
            (
                "documents: { collection: help, action: search }",
                "query: { database: shop }\n    bind: { a: actor.id }",
                "would not narrow",
            ),
            ("shop.example", "{args.order_id}.example", "cannot choose"),
            ("${TOKEN:-none}", "${TOKEN}", "the variable `TOKEN` is not set"),
            ("seed: shop.sql", "seed: '${SEED}'", "the variable `SEED` is not set"),
            ("[crm-server]", "crm-server --stdio", "there is no shell"),
            ("seed: shop.sql", "url: 'sqlite:a.db', test_url: 'sqlite:a.db'", "the same as `url`"),
            ("key: none", "key: none, options: { max_tokens: 99999 }", "is set by Remit"),
            (", key: none", "", "`key` is missing"),
            (
                "timezone: UTC",
                "auth: { jwks: 'https://id.example/keys', issuer: a }",
                "`audience` is missing",
            ),
            ("timezone: UTC", "timezone: Mars/Olympus", "unknown time zone"),
            ("timezone: UTC", "retention: 24", "a duration such as"),
            ("timezone: UTC", "store: remit.db", "sqlite:PATH"),
            ("remit: 1", "remit: 2", "a later Remit"),
        ],
    );
    refuses(
        CONTRACT,
        &[
            ("[customer]", "[]", "would restrict nobody"),
            (
                "- orders.lookup",
                "- { tool: orders.lookup, authorize: confirm }",
                "`authorize` is only for a write",
            ),
            (
                "- help.search",
                "- help.search\n  - { tool: help.search, roles: [a] }",
                "listed twice",
            ),
            ("- help.search", "- evaluate_rules", "can see no ruleset"),
            ("claude-sonnet-5-6", "${MODEL}", "only in `remit.yaml`"),
            ("tool_calls: 4, ", "", "`tool_calls` is missing"),
            ("tool_calls: 4", "tool_calls: -1", "a whole number"),
            (
                "status: { type: string }",
                "status: { type: string, prose: true, from: a }",
                "no effect on a `prose` field",
            ),
            ("version: 1", "instructions_file: nothing.md", "does not exist"),
            ("version: 1", "failure_patterns: ['(']", "not a regular expression"),
        ],
    );
}

/// Row 13 of the list of faults.
#[test]
fn names_that_are_one_on_the_wire_are_refused() {
    refuses(
        MAIN,
        &[
            ("crm.find:", "orders_lookup:", "are both `orders_lookup` to a model"),
            ("crm.find:", "hand.off:", "Remit's own `hand_off`"),
            ("crm.find:", "answer:", "Remit's own `answer`"),
            ("crm.find:", "list.rules:", "Remit's own `list_rules`"),
            ("crm.find:", "crm find:", "expected a tool's name"),
        ],
    );
}

/// Row 18.
#[test]
fn a_cap_on_a_model_with_no_price_is_refused() {
    refuses(
        CONTRACT,
        &[("anthropic/claude-sonnet-5-6", "local/mine", "has no price, so `cost_usd` cannot hold")],
    );

    let folder = Folder::new().edit(CONTRACT, "anthropic/claude-sonnet-5-6", "local/mine").edit(
        CONTRACT,
        ", cost_usd: \"0.25\"",
        "",
    );
    assert!(folder.load().prices("local/mine").is_none());
    let folder = folder.edit(MAIN, "timezone: UTC", "spend: { usd: 5, per: day }");
    assert!(error(&folder).unwrap().to_string().contains("the project's `spend` cannot hold"));
    let folder =
        folder.edit(MAIN, "key: none", "key: none, prices: { mine: { input: 0.1, output: '2' } }");
    assert!(folder.load().prices("local/mine").is_some());
}

/// Row 28.
#[test]
fn a_problem_repeats_no_secret() {
    for (old, new) in [
        ("key: none", "key: hunter2"),
        ("key: none", "key: { env: hunter2-abc }"),
        ("key: none", "key: { secret: hunter2 }"),
        ("9/v1\"", "9/v1?api_key=hunter2\", strem: true"),
        ("timezone: UTC", "store: mysql://me:hunter2@db/remit"),
        ("timezone: UTC", "retention: ${SECRET}"),
        ("orders/{args.order_id}", "${SECRET}/{args.order_id"),
    ] {
        let error =
            Folder::new().edit(MAIN, old, new).load_with(&[("SECRET", "hunter2")]).unwrap_err();
        assert!(!format!("{error} {:?}", error.problems()).contains("hunter2"), "{error}");
    }
}

#[test]
fn every_problem_is_reported_at_once_in_order() {
    let folder = Folder::new()
        .edit(CONTRACT, "job:", "jobs:")
        .edit(MAIN, "action: search", "action: find")
        .edit(MAIN, "timezone:", "zone:")
        .edit("rules/refunds.ruleset.yaml", "severity: error", "severity: eror");
    let error = error(&folder).unwrap();
    let places: Vec<_> =
        error.problems().iter().map(|it| (it.file.as_str(), it.line.unwrap())).collect();
    assert_eq!(
        places,
        [(MAIN, 2), (MAIN, 39), ("rules/refunds.ruleset.yaml", 12), (CONTRACT, 4)],
        "{error}"
    );
}

#[test]
fn two_files_cannot_claim_one_name() {
    let folder = Folder::new();
    let (contract, stub) = (folder.read(CONTRACT), folder.read(STUB));
    let folder = folder.with("stubs/copy.yml", stub);
    assert!(
        error(&folder)
            .unwrap()
            .to_string()
            .contains("the stub `answers@1` is also in `stubs/answers.yaml`")
    );
    let folder = folder.with("assistants/old/clerk.yaml", contract);
    assert!(error(&folder).unwrap().to_string().contains("the assistant `clerk` is also in"));
}
