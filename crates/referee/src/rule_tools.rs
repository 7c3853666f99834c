//! The three built-in tools that show a model the rules. They advise, and never open the gate.

use std::sync::Arc;

use remitrun_rules::{Finding, Resolution, Ruleset};
use serde::Deserialize;
use serde_json::Value;

use crate::contract::History;
use crate::json::{MAX_DEPTH, clip, depth, listed};
use crate::vet::Situation;
use crate::{Contract, Effect, Schema, Tool, Yields};

const EVALUATE: &str = "evaluate_rules";

impl Tool {
    /// The built-in tool with this name: `list_rules`, `evaluate_rules` or `explain_rule`.
    pub fn rule_tool(name: &str) -> Option<Self> {
        let mut definition =
            remitrun_rules::tool_definitions().into_iter().find(|tool| tool["name"] == name)?;
        let mut tool =
            Self::new(name, Effect::None, Schema::new(definition["parameters"].take()).ok()?);
        tool.description = definition["description"].as_str()?.to_owned();
        tool.yields = Yields::Rules;
        if name == EVALUATE {
            tool.source.id = "rules:{args.ruleset}:{args.entity}:{args.operation}".parse().ok();
        }
        Some(tool)
    }
}

/// Why a rule tool cannot answer a call.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RuleToolError {
    #[error("there is no ruleset `{id}`, only {known}")]
    UnknownRuleset { id: String, known: String },
    #[error("`{0}` must hold a JSON object, at most {MAX_DEPTH} levels deep")]
    NotAnObject(&'static str),
    #[error("`{0}` is not JSON: {1}")]
    NotJson(&'static str, serde_json::Error),
    /// The schema or the ruleset has refused an argument, in its own words.
    #[error("{0}")]
    Refused(String),
}

fn refused(why: impl ToString) -> RuleToolError {
    RuleToolError::Refused(why.to_string())
}

/// What a rule tool says.
#[derive(Default)]
pub(crate) struct Advice {
    pub(crate) result: Value,
    /// The blocking findings, if it was an evaluation.
    pub(crate) blocking: Option<Vec<Finding>>,
    /// Whether the model chose a view or resolutions for it.
    pub(crate) hypothetical: bool,
}

/// Says what is wrong with a call's arguments, the names in them included.
pub(crate) fn validate(
    contract: &Contract,
    tool: &Tool,
    mut arguments: Value,
) -> Result<(), RuleToolError> {
    fill_nulls(&mut arguments, tool.parameters.json());
    tool.parameters.check(&arguments).map_err(refused)?;
    if tool.name != EVALUATE {
        return describe(contract, &tool.name, &arguments).map(drop);
    }
    let known = ruleset(contract, &arguments)?
        .knows(text(&arguments, "entity"), text(&arguments, "operation"));
    known.map_err(refused)?;
    ["data_json", "original_json"].iter().try_for_each(|name| object_in(&arguments, name).map(drop))
}

pub(crate) fn answer(
    situation: &Situation<'_>,
    tool: &str,
    arguments: &Value,
) -> Result<Advice, RuleToolError> {
    if tool != EVALUATE {
        return Ok(Advice {
            result: describe(situation.contract, tool, arguments)?,
            ..Advice::default()
        });
    }
    let (data, original) =
        (object_in(arguments, "data_json")?, object_in(arguments, "original_json")?);
    let resolutions = Option::<Vec<Resolution>>::deserialize(&arguments["resolutions"]);
    let resolutions = resolutions.map_err(refused)?.unwrap_or_default();
    let context = situation.rule_context(History::WHOLE);
    let view = &arguments["view"];
    let request =
        remitrun_rules::Request::new(text(arguments, "entity"), text(arguments, "operation"))
            .data(&data)
            .original(&original)
            .actor(&situation.actor)
            .ctx(&context)
            .view(view)
            .resolutions(&resolutions)
            .locale(situation.request.locale.as_deref());
    let evaluation = ruleset(situation.contract, arguments)?.judge(&request);
    Ok(Advice {
        result: serde_json::to_value(&evaluation).map_err(refused)?,
        blocking: Some(
            evaluation.findings.into_iter().filter(|finding| finding.blocking).collect(),
        ),
        hypothetical: !resolutions.is_empty() || crate::json::leaves(view).next().is_some(),
    })
}

fn describe(contract: &Contract, tool: &str, arguments: &Value) -> Result<Value, RuleToolError> {
    let ruleset = ruleset(contract, arguments)?;
    let described = match tool {
        "list_rules" => {
            ruleset.list_rules(text(arguments, "entity"), arguments["operation"].as_str())
        }
        _ => ruleset.explain_rule(text(arguments, "rule_id")),
    };
    described.map_err(refused)
}

fn ruleset<'c>(
    contract: &'c Contract,
    arguments: &Value,
) -> Result<&'c Arc<Ruleset>, RuleToolError> {
    let id = text(arguments, "ruleset");
    contract.rulesets.get(id).ok_or_else(|| RuleToolError::UnknownRuleset {
        id: clip(id, 100),
        known: listed(contract.rulesets.keys()),
    })
}

fn text<'v>(arguments: &'v Value, name: &str) -> &'v str {
    arguments[name].as_str().unwrap_or_default()
}

fn object_in(arguments: &Value, name: &'static str) -> Result<Value, RuleToolError> {
    let Some(json) = arguments[name].as_str() else { return Ok(Value::Null) };
    match remitrun_base::json::from_str(json) {
        Ok(value @ (Value::Object(_) | Value::Null)) if depth(&value) <= MAX_DEPTH => Ok(value),
        Ok(_) => Err(RuleToolError::NotAnObject(name)),
        Err(error) => Err(RuleToolError::NotJson(name, error)),
    }
}

/// The strict schemas require every member, but a script or a lax provider leaves the nulls out.
fn fill_nulls(value: &mut Value, schema: &Value) {
    for option in schema["anyOf"].as_array().into_iter().flatten() {
        fill_nulls(value, option);
    }
    match value {
        Value::Object(members) => {
            for (name, own) in schema["properties"].as_object().into_iter().flatten() {
                fill_nulls(members.entry(name).or_insert(Value::Null), own);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_nulls(item, &schema["items"])),
        _ => {}
    }
}
