//! The static checks, which run once on the resolved ruleset and are reported together.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::resolve::Resolved;
use super::schema::{Miss, Schema};
use super::{Reach, Sources, expressions};
use crate::expr::{Form, Operator, Operators};
use crate::json::{View, child, segments};
use crate::pattern::Pattern;
use crate::problem::Problem;
use crate::token;
use remitrun_base::spelling::suggestion;

pub(super) fn check(resolved: &Resolved, sources: Sources) -> Vec<Problem> {
    let body = &resolved.body;
    let mut checker = Checker {
        body,
        sources,
        schemas: HashMap::new(),
        codes: HashSet::new(),
        problems: Vec::new(),
    };
    for (name, entity) in body["entities"].members() {
        checker.entity(name, entity);
    }
    let mut problems = std::mem::take(&mut checker.problems);
    for (name, function) in body["functions"].members() {
        checker.function(name, function);
        let home = function["origin"].text().split('@').next().unwrap_or_default();
        problems.extend(checker.problems.drain(..).map(|problem| problem.in_document(home)));
    }
    for (index, rule) in resolved.rules().iter().enumerate() {
        checker.rule(rule);
        problems.extend(checker.problems.drain(..).map(|problem| resolved.in_rule(index, problem)));
    }
    problems
}

struct Checker<'a> {
    body: &'a Value,
    sources: Sources<'a>,
    /// By entity.
    schemas: HashMap<&'a str, Schema<'a>>,
    /// The finding codes seen so far.
    codes: HashSet<&'a str>,
    problems: Vec<Problem>,
}

/// What an expression may read.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    schema: Option<Schema<'a>>,
    for_each: Option<&'a str>,
    in_loop: bool,
    typed: bool,
    creates: bool,
    /// In a function's body, its parameters.
    params: Option<&'a Value>,
}

/// The way to an element of the list, if there is a list.
fn element(for_each: Option<&str>) -> impl Iterator<Item = &str> {
    for_each.into_iter().flat_map(|list| segments(list).chain(["0"]))
}

impl<'a> Checker<'a> {
    /// Whether `name` is declared in that section. If it is not, that is reported.
    fn declared(&mut self, section: &str, name: &str, code: &'static str, at: &str) -> bool {
        let declared = self.body[section].get(name).is_some();
        if !declared {
            let built_in = Operator::names(Operators::REMIT).filter(|_| section == "functions");
            let known = self.body[section]
                .members()
                .map(|it| it.0.as_str())
                .chain(built_in.map(|it| it as &str));
            let problem =
                Problem::new(code, at, format!("`{name}` is not declared under `{section}`"));
            self.problems.push(problem.help(suggestion(name, known)).about(name));
        }
        declared
    }

    fn path<'s>(
        &mut self,
        schema: Option<Schema>,
        way: impl Iterator<Item = &'s str>,
        written: &str,
        at: &str,
    ) {
        let problem = match schema.map(|schema| schema.walk(way)) {
            None | Some(Ok(())) => return,
            Some(Err(Miss::Unknown(help))) => Problem::new(
                "PATH_UNKNOWN",
                at,
                format!("`{written}` is not in the entity's schema"),
            )
            .help(help),
            Some(Err(Miss::Dangling(reference))) => {
                let message =
                    format!("on the way to `{written}`, the schema's `{reference}` leads nowhere");
                Problem::new("SCHEMA_REF_UNRESOLVED", at, message)
            }
        };
        self.problems.push(problem.about(written));
    }

    fn entity(&mut self, name: &'a str, entity: &Value) {
        let at = child("/entities", name);
        match self.sources.schemas.map(|files| Schema::find(entity["schema"]["$ref"].text(), files))
        {
            Some(Ok(schema)) => _ = self.schemas.insert(name, schema),
            Some(Err(why)) => {
                let message = format!("`{name}` has no schema: {why}");
                self.problems.push(Problem::new(
                    "SCHEMA_REF_UNRESOLVED",
                    &format!("{at}/schema"),
                    message,
                ));
            }
            None => {}
        }
        for (pointer, bound) in entity["fieldTypes"].members() {
            let at = child(&format!("{at}/fieldTypes"), pointer);
            self.declared("types", bound.text(), "TYPE_UNKNOWN", &at);
            self.path(self.schemas.get(name).copied(), segments(pointer), pointer, &at);
        }
    }

    fn function(&mut self, name: &str, function: &'a Value) {
        let at = format!("/functions/{name}/body");
        self.expression(
            &function["body"],
            Context { params: Some(&function["params"]), ..Context::default() },
            &at,
        );
        if Reach::of([&function["body"]], &self.body["functions"]).functions.contains(name) {
            self.problems.push(Problem::new(
                "FUNCTION_RECURSIVE",
                &at,
                format!("`{name}` calls itself"),
            ));
        }
    }

    fn rule(&mut self, rule: &'a Value) {
        let target = &rule["target"];
        if let Some(name) = target["type"].as_str() {
            self.declared("types", name, "TYPE_UNKNOWN", "/target/type");
        }
        if let Some(name) = target["entity"].as_str()
            && !self.declared("entities", name, "ENTITY_UNKNOWN", "/target/entity")
        {
            return;
        }
        let context = Context {
            schema: self.schemas.get(target["entity"].text()).copied(),
            for_each: rule["forEach"].as_str(),
            typed: target.get("type").is_some(),
            creates: rule["operations"].lists("create"),
            ..Context::default()
        };
        self.pointers(rule, context);
        for (at, expression) in expressions(rule) {
            self.expression(expression, context, &at);
        }
        if rule["kind"] == "validation" {
            self.finding(&rule["finding"]);
        }
    }

    fn pointers(&mut self, rule: &Value, Context { schema, for_each, .. }: Context) {
        if let Some(list) = for_each {
            self.path(schema, segments(list), list, "/forEach");
        }
        for pointer in
            rule["target"]["field"].as_str().into_iter().chain(rule["target"]["fields"].texts())
        {
            self.path(schema, element(for_each).chain(segments(pointer)), pointer, "/target");
        }
        for member in ["effects", "assign"] {
            for (index, change) in rule[member].items().iter().enumerate() {
                let pointer = change["field"].text();
                self.path(schema, segments(pointer), pointer, &format!("/{member}/{index}/field"));
            }
        }
    }

    fn finding(&mut self, finding: &'a Value) {
        let (code, key) = (finding["code"].text(), finding["message"].text());
        if !self.codes.insert(code) {
            let message = format!("the code `{code}` belongs to an earlier rule");
            self.problems.push(Problem::new("FINDING_CODE_DUPLICATE", "/finding/code", message));
        }
        let locale = self.body["defaultLocale"].text();
        let texts = &self.body["messages"][locale];
        let Some(text) = texts[key].as_str() else {
            let problem = Problem::new(
                "MESSAGE_MISSING",
                "/finding/message",
                format!("`{key}` is not under `messages.{locale}`"),
            );
            return self
                .problems
                .push(problem.help(suggestion(key, texts.members().map(|it| it.0))));
        };
        for name in token::holes(text)
            .filter_map(|it| it.1)
            .filter(|name| finding["args"].get(name).is_none())
        {
            let message =
                format!("the message `{key}` has `{{{name}}}`, which `args` does not give");
            self.problems.push(Problem::new("MESSAGE_ARG_MISSING", "/finding", message));
        }
    }

    fn expression(&mut self, expression: &Value, context: Context, at: &str) {
        let (args, loops) = match Form::of(expression) {
            None | Some(Form::Literal) => return,
            Some(Form::Var(path)) => return self.variable(path, context, at),
            Some(Form::Op(name, args)) => {
                self.operator(name, args, at);
                (args, matches!(Operator::named(name), Some((Operator::Loop(_), _))))
            }
            Some(Form::Fn(name, args)) => {
                self.call(name, args.len(), at);
                (args, false)
            }
        };
        for (index, arg) in args.iter().enumerate() {
            let in_loop = context.in_loop || (loops && index == 1);
            self.expression(arg, Context { in_loop, ..context }, &format!("{at}/args/{index}"));
        }
    }

    fn operator(&mut self, name: &str, args: &[Value], at: &str) {
        let unportable = match (name, args) {
            ("matches", [_, Value::String(pattern)]) => Pattern::new(pattern).err(),
            ("matches", _) => Some("`matches` takes a value and a literal pattern".into()),
            _ => None,
        };
        self.problems.extend(
            unportable.map(|why| Problem::new("PATTERN_NOT_PORTABLE", at, why).about(name)),
        );
        if name.starts_with("x-") && !(self.sources.extensions && Operators::REMIT.provides(name)) {
            self.declared("operators", name, "OPERATOR_UNDECLARED", at);
        }
    }

    fn call(&mut self, name: &str, given: usize, at: &str) {
        let wanted = self.body["functions"][name]["params"].items().len();
        if self.declared("functions", name, "FUNCTION_UNKNOWN", at) && given != wanted {
            let message = format!("`{name}` takes {wanted} arguments, not {given}");
            self.problems.push(Problem::new("FUNCTION_ARITY", at, message).about(name));
        }
    }

    fn variable(&mut self, path: &str, context: Context, at: &str) {
        let mut rest = path.split('.');
        let root = rest.next().unwrap_or_default();
        let first = rest.clone().next().unwrap_or_default();
        let mut report = |code, why: &str| {
            self.problems.push(Problem::new(code, at, format!("`{path}` {why}")).about(path))
        };
        match root {
            "data" | "original" => {
                if root == "original" && context.creates {
                    report(
                        "ORIGINAL_ON_CREATE",
                        "is read by a rule for `create`, which has no original",
                    );
                }
                self.path(context.schema, rest, path, at);
            }
            "params" if first.is_empty() => {
                report("PARAM_UNDECLARED", "needs the name of a parameter")
            }
            "params" => _ = self.declared("params", first, "PARAM_UNDECLARED", at),
            "item" if context.in_loop => {}
            "item" if context.for_each.is_some() => {
                self.path(context.schema, element(context.for_each).chain(rest), path, at)
            }
            "item" => report(
                "SCOPE_INVALID",
                "exists only under `forEach` or in a loop's second argument",
            ),
            "value" | "field" if !context.typed => {
                report("SCOPE_INVALID", "exists only in a rule that targets a `type`")
            }
            "arg" if !context.params.is_some_and(|params| params.lists(first)) => {
                report("SCOPE_INVALID", "is not an argument of a function here");
            }
            _ => {}
        }
    }
}
