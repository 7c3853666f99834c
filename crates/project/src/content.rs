//! The canonical content of a contract, which its digest is taken over and the store keeps.
//!
//! It is built from what was read, so comments, quotes and the order of keys leave it alone. A member at its
//! default is left out where possible, so that a new key in a later Remit keeps old digests.

use std::fmt::Display;
use std::time::Duration;

use indexmap::IndexMap;
use remitrun_base::digest;
use remitrun_referee::{Contract, Effect, Field, Marked, Tool, WhenUntraced};
use remitrun_rules::Ruleset;
use serde_json::{Map, Value, json};

use super::BackEnd;
use super::load::Named;
use super::tool::Declared;
use crate::files::Node;

pub(super) fn of(contract: &Contract, tools: &Named<Declared>, languages: &Value) -> Value {
    let (limits, evidence) = (&contract.limits, &contract.evidence);
    let closed_set =
        contract.tools.iter().map(|(name, it)| (name.clone(), tool(it, tools.get(name))));
    compact(json!({
        "name": contract.name,
        "version": contract.version,
        "job": contract.job,
        "instructions": contract.instructions,
        "model": contract.model,
        "fallback": contract.fallback,
        "input": fields(&contract.input),
        "tools": closed_set.collect::<Map<_, _>>(),
        "rulesets": contract.rulesets.iter().map(|(id, it)| (id.clone(), ruleset(it))).collect::<Map<_, _>>(),
        "limits": compact(json!({
            "tool_calls": limits.tool_calls,
            "attempts": limits.attempts,
            "reads": limits.reads,
            "cost_usd": limits.cost_usd,
            "time": duration(limits.time),
            "output_tokens": limits.output_tokens,
            "result_bytes": limits.result_bytes,
        })),
        "evidence": compact(json!({
            "max_age": evidence.max_age.map(duration),
            "reread_after": duration(evidence.reread_after),
            "figures": evidence.figures,
            "strict": evidence.strict,
            "text": evidence.text.then_some(true),
            "links": evidence.links.as_ref().map(|allow| json!({ "allow": texts(allow) })),
        })),
        "answer": contract.answer.as_ref().map(fields),
        "reply": text(&contract.reply),
        "failure_patterns": texts(&contract.failure_patterns),
        "confirm_by_message": contract.confirm_by_message.then_some(true),
        "languages": languages,
        "timezone": contract.timezone.iana_name(),
    }))
}

fn fields(fields: &IndexMap<String, Field>) -> Value {
    let field = |field: &Field| {
        compact(json!({
            "schema": field.schema.json(),
            "optional": field.optional.then_some(true),
            "from": text(&field.from),
            "stated_as": texts(&field.stated_as),
            "derived": field.derived.then_some(true),
            "prose": field.prose.then_some(true),
        }))
    };
    fields.iter().map(|(name, it)| (name.as_str(), field(it))).collect()
}

fn tool(tool: &Tool, declared: Option<&Declared>) -> Value {
    // The words and schemas of the built-in tools are Remit's, and may improve.
    let Some(declared) = declared else {
        return compact(json!({ "built_in": true, "roles": tool.roles }));
    };
    let mut parameters = tool.parameters.json().clone();
    if let Some(required) = parameters.get_mut("required").and_then(Value::as_array_mut) {
        required.sort_by_key(ToString::to_string);
    }
    let gate = tool.gate.as_ref().map(|it| json!({ "ruleset": ruleset(&it.ruleset), "entity": it.entity, "operation": it.operation }));
    let brings_arguments =
        matches!(declared.back_end, BackEnd::Query { .. } | BackEnd::Documents { .. });
    compact(json!({
        "description": tool.description,
        "effect": tool.effect,
        "parameters": (declared.states_arguments && !brings_arguments).then_some(parameters),
        "bind": tool.bind.iter().map(|(name, path)| (name.as_str(), path.to_string())).collect::<Value>(),
        "enabled": tool.enabled,
        "roles": tool.roles,
        "authorize": (tool.effect == Effect::Write).then_some(tool.authorize),
        "approvers": tool.approvers,
        "quotas": tool.quotas.iter().map(super::quotas::content).collect::<Value>(),
        "source": compact(json!({
            "id": text(&tool.source.id),
            "about": tool.source.about.iter().map(|(key, path)| (key.as_str(), path.to_string())).collect::<Value>(),
            "hide": texts(&tool.source.hide),
            "current": text(&tool.source.current),
            "updated": text(&tool.source.updated),
            "owner": text(&tool.source.owner),
            "trusted": texts(&tool.source.trusted),
        })),
        "grounded": texts(&tool.grounded),
        "origin": tool.origin.iter().map(origin).collect::<Map<_, _>>(),
        "untraced": (tool.when_untraced != WhenUntraced::Pause).then_some(tool.when_untraced),
        "requires": texts(&tool.requires),
        "changes": text(&tool.changes),
        "repeatable": tool.repeatable.then_some(true),
        "rules": gate,
        "label": tool.label,
        "title": tool.title,
        "says": tool.says,
        "summary": text(&tool.summary),
        "ends": tool.hands_off.then_some("handed-off"),
        "back_end": back_end(declared),
    }))
}

fn origin(marked: &Marked) -> (String, Value) {
    (
        marked.path.to_string(),
        compact(json!({ "from": marked.mark, "allow": texts(&marked.allow) })),
    )
}

/// Addresses and commands are taken as written, so that no variable's value gets in.
fn back_end(declared: &Declared) -> Value {
    let written = |pointer| declared.node.pointer(pointer).written().trim();
    match &declared.back_end {
        BackEnd::Sql { database, .. } => {
            let must_change =
                declared.node.pointer("/sql/must_change").name().eq_ignore_ascii_case("true");
            json!({ "sql": { "database": database, "statement": written("/sql/statement"), "must_change": must_change } })
        }
        BackEnd::Query { database } => json!({ "query": { "database": database } }),
        BackEnd::Http(http) => {
            let headers =
                declared.node.pointer("/http").get("headers").map_or(&[][..], Node::entries);
            let holes = headers.iter().filter_map(|(name, value)| {
                let holes: Vec<_> = super::http::holes(value.name()).collect();
                (!holes.is_empty()).then(|| (name.name().to_ascii_lowercase(), json!(holes)))
            });
            let [query, body, form] = ["query", "body", "form"]
                .map(|key| declared.node.pointer("/http").get(key).map(Node::to_json));
            let places = json!({ "holes": holes.collect::<Map<_, _>>(), "query": query, "body": body, "form": form });
            let mut headers: Vec<_> =
                headers.iter().map(|(name, _)| name.name().to_ascii_lowercase()).collect();
            headers.sort();
            let method = if http.is_get() {
                "GET".into()
            } else {
                written("/http/method").to_ascii_uppercase()
            };
            let url = without_secrets(written("/http/url"));
            let http = json!({ "method": method, "url": url, "headers": headers });
            compact(json!({ "http": http, "places": compact(places) }))
        }
        BackEnd::Command(_) => {
            json!({ "command": declared.node.pointer("/command/argv").items().iter().map(Node::written).collect::<Vec<_>>() })
        }
        BackEnd::Mcp { tool, .. } => {
            json!({ "mcp": { "server": written("/mcp/server"), "tool": tool } })
        }
        BackEnd::Documents { collection, .. } => {
            json!({ "documents": { "collection": collection, "action": written("/documents/action") } })
        }
        BackEnd::Application | BackEnd::Rules => Value::Null,
    }
}

/// Drops a URL's user and password, and puts a digest in place of each fixed value in its query.
fn without_secrets(url: &str) -> String {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let address = match address.split_once("://") {
        Some((scheme, rest)) => {
            let authority = rest.split('/').next().unwrap_or_default();
            format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
        }
        None => address.to_owned(),
    };
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, value)) if !value.contains('{') => {
            format!("{name}={}", digest::of_value(&value.into()))
        }
        _ => pair.to_owned(),
    });
    if query.is_empty() {
        address
    } else {
        format!("{address}?{}", pairs.collect::<Vec<_>>().join("&"))
    }
}

fn ruleset(ruleset: &Ruleset) -> Value {
    json!({ "id": ruleset.id(), "version": ruleset.version(), "checksum": ruleset.checksum() })
}

fn duration(duration: Duration) -> String {
    format!("{}s", duration.as_secs_f64())
}

fn text(value: &Option<impl Display>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

fn texts(values: &[impl Display]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

/// Drops the members that are null or empty.
fn compact(mut object: Value) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => other.is_null(),
    };
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !is_empty(value));
    }
    object
}
