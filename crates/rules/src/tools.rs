//! The three tools through which a model reads the rules: their definitions and their answers.

use serde_json::{Value, json};

use crate::compile::{Reach, expressions};
use crate::json::View;
use crate::problem::BadRequest;
use crate::ruleset::{Ruleset, known};
use crate::strict::{nullable, one_of, places, strict, string};

fn tool(name: &str, description: &str, arguments: Value) -> Value {
    json!({
        "type": "function", "name": name, "description": description,
        "parameters": strict(arguments), "strict": true,
    })
}

/// `list_rules`, `evaluate_rules` and `explain_rule`, as strict function tools. None takes an actor.
pub fn tool_definitions() -> Vec<Value> {
    let ruleset = string("The ruleset's id.");
    let entity = string("The kind of record, as the ruleset names it.");
    let resolution = strict(json!({
        "rule": string("The rule's id."),
        "type": one_of(&["acknowledge", "accept-risk"]),
        "justification": nullable(string("The user's reason.")),
    }));
    vec![
        tool(
            "list_rules",
            "List the business rules in force for a kind of record, with their messages and limits.",
            json!({
                "ruleset": ruleset,
                "entity": entity,
                "operation": nullable(string("Such as create or update. Null lists the rules of every operation.")),
            }),
        ),
        tool(
            "evaluate_rules",
            "Ask whether the business rules would allow an operation for the current user. It changes \
             nothing and grants nothing: the rules are evaluated again when the operation is carried out.",
            json!({
                "ruleset": ruleset,
                "entity": entity,
                "operation": string("Such as create or update."),
                "data_json": string("The record as it would be afterwards, as the JSON text of an object."),
                "original_json": nullable(string("The record as it is stored, as JSON text. Null for a new record.")),
                "view": nullable(strict(places().into())),
                "resolutions": nullable(json!({
                    "type": "array",
                    "description": "Findings to suppose resolved. Usually null.",
                    "items": resolution,
                })),
            }),
        ),
        tool(
            "explain_rule",
            "Show one business rule in full: its condition, its message and the values it compares with.",
            json!({ "ruleset": ruleset, "rule_id": string("The rule's id, from a finding or from list_rules.") }),
        ),
    ]
}

impl Ruleset {
    /// The answer of `list_rules`: the enabled rules of an entity, its type rules included.
    pub fn list_rules(&self, entity: &str, operation: Option<&str>) -> Result<Value, BadRequest> {
        self.knows_entity(entity)?;
        let mut rules: Vec<_> = self.rules_of(entity).collect();
        if let Some(operation) = operation {
            rules.retain(|rule| rule["operations"].lists(operation));
            if rules.is_empty() {
                self.knows(entity, operation)?;
            }
        }
        let rules: Vec<_> = rules.into_iter().map(|rule| self.summary(rule, entity)).collect();
        Ok(json!({ "ruleset": self.id(), "version": self.version(), "rules": rules }))
    }

    /// The answer of `explain_rule`: the rule as in the manifest, and all that it refers to.
    pub fn explain_rule(&self, id: &str) -> Result<Value, BadRequest> {
        let enabled = || self.rules().iter().filter(|rule| rule["enabled"] != false);
        let ids: Vec<_> = enabled().map(|rule| rule["id"].text()).collect();
        known(id, &ids, || format!("`{}` has no rule `{id:.80}` in force", self.id()))?;
        let rule = enabled().find(|rule| rule["id"] == id).unwrap_or(&Value::Null);
        let mut answer = rule.clone();
        let reach = self.add_meaning(rule, &mut answer);
        let functions = &self.main_manifest()["functions"];
        if !reach.functions.is_empty() {
            answer["functions"] =
                reach.functions.iter().map(|&name| (name, functions[name].clone())).collect();
        }
        Ok(answer)
    }

    fn summary(&self, rule: &Value, entity: &str) -> Value {
        let target = &rule["target"];
        let copied = ["id", "title", "kind", "severity", "operations"];
        let mut summary: Value =
            copied.into_iter().map(|name| (name, rule[name].clone())).collect();
        summary["field"] = target["field"].clone();
        summary["enforcement"] = rule["enforcement"].clone();
        if rule["acceptance"]["allowed"] == true {
            summary["acceptableBy"] = rule["acceptance"]["roles"].texts().collect();
        }
        if let Some(name) = target.get("type") {
            let bound =
                self.main_manifest()["fieldTypes"][entity].members().filter(|it| it.1 == name);
            summary["type"] = name.clone();
            summary["fields"] = bound.map(|(pointer, _)| pointer.as_str()).collect();
        } else if let Some(fields) = target.get("fields") {
            summary["fields"] = fields.clone();
        }
        if let Some(code) = rule["finding"].get("code") {
            summary["code"] = code.clone();
        }
        self.add_meaning(rule, &mut summary);
        summary
    }

    /// Adds the text of the rule's message, and the values of the parameters that it reads.
    fn add_meaning<'a>(&'a self, rule: &'a Value, answer: &mut Value) -> Reach<'a> {
        let manifest = self.main_manifest();
        if let Some(key) = rule["finding"]["message"].as_str() {
            let locale = manifest["defaultLocale"].as_str().unwrap_or("en");
            answer["message"] = manifest["messages"][locale][key].as_str().unwrap_or(key).into();
        }
        let reach = Reach::of(expressions(rule).into_iter().map(|it| it.1), &manifest["functions"]);
        answer["params"] =
            reach.params().map(|name| (name, manifest["params"][name].clone())).collect();
        reach
    }
}
