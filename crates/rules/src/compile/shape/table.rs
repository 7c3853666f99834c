//! The shape of each part of a document.

use serde_json::Value;

use super::Shape::{
    self, Any, Bool, Closed, Distinct, Expression, Integer, List, Map, NonEmpty, OneOf, Open, Text,
    Token, With,
};
use crate::json::View;
use crate::token;

pub(super) const NAME: Shape =
    Token(token::is_name, "a name of letters, digits and `_`, such as `Transfer`");
const ID: Shape = Token(token::is_id, "a lower-case id, such as `transfer.amount-limit`");
const SLUG: Shape = Token(token::is_slug, "lower-case letters, digits and `-`");
const VERB: Shape = Token(token::is_verb, "a lower-case verb, such as `create`");
const POINTER: Shape = Token(token::is_pointer, "a pointer, such as `/amount`");
const LOCALE: Shape = Token(token::is_locale, "a locale, such as `en` or `pt-BR`");
const CUSTOM: Shape = Token(token::is_custom, "`x-` and a lower-case name");
const OBJECT: Shape = Map(&Text, &Any);
const SEVERITY: Shape = OneOf(&["info", "warning", "error"]);
const DEMAND: Shape = OneOf(&["none", "required"]);
const POLICY: Shape = OneOf(&["open", "locked", "tighten-only"]);
const TRIGGER: Shape = OneOf(&["load", "change", "blur", "submit"]);
const KINDS: [&str; 4] = ["validation", "state", "compute", "action"];

pub(super) const DOCUMENT: Shape = Open(&[
    ("ruleCascade!", Token(token::is_format_version, "a version of the format, such as \"1.0.0\"")),
    ("kind!", OneOf(&["RuleSet"])),
    ("metadata!", METADATA),
    ("scope!", NonEmpty(&List(&Open(&[("level!", NAME), ("id!", SLUG)])))),
    (
        "extends",
        With(&List(&PARENT), |it| {
            (it.items().len() > 1).then(|| "a ruleset has at most one parent".into())
        }),
    ),
    ("overrides", OVERRIDES),
    ("entities", Map(&NAME, &ENTITY)),
    ("types", Map(&NAME, &TYPE)),
    ("params", Map(&NAME, &With(&PARAM, param))),
    ("functions", Map(&NAME, &FUNCTION)),
    ("operators", Map(&CUSTOM, &OPERATOR)),
    ("conflictPolicy", OneOf(&["fail", "priority"])),
    ("rules!", List(&With(&RULE, rule))),
    ("messages", Map(&LOCALE, &Map(&Text, &Text))),
    ("defaultLocale", Text),
    ("bindings", Open(&[("openapi", List(&BINDING))])),
    ("tests", List(&TEST)),
]);

const METADATA: Shape = Open(&[
    ("id!", ID),
    ("version!", Token(token::is_version, "a version, such as \"1.2.0\"")),
    ("title!", Text),
    ("description", Text),
    ("owner", Text),
    ("status", OneOf(&["draft", "active", "deprecated", "retired"])),
    ("effective", Closed(&[("from", Text), ("until", Text)])),
    ("labels", Map(&Text, &Text)),
]);

const PARENT: Shape = Open(&[
    ("ruleset!", ID),
    ("version!", Token(token::is_range, "a version or range, such as \"^1.2.0\"")),
    ("checksum", Token(token::is_checksum, "`sha256:` and 64 lower-case hex digits")),
]);

const OVERRIDES: Shape = Closed(&[("params", Map(&NAME, &Any)), ("rules", List(&OVERRIDE))]);
const OVERRIDE: Shape =
    Closed(&[("rule!", ID), ("reason!", NonEmpty(&Text)), ("set!", NonEmpty(&OVERRIDDEN))]);
const OVERRIDDEN: Shape = Closed(&[
    ("severity", SEVERITY),
    ("enabled", Bool),
    ("acknowledgement", DEMAND),
    ("acceptance", ACCEPTANCE),
]);

const ENTITY: Shape = Open(&[
    ("schema!", Closed(&[("$ref!", Text)])),
    ("fieldTypes", Map(&POINTER, &NAME)),
    ("description", Text),
]);
const TYPE: Shape = Open(&[
    ("description", Text),
    ("base", OneOf(&["string", "number", "integer", "boolean", "array", "object"])),
]);
const FUNCTION: Shape =
    Open(&[("params!", Distinct(&List(&NAME))), ("body!", Expression), ("description", Text)]);
const OPERATOR: Shape = Open(&[
    ("description!", Text),
    (
        "args",
        With(&Integer, |it| (it.as_f64() < Some(0.0)).then(|| "a count cannot be negative".into())),
    ),
]);
const BINDING: Shape =
    Open(&[("document!", Text), ("entity!", NAME), ("operations!", Map(&VERB, &Text))]);

const PARAM: Shape = Open(&[
    ("type!", OneOf(&["string", "number", "integer", "boolean", "stringList", "numberList"])),
    ("default!", Any),
    ("description", Text),
    ("overridePolicy", POLICY),
    ("tightenDirection", OneOf(&["lower", "higher"])),
]);

const RULE: Shape = Open(&[
    ("id!", ID),
    (
        "kind!",
        Token(
            |it| KINDS.contains(&it) || token::is_custom(it),
            "`validation`, `state`, `compute`, `action` or `x-…`",
        ),
    ),
    ("target!", With(&TARGET, target)),
    ("operations!", NonEmpty(&Distinct(&List(&VERB)))),
    ("title", Text),
    ("description", Text),
    ("tags", List(&Text)),
    ("triggers", Distinct(&List(&TRIGGER))),
    ("enforcement", OneOf(&["both", "client", "server"])),
    ("when", Expression),
    ("forEach", POINTER),
    ("priority", Integer),
    ("enabled", Bool),
    ("overridePolicy", POLICY),
    ("assert", Expression),
    ("severity", SEVERITY),
    ("finding", FINDING),
    ("acknowledgement", DEMAND),
    ("acceptance", ACCEPTANCE),
    ("effects", NonEmpty(&List(&Closed(&[("field!", POINTER), ("set!", NonEmpty(&STATE))])))),
    ("assign", NonEmpty(&List(&ASSIGNMENT))),
    ("commands", NonEmpty(&List(&COMMAND))),
]);

/// The members that belong to each of [`KINDS`].
const BODIES: [&[&str]; 4] = [
    &["assert!", "severity!", "finding!", "acknowledgement", "acceptance"],
    &["effects!"],
    &["assign!"],
    &["commands!"],
];

const TARGET: Shape = Open(&[
    ("entity", NAME),
    ("type", NAME),
    ("page", SLUG),
    ("screen", SLUG),
    ("section", SLUG),
    ("component", SLUG),
    ("field", POINTER),
    ("fields", NonEmpty(&List(&POINTER))),
]);

const FINDING: Shape = Open(&[
    ("code!", Token(token::is_code, "a code, such as `PAY-001`")),
    ("message!", Text),
    ("args", Map(&Text, &Expression)),
]);

const ACCEPTANCE: Shape = Open(&[
    ("allowed!", Bool),
    ("roles", List(&Text)),
    ("justification", DEMAND),
    ("expiresAfter", Token(token::is_duration, "a duration, such as `P7D`")),
]);

const STATE: Shape =
    Open(&[("visible", Bool), ("enabled", Bool), ("required", Bool), ("readOnly", Bool)]);
const ASSIGNMENT: Shape =
    Closed(&[("field!", POINTER), ("value!", Expression), ("mode", OneOf(&["default", "always"]))]);

const COMMAND: Shape = Open(&[
    ("name!", Token(token::is_command, "a lower-case name, such as `transfer.created`")),
    ("type!", OneOf(&["event", "operation"])),
    ("ref", Text),
    ("payload", Map(&Text, &Expression)),
    ("idempotencyKey!", NonEmpty(&List(&Expression))),
]);

const TEST: Shape = Closed(&[
    ("name!", Text),
    ("entity!", NAME),
    ("operation!", Text),
    ("channel", OneOf(&["server", "client"])),
    ("given!", GIVEN),
    ("expect!", EXPECT),
]);

const VIEW: Shape =
    Closed(&[("page", SLUG), ("screen", SLUG), ("section", SLUG), ("component", SLUG)]);

const GIVEN: Shape = Closed(&[
    ("data!", OBJECT),
    (
        "original",
        With(&Any, |it| {
            (!it.is_object() && !it.is_null()).then(|| "expected an object or null".into())
        }),
    ),
    ("actor", OBJECT),
    ("ctx", OBJECT),
    ("resolutions", List(&RESOLUTION)),
    ("locale", Text),
    ("trigger", TRIGGER),
    ("view", VIEW),
]);

const RESOLUTION: Shape = Closed(&[
    ("rule!", Text),
    ("type!", OneOf(&["acknowledge", "accept-risk"])),
    ("justification", Text),
]);

const EXPECT: Shape = Closed(&[
    ("decision!", OneOf(&["allow", "deny"])),
    ("findings!", List(&EXPECTED_FINDING)),
    ("effects", List(&OBJECT)),
    ("commands", List(&Text)),
]);

const EXPECTED_FINDING: Shape = Closed(&[
    ("rule!", Text),
    ("code", Text),
    ("severity", SEVERITY),
    ("status", OneOf(&["open", "acknowledged", "accepted"])),
    ("blocking", Bool),
    ("fields", List(&Text)),
    ("message", Text),
    ("location", VIEW),
]);

fn param(param: &Value) -> Option<String> {
    let ordered = param.get("tightenDirection").is_some()
        && matches!(param["type"].text(), "number" | "integer");
    (param["overridePolicy"] == "tighten-only" && !ordered).then(|| {
        "`tighten-only` needs a `tightenDirection` and the type `number` or `integer`".into()
    })
}

fn target(target: &Value) -> Option<String> {
    let has = |name| target.get(name).is_some();
    first_breach(&[
        (!has("entity") && !has("type"), "a target needs an `entity` or a `type`"),
        (has("field") && has("fields"), "a target has `field` or `fields`, not both"),
        (has("type") && (has("field") || has("fields")), "a target with a `type` names no field"),
    ])
}

fn rule(rule: &Value) -> Option<String> {
    let (kind, has) = (rule["kind"].text(), |name: &str| rule.get(name).is_some());
    for (owner, members) in KINDS.iter().zip(BODIES).filter(|_| KINDS.contains(&kind)) {
        for member in members {
            let name = member.trim_end_matches('!');
            if *owner == kind && member.ends_with('!') && !has(name) {
                return Some(format!("a rule of kind `{kind}` needs `{name}`"));
            }
            if *owner != kind && has(name) {
                return Some(format!("`{name}` belongs to a rule of kind `{owner}`"));
            }
        }
    }
    let (typed, graded) = (rule["target"].get("type").is_some(), has("severity"));
    first_breach(&[
        (typed && kind != "validation", "only a validation rule can target a `type`"),
        (typed && has("forEach"), "a rule that targets a `type` has no `forEach`"),
        (kind == "state" && !has("when"), "a rule of kind `state` needs `when`"),
        (
            kind == "action" && rule["enforcement"] != "server",
            "an action needs `enforcement: server`",
        ),
        (kind == "action" && has("forEach"), "an action has no `forEach`"),
        (
            graded && rule["acknowledgement"] == "required" && rule["severity"] != "warning",
            "only a warning can require acknowledgement",
        ),
        (
            graded && has("acceptance") && rule["severity"] != "error",
            "only an error can have `acceptance`",
        ),
    ])
}

fn first_breach(breaches: &[(bool, &str)]) -> Option<String> {
    breaches.iter().find(|breach| breach.0).map(|breach| breach.1.into())
}
