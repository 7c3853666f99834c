//! Warnings: what the format allows, and an author is unlikely to mean.

use serde_json::Value;

use super::resolve::Resolved;
use super::{Reach, expressions};
use crate::channel::Channel;
use crate::evaluate::PLACES;
use crate::expr::{self, Form, Operator};
use crate::json::{View, child};
use crate::problem::Problem;
use crate::ruleset::Ruleset;

/// A parent's own traps are left to the check of the parent.
pub(super) fn warnings(resolved: &Resolved, ruleset: &Ruleset, tests: &Value) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (index, rule) in resolved.rules().iter().enumerate().filter(|it| it.1["enabled"] != false) {
        match (&resolved.parent, resolved.inherited_rules().get(index)) {
            (Some(parent), Some(before)) => {
                let found = [widened(before, rule), reworded(parent, resolved, rule)];
                let found = found.into_iter().flatten().chain(overwritten(resolved, rule));
                warnings.extend(found.map(|warning| warning.in_rule(rule["id"].text())));
            }
            _ => {
                let found = [
                    hidden_by_view(rule),
                    loosely_accepted(rule),
                    not_a_condition(rule, "when"),
                    not_a_condition(rule, "assert"),
                ];
                let miscounts =
                    expressions(rule).into_iter().filter_map(|(at, it)| miscounted(&at, it));
                let found = found.into_iter().flatten().chain(miscounts);
                warnings.extend(found.map(|warning| resolved.in_rule(index, warning)));
            }
        }
    }
    for (name, function) in resolved.body["functions"].members() {
        if resolved
            .parent
            .as_ref()
            .is_none_or(|parent| parent.body["functions"].get(name).is_none())
        {
            warnings.extend(miscounted(&format!("/functions/{name}/body"), &function["body"]));
        }
    }
    warnings.extend(
        tests.items().iter().enumerate().filter_map(|(index, test)| vacuous(ruleset, index, test)),
    );
    warnings
}

fn warning(code: &'static str, at: &str, message: String, help: &str) -> Option<Problem> {
    Some(Problem::new(code, at, message).help(help.to_owned()))
}

fn vacuous(ruleset: &Ruleset, index: usize, test: &Value) -> Option<Problem> {
    let (entity, operation) = (test["entity"].text(), test["operation"].text());
    if ruleset.rules_of(entity).any(|rule| rule["operations"].lists(operation)) {
        return None;
    }
    let why = ruleset.knows(entity, operation).err()?;
    let message = format!("the test `{}` selects no rule: {why}", test["name"].text());
    warning(
        "SELECTS_NO_RULE",
        &child("/tests", index),
        message,
        "the format allows whatever it has no rule for",
    )
}

fn hidden_by_view(rule: &Value) -> Option<Problem> {
    let blocks = rule["severity"] == "error" || rule["acknowledgement"] == "required";
    let place = PLACES.iter().find(|place| {
        blocks && Channel::Server.runs(rule) && rule["target"].get(place).is_some()
    })?;
    let message =
        format!("is skipped, on the server too, by a request whose `view` names another {place}");
    warning(
        "HIDDEN_BY_VIEW",
        "/target",
        message,
        "Remit's gate sends no `view`; any other host must drop a caller's",
    )
}

fn loosely_accepted(rule: &Value) -> Option<Problem> {
    let acceptance = Some(&rule["acceptance"]).filter(|it| it["allowed"] == true)?;
    if acceptance["roles"].items().is_empty() {
        let message = "can be accepted by anyone".into();
        return warning(
            "ACCEPTABLE_BY_ANYONE",
            "/acceptance",
            message,
            "list the `roles` that may accept it",
        );
    }
    let message = format!(
        "has an acceptance that no engine ties to data, a person or `{}`",
        acceptance["expiresAfter"].as_str()?
    );
    let help = "in Remit a resolution covers one write; any other host must store and expire it";
    warning("RESOLUTION_UNBOUND", "/acceptance", message, help)
}

fn not_a_condition(rule: &Value, member: &str) -> Option<Problem> {
    let (what, help) = match rule.get(member)? {
        Value::Null => {
            ("is empty", "write a condition; a rule that always applies needs no `when`")
        }
        Value::String(_) => ("is text", "write it as `{ expr: \"...\" }`"),
        Value::Number(_) => ("is a number", "write a condition, which is true or false"),
        _ => return None,
    };
    let message = format!("denies every request, since its `{member}` {what}");
    warning("NOT_A_CONDITION", &child("", member), message, help)
}

fn miscounted(at: &str, expression: &Value) -> Option<Problem> {
    expr::parts(expression).find_map(|part| {
        let Form::Op(name, args) = part else { return None };
        Operator::named(name).filter(|(_, count)| !count.contains(&args.len()))?;
        let message = expr::miscount(name, args);
        let help = "the format raises this only when it is reached, and then denies";
        warning("ARGUMENT_COUNT", at, message, help).map(|warning| warning.about(name))
    })
}

fn widened(before: &Value, after: &Value) -> Option<Problem> {
    let (old, new) = (&before["acceptance"], &after["acceptance"]);
    if before["overridePolicy"] == "open" || old["allowed"] != true || new["allowed"] != true {
        return None;
    }
    let more_roles = new["roles"].items().is_empty()
        || new["roles"].texts().any(|role| !old["roles"].lists(role));
    let how = if more_roles && !old["roles"].items().is_empty() {
        "by more roles than its parent allows"
    } else if new["justification"] == "none" && old["justification"] != "none" {
        "with no justification, which its parent requires"
    } else {
        return None;
    };
    let help = "`tighten-only` does not prevent this; the parent can use `overridePolicy: locked`";
    warning("ACCEPTANCE_WIDENED", "/overrides/rules", format!("can now be accepted {how}"), help)
}

fn reworded(parent: &Resolved, resolved: &Resolved, rule: &Value) -> Option<Problem> {
    let key = rule["finding"]["message"].as_str().filter(|_| rule["overridePolicy"] == "locked")?;
    let changed = |(locale, texts): &(&String, &Value)| {
        texts.get(key).is_some_and(|text| *text != resolved.body["messages"][locale][key])
    };
    let (locale, _) = parent.body["messages"].members().find(changed)?;
    let message = format!("is locked, but its message `{key}` is reworded here");
    warning(
        "LOCKED_MESSAGE_REWORDED",
        &child(&child("/messages", locale), key),
        message,
        "remove the message to keep the parent's",
    )
}

/// Own compute rules that write what an inherited validation rule tests, before it runs.
fn overwritten(resolved: &Resolved, rule: &Value) -> Vec<Problem> {
    if rule["kind"] != "validation" || rule["overridePolicy"] == "open" {
        return Vec::new();
    }
    let tested = Reach::of([&rule["when"], &rule["assert"]], &resolved.body["functions"]).paths;
    let tested = tested
        .iter()
        .filter_map(|path| path.strip_prefix("data"))
        .map(|path| path.replace('.', "/"));
    let mut tested: Vec<_> = tested.chain(rule["forEach"].as_str().map(String::from)).collect();
    let within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let (untyped, mut warnings) = (tested.len(), Vec::new());
    for (index, own) in resolved.rules()[resolved.inherited_rules().len()..].iter().enumerate() {
        let entity = own["target"]["entity"].text();
        let meets = rule["target"]["entity"].as_str().is_none_or(|named| named == entity)
            && own["operations"].texts().any(|operation| rule["operations"].lists(operation));
        if own["kind"] != "compute" || own["enabled"] == false || !meets {
            continue;
        }
        let typed = resolved.body["entities"][entity]["fieldTypes"].members();
        tested.truncate(untyped);
        tested.extend(typed.filter(|it| *it.1 == rule["target"]["type"]).map(|it| it.0.clone()));
        let mut fields = own["assign"].items().iter().map(|it| it["field"].text());
        if let Some(field) =
            fields.find(|field| tested.iter().any(|it| within(it, field) || within(field, it)))
        {
            let message = format!("tests `{field}`, which `{}` computes first", own["id"].text());
            let help = "the inherited rule sees the computed value, not the caller's";
            warnings.extend(warning(
                "TESTED_FIELD_OVERWRITTEN",
                &format!("/rules/{index}/assign"),
                message,
                help,
            ));
        }
    }
    warnings
}
