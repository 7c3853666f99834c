//! Inheritance: lays a document over its parent, and applies its overrides.

use std::collections::HashSet;

use remitrun_base::digest;
use serde_json::{Value, json};

use super::{Sources, expressions, shape};
use crate::evaluate::Severity;
use crate::json::{self, MAX_NESTING, View, child};
use crate::problem::Problem;
use crate::token;
use remitrun_base::spelling::suggestion;

const MAX_ANCESTORS: usize = 64;

/// A document with all that it inherits.
pub(super) struct Resolved {
    /// Exactly what the checksum covers.
    pub(super) body: Value,
    pub(super) checksum: String,
    pub(super) parent: Option<Box<Resolved>>,
}

impl Resolved {
    pub(super) fn rules(&self) -> &[Value] {
        self.body["rules"].items()
    }

    pub(super) fn inherited_rules(&self) -> &[Value] {
        self.parent.as_ref().map_or(&[], |parent| parent.rules())
    }

    /// Places a problem whose pointer starts at the rule with this index.
    pub(super) fn in_rule(&self, index: usize, mut problem: Problem) -> Problem {
        match (&self.parent, index.checked_sub(self.inherited_rules().len())) {
            (Some(parent), None) => {
                parent.in_rule(index, problem).in_document(parent.body["id"].text())
            }
            (_, own) => {
                problem.place.pointer.insert_str(0, &child("/rules", own.unwrap_or(index)));
                problem.in_rule(self.rules()[index]["id"].text())
            }
        }
    }
}

type Step<T = ()> = Result<T, Problem>;

pub(super) fn resolve(document: &Value, sources: Sources) -> Result<Resolved, Vec<Problem>> {
    let document = well_formed(document, sources)?;
    Resolver { sources, first: &document, resolving: Vec::new() }.resolve(&document)
}

fn well_formed(document: &Value, sources: Sources) -> Result<Value, Vec<Problem>> {
    let none = |problems: Vec<Problem>| if problems.is_empty() { Ok(()) } else { Err(problems) };
    none(expressions::too_deep(document))?;
    if json::deeper_than(document, MAX_NESTING) {
        return Err(vec![Problem::new("SCHEMA_INVALID", "", json::too_deep())]);
    }
    let document =
        if sources.extensions { expressions::expand(document)? } else { document.clone() };
    none(expressions::too_deep(&document))?;
    none(shape::check(&document))?;
    Ok(document)
}

struct Resolver<'a> {
    sources: Sources<'a>,
    first: &'a Value,
    resolving: Vec<String>,
}

impl Resolver<'_> {
    fn resolve(&mut self, document: &Value) -> Result<Resolved, Vec<Problem>> {
        let id = document["metadata"]["id"].text();
        let cycle = |message| Err(vec![Problem::new("EXTENDS_CYCLE", "/extends", message)]);
        if self.resolving.iter().any(|outer| outer == id) {
            return cycle(format!("`{id}` extends itself: {} > {id}", self.resolving.join(" > ")));
        }
        if self.resolving.len() > MAX_ANCESTORS {
            return cycle(format!("a ruleset has at most {MAX_ANCESTORS} ancestors"));
        }
        self.resolving.push(id.into());
        let parent =
            document["extends"].get(0).map(|wanted| self.parent(wanted, document)).transpose()?;
        let body = lay_over(document, parent.as_ref()).map_err(|problem| vec![problem])?;
        Ok(Resolved { checksum: checksum(&body), body, parent: parent.map(Box::new) })
    }

    fn parent(&mut self, wanted: &Value, document: &Value) -> Result<Resolved, Vec<Problem>> {
        let (id, range) = (wanted["ruleset"].text(), wanted["version"].text());
        let fail = |code, at, message: String| Err(vec![Problem::new(code, at, message)]);
        let in_parent =
            |all: Vec<Problem>| all.into_iter().map(|it| it.in_document(id)).collect::<Vec<_>>();
        let registered = self.sources.registry.and_then(|registry| registry.get(id));
        let Some(found) = registered.or((self.first["metadata"]["id"] == id).then_some(self.first))
        else {
            let help = suggestion(id, self.sources.registry.into_iter().flat_map(|it| it.keys()));
            let message = format!("the parent `{id}` was not found");
            return Err(vec![
                Problem::new("EXTENDS_NOT_FOUND", "/extends/0/ruleset", message).help(help),
            ]);
        };
        let found = well_formed(found, self.sources).map_err(in_parent)?;
        let version = found["metadata"]["version"].text();
        if !token::fits(version, range) {
            let message = format!("`{id}` is at version `{version}`, which is not in `{range}`");
            return fail("EXTENDS_VERSION_MISMATCH", "/extends/0/version", message);
        }
        let parent = self.resolve(&found).map_err(in_parent)?;
        if wanted.get("checksum").is_some_and(|pinned| *pinned != parent.checksum) {
            let message = format!("`{id}` has changed: its checksum is now `{}`", parent.checksum);
            return fail("EXTENDS_CHECKSUM_MISMATCH", "/extends/0/checksum", message);
        }
        let (wide, narrow) = (parent.body["scope"].items(), document["scope"].items());
        if wide.len() >= narrow.len() || !wide.iter().zip(narrow).all(|(a, b)| json::equal(a, b)) {
            let message = format!("the scope must start with that of `{id}` and add a level");
            return fail("SCOPE_NOT_NARROWER", "/scope", message);
        }
        Ok(parent)
    }
}

fn checksum(body: &Value) -> String {
    let mut canonical = String::new();
    json::write_canonical(body, &mut canonical);
    digest::labelled(canonical)
}

fn lay_over(document: &Value, parent: Option<&Resolved>) -> Step<Value> {
    let metadata = &document["metadata"];
    let mut body = parent.map_or_else(
        || json!({ "entities": {}, "types": {}, "params": {}, "functions": {}, "operators": {}, "rules": [], "messages": {} }),
        |parent| parent.body.clone(),
    );
    body["ruleCascade"] = document["ruleCascade"].clone();
    body["id"] = metadata["id"].clone();
    body["version"] = metadata["version"].clone();
    body["scope"] = document["scope"].clone();
    body["conflictPolicy"] = document["conflictPolicy"].as_str().unwrap_or("fail").into();
    body["defaultLocale"] = document["defaultLocale"].as_str().unwrap_or("en").into();
    let origin = format!("{}@{}", metadata["id"].text(), metadata["version"].text());
    let mut layer = Layer { document, body, origin };
    layer.params()?;
    layer.entities()?;
    layer.vocabulary()?;
    for (name, value) in document["overrides"]["params"].members() {
        layer.override_param(name, value)?;
    }
    for (index, change) in document["overrides"]["rules"].items().iter().enumerate() {
        layer.override_rule(&child("/overrides/rules", index), change)?;
    }
    layer.rules()?;
    Ok(layer.body)
}

struct Layer<'a> {
    document: &'a Value,
    body: Value,
    /// `id@version`.
    origin: String,
}

impl Layer<'_> {
    fn with_origin(&self, value: &Value) -> Value {
        let mut value = value.clone();
        value["origin"] = self.origin.as_str().into();
        value
    }

    fn params(&mut self) -> Step {
        for (name, param) in self.document["params"].members() {
            let at = child("/params", name);
            if let Some(inherited) = self.body["params"].get(name) {
                let message =
                    format!("`{name}` is already a parameter of `{}`", inherited["origin"].text());
                let help = "give it another value under `overrides.params`".to_owned();
                return Err(Problem::new("PARAM_REDEFINED", &at, message).help(help));
            }
            check_type(name, param, &param["default"], &at)?;
            self.body["params"][name] = self.with_origin(param);
            self.body["params"][name]["value"] = param["default"].clone();
        }
        Ok(())
    }

    fn entities(&mut self) -> Step {
        for (name, entity) in self.document["entities"].members() {
            let merged = &mut self.body["entities"][name];
            for (member, value) in entity.members().filter(|it| it.0 != "fieldTypes") {
                merged[member] = value.clone();
            }
            if entity.get("fieldTypes").is_some() && merged.get("fieldTypes").is_none() {
                merged["fieldTypes"] = json!({});
            }
            for (pointer, wanted) in entity["fieldTypes"].members() {
                let bound = &mut merged["fieldTypes"][pointer];
                if !bound.is_null() && bound != wanted {
                    let at = child(&format!("/entities/{name}/fieldTypes"), pointer);
                    let message =
                        format!("`{pointer}` of `{name}` already has the type `{}`", bound.text());
                    return Err(Problem::new("FIELD_TYPE_REBOUND", &at, message));
                }
                *bound = wanted.clone();
            }
        }
        Ok(())
    }

    fn vocabulary(&mut self) -> Step {
        for section in ["types", "operators"] {
            for (name, value) in self.document[section].members() {
                self.body[section][name] = value.clone();
            }
        }
        for (name, function) in self.document["functions"].members() {
            if let Some(inherited) = self.body["functions"].get(name) {
                let message =
                    format!("`{name}` is already a function of `{}`", inherited["origin"].text());
                return Err(Problem::new(
                    "FUNCTION_REDEFINED",
                    &child("/functions", name),
                    message,
                ));
            }
            self.body["functions"][name] = self.with_origin(function);
        }
        for (locale, texts) in self.document["messages"].members() {
            let merged = &mut self.body["messages"][locale];
            *merged = merged
                .members()
                .chain(texts.members())
                .map(|(key, text)| (key, text.clone()))
                .collect();
        }
        Ok(())
    }

    fn override_param(&mut self, name: &str, value: &Value) -> Step {
        let at = child("/overrides/params", name);
        let Some(param) = self.body["params"].get(name) else {
            let help = suggestion(name, self.body["params"].members().map(|it| it.0));
            return Err(Problem::new("PARAM_UNKNOWN", &at, format!("unknown parameter `{name}`"))
                .help(help));
        };
        if param["overridePolicy"] == "locked" {
            let message = format!("`{name}` is locked by `{}`", param["origin"].text());
            return Err(Problem::new("PARAM_LOCKED", &at, message));
        }
        check_type(name, param, value, &at)?;
        let (direction, held) = (param["tightenDirection"].text(), &param["value"]);
        let loosened = if direction == "lower" {
            value.as_f64() > held.as_f64()
        } else {
            value.as_f64() < held.as_f64()
        };
        if param["overridePolicy"] == "tighten-only" && loosened {
            let message = format!("`{name}` is {held} and may only go {direction}, not to {value}");
            return Err(Problem::new("PARAM_LOOSENED", &at, message));
        }
        self.body["params"][name]["value"] = value.clone();
        Ok(())
    }

    fn override_rule(&mut self, at: &str, change: &Value) -> Step {
        let (id, set) = (change["rule"].text(), &change["set"]);
        let Some(index) = self.body["rules"].items().iter().position(|rule| rule["id"] == id)
        else {
            let help =
                suggestion(id, self.body["rules"].items().iter().map(|rule| rule["id"].text()));
            return Err(
                Problem::new("RULE_UNKNOWN", at, format!("no rule `{id}` is inherited")).help(help)
            );
        };
        let rule = &mut self.body["rules"][index];
        match (rule["overridePolicy"].text(), loosening(rule, set)) {
            ("locked", _) => {
                let message = format!("is locked by `{}`", rule["origin"].text());
                return Err(Problem::new("RULE_LOCKED", at, message).in_rule(id));
            }
            ("open", _) | (_, None) => {}
            (_, Some(how)) => {
                let message = format!("may only be tightened, and this override {how}");
                return Err(Problem::new("RULE_LOOSENED", at, message).in_rule(id));
            }
        }
        for (member, value) in set.members() {
            rule[member] = value.clone();
        }
        rule["overriddenBy"] = self.origin.as_str().into();
        Ok(())
    }

    fn rules(&mut self) -> Step {
        let mut rules = self.body["rules"].items().to_vec();
        let mut ids: HashSet<_> =
            self.body["rules"].items().iter().map(|rule| rule["id"].text()).collect();
        for (index, rule) in self.document["rules"].items().iter().enumerate() {
            let id = rule["id"].text();
            if !ids.insert(id) {
                let at = format!("/rules/{index}/id");
                return Err(
                    Problem::new("RULE_DUPLICATE", &at, "is the id of an earlier rule").in_rule(id)
                );
            }
            rules.push(self.with_origin(rule));
        }
        self.body["rules"] = rules.into();
        Ok(())
    }
}

fn check_type(name: &str, param: &Value, value: &Value, at: &str) -> Step {
    let list_of =
        |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
    let wanted = param["type"].text();
    let fits = match wanted {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => json::is_integer(value),
        "boolean" => value.is_boolean(),
        "stringList" => list_of(Value::is_string),
        _ => list_of(Value::is_number),
    };
    let mismatch = || {
        Problem::new(
            "PARAM_TYPE_MISMATCH",
            at,
            format!("the value of `{name}` is not of type `{wanted}`"),
        )
    };
    fits.then_some(()).ok_or_else(mismatch)
}

fn loosening(rule: &Value, set: &Value) -> Option<&'static str> {
    let severity = Severity::of(&set["severity"]);
    if set["enabled"] == false {
        Some("disables it")
    } else if severity.is_some() && severity < Severity::of(&rule["severity"]) {
        Some("lowers its severity")
    } else if set["acceptance"]["allowed"] == true && rule["acceptance"]["allowed"] != true {
        Some("allows acceptance")
    } else if set["acknowledgement"] == "none" && rule["acknowledgement"] == "required" {
        Some("drops its acknowledgement")
    } else {
        None
    }
}
