//! The two manifests of a resolved ruleset.

use std::collections::HashSet;

use serde_json::Value;

use super::resolve::Resolved;
use super::{Reach, expressions};
use crate::channel::Channel;
use crate::json::{View, object};

/// The client's manifest is public, so it holds only what its own rules need.
pub(super) fn manifest(resolved: &Resolved, channel: Channel) -> Value {
    let (body, all) = (&resolved.body, channel == Channel::Server);
    let rules: Vec<_> =
        resolved.rules().iter().filter(|rule| all || rule["enforcement"] != "server").collect();
    let reach = Reach::of(
        rules.iter().flat_map(|rule| expressions(rule)).map(|it| it.1),
        &body["functions"],
    );
    let params: HashSet<_> = reach.params().collect();
    let keys: HashSet<_> =
        rules.iter().filter_map(|rule| rule["finding"]["message"].as_str()).collect();

    let params = select(&body["params"], |name, it| {
        (all || params.contains(name)).then(|| it["value"].clone())
    });
    let field_types = select(&body["entities"], |_, entity| {
        entity.get("fieldTypes").filter(|it| it.members().next().is_some()).cloned()
    });
    let functions = select(&body["functions"], |name, it| {
        let kept = || object([("params", it["params"].clone()), ("body", it["body"].clone())]);
        (all || reach.functions.contains(name)).then(kept)
    });
    let messages = select(&body["messages"], |_, texts| {
        Some(select(texts, |key, text| (all || keys.contains(key)).then(|| text.clone())))
    });
    let copied = |name| (name, body[name].clone());
    object([
        copied("ruleCascade"),
        copied("id"),
        copied("version"),
        ("checksum", resolved.checksum.as_str().into()),
        ("channel", channel.name().into()),
        copied("conflictPolicy"),
        copied("defaultLocale"),
        ("params", params),
        ("fieldTypes", field_types),
        ("functions", functions),
        ("operators", reach.custom_operators.iter().copied().collect()),
        ("rules", rules.into_iter().cloned().collect()),
        ("messages", messages),
    ])
}

fn select(map: &Value, keep: impl Fn(&str, &Value) -> Option<Value>) -> Value {
    map.members().filter_map(|(name, value)| Some((name, keep(name, value)?))).collect()
}
