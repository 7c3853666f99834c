//! The engine protocol: a JSON command a line in, a JSON reply a line out.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::compile::{Sources, compile};
use crate::evaluate::{Evaluation, MAX_VALUE_DEPTH, Request};
use crate::expr::{Fuel, GLOBAL_ROOTS, Globals, Operators, Precision, Scope, Signatures, Val};
use crate::json::{self, MAX_INPUT_BYTES, Object};
use crate::problem::{BadRequest, Problem};
use crate::ruleset::{FORMAT, Ruleset};

/// Answers the protocol's commands, and holds the rulesets that were loaded.
#[derive(Debug)]
pub struct Engine {
    loaded: HashMap<String, Ruleset>,
    operators: Operators,
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Refusal>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Evaluation(Evaluation),
    Other(Value),
}

#[derive(Serialize)]
struct Refusal {
    code: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem>,
}

fn refusal(code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { code, message: message.into(), problems: Vec::new() }
}

fn bad(message: impl Into<String>) -> Refusal {
    refusal("BAD_REQUEST", message)
}

fn load_failed(problems: Vec<Problem>) -> Refusal {
    let message = problems.first().map(Problem::to_string).unwrap_or_default();
    Refusal { code: "LOAD_FAILED", message, problems }
}

impl From<BadRequest> for Refusal {
    fn from(error: BadRequest) -> Self {
        bad(error.0)
    }
}

impl Engine {
    /// An engine with these custom operators. It reads short expressions only if it has Remit's.
    pub fn new(operators: Operators) -> Self {
        Self { loaded: HashMap::new(), operators }
    }

    /// Appends the reply to one line, with its line feed. A blank line gets none.
    pub fn answer(&mut self, line: &[u8], out: &mut Vec<u8>) {
        if line.len() > MAX_INPUT_BYTES {
            return write(
                None,
                Err(bad(format!("the line is longer than {MAX_INPUT_BYTES} bytes"))),
                out,
            );
        }
        if let Err(why) = json::check_value_count(line) {
            return write(None, Err(bad(why)), out);
        }
        let Ok(line) = std::str::from_utf8(line.trim_ascii()) else {
            return write(None, Err(bad("the line is not UTF-8")), out);
        };
        if line.is_empty() {
            return;
        }
        if let Some((id, evaluation)) = self.evaluate_in_place(line) {
            return write(id.as_ref(), Ok(Answer::Evaluation(evaluation)), out);
        }
        match json::parse_pruned(line) {
            Ok((message, pruned)) => write(message.get("id"), self.command(&message, pruned), out),
            Err(error) => write(None, Err(bad(format!("invalid JSON: {error}"))), out),
        }
    }

    /// The usual line, a good request to a loaded ruleset, is evaluated without building a tree
    /// of owned strings. Every other line is left to [`Self::command`].
    fn evaluate_in_place(&self, line: &str) -> Option<(Option<Value>, Evaluation)> {
        let Val::Object(message) = serde_json::from_str(line).ok()? else { return None };
        let inline = message.get("bundle").or_else(|| message.get("manifest"));
        if message.get("command")?.as_text()? != "evaluate" || inline.is_some() {
            return None;
        }
        let id = match message.get("id") {
            None => None,
            Some(Val::Number(id)) => {
                Some(id.whole().filter(|id| id.unsigned_abs() < 1 << 53)?.into())
            }
            Some(id) => Some(id.as_text()?.into()),
        };
        let ruleset = self.loaded.get(message.get("ruleset")?.as_text()?)?;
        let channel = match message.get("channel") {
            None => ruleset.default_channel(),
            Some(name) => Channel::named(name.as_text()?)?,
        };
        let request = Request::read(&message.get("request")?).ok()?;
        Some((id, ruleset.program(channel)?.run(&request, self.operators)))
    }

    /// With `pruned`, the message had parts too deep to read. They are past the limits of any
    /// request or expression, but must not be kept or sent back as if they were whole.
    fn command(&mut self, message: &Value, pruned: bool) -> Result<Answer, Refusal> {
        let whole = |result| if pruned { Err(bad(json::too_deep())) } else { Ok(result) };
        let result = match message["command"].as_str() {
            Some("evaluate") => return self.evaluate(message).map(Answer::Evaluation),
            Some("version") => Ok(Self::version(self.operators)),
            Some("compile") => self.compile(message).and_then(whole),
            Some("load") if pruned => Err(bad(json::too_deep())),
            Some("load") => self.load(message),
            Some("manifest") => self.manifest(message).and_then(whole),
            Some("expression") => self.expression(message),
            Some(other) => Err(bad(format!("unknown command `{other:.40}`"))),
            None => Err(bad("expected an object with a `command`")),
        };
        result.map(Answer::Other)
    }

    /// The result of the `version` command, for an engine with these operators.
    pub fn version(operators: Operators) -> Value {
        json!({
            "engine": "remit",
            "engineVersion": env!("CARGO_PKG_VERSION"),
            "ruleCascade": FORMAT,
            "bundle": FORMAT,
            "levels": ["evaluator", "compiler"],
            "operators": operators.names().collect::<Vec<_>>(),
        })
    }

    fn compile(&self, message: &Value) -> Result<Value, Refusal> {
        optional(message, "document")?.ok_or_else(|| bad("`document` must be an object"))?;
        let sources = Sources {
            registry: optional(message, "registry")?,
            schemas: optional(message, "schemaDocuments")?,
            extensions: self.operators.provides("x-get"),
        };
        let compiled = compile(&message["document"], sources).map_err(load_failed)?;
        Ok(compiled.ruleset.bundle().unwrap_or_default())
    }

    fn inline(&self, message: &Value) -> Result<Option<Ruleset>, Refusal> {
        let read = match (message.get("bundle"), message.get("manifest")) {
            (None, None) => return Ok(None),
            (Some(bundle @ Value::Object(_)), _) => Ruleset::from_bundle(bundle),
            (None, Some(manifest @ Value::Object(_))) => Ruleset::from_manifest(manifest),
            _ => return Err(bad("`bundle` or `manifest` must be an object")),
        };
        Ok(Some(read.map_err(|problem| load_failed(vec![problem]))?.with_operators(self.operators)))
    }

    fn load(&mut self, message: &Value) -> Result<Value, Refusal> {
        let ruleset =
            self.inline(message)?.ok_or_else(|| bad("`bundle` or `manifest` is missing"))?;
        let held = [Channel::Client, Channel::Server]
            .into_iter()
            .filter(|it| ruleset.manifest(*it).is_some());
        let result = json!({
            "ruleset": ruleset.id(),
            "version": ruleset.version(),
            "checksum": ruleset.checksum(),
            "channels": held.map(Channel::name).collect::<Vec<_>>(),
            "missingOperators": ruleset.missing_operators(),
        });
        self.loaded.insert(ruleset.id().into(), ruleset);
        Ok(result)
    }

    /// Finds the ruleset and channel that the message names, and reads from them.
    fn with_source<T>(
        &self,
        message: &Value,
        read: impl FnOnce(&Ruleset, Channel) -> Option<T>,
    ) -> Result<T, Refusal> {
        let named = |name: &Value| {
            name.as_str()
                .and_then(Channel::named)
                .ok_or_else(|| bad("`channel` must be `server` or `client`"))
        };
        let channel = message.get("channel").filter(|it| !it.is_null()).map(named).transpose()?;
        let inline = self.inline(message)?;
        let ruleset = match (&inline, message["ruleset"].as_str()) {
            (Some(ruleset), _) => ruleset,
            (None, Some(id)) => (self.loaded.get(id)).ok_or_else(|| {
                refusal("UNKNOWN_RULESET", format!("`{id:.80}` has not been loaded"))
            })?,
            (None, None) => return Err(bad("expected `bundle`, `manifest` or a `ruleset` id")),
        };
        let channel = channel.unwrap_or(ruleset.default_channel());
        read(ruleset, channel)
            .ok_or_else(|| refusal("CHANNEL_UNAVAILABLE", ruleset.lacks(channel).0))
    }

    fn manifest(&self, message: &Value) -> Result<Value, Refusal> {
        self.with_source(message, |ruleset, channel| ruleset.manifest(channel).cloned())
    }

    fn evaluate(&self, message: &Value) -> Result<Evaluation, Refusal> {
        let request = Request::read(&(&message["request"]).into())?;
        self.with_source(message, |ruleset, channel| {
            Some(ruleset.program(channel)?.run(&request, self.operators))
        })
    }

    fn expression(&self, message: &Value) -> Result<Value, Refusal> {
        let expression = message.get("expr").ok_or_else(|| bad("`expr` is missing"))?;
        let env = optional(message, "env")?;
        optional(message, "functions")?;
        if env
            .into_iter()
            .flat_map(Object::values)
            .any(|root| json::deeper_than(root, MAX_VALUE_DEPTH))
        {
            return Err(bad(format!("`env` must be at most {MAX_VALUE_DEPTH} levels deep")));
        }
        let signatures = Signatures::of(&message["functions"]);
        let (expression, functions) = (signatures.read(expression), signatures.bodies());
        let globals = Globals {
            roots: GLOBAL_ROOTS.map(|root| (&message["env"][root]).into()),
            functions: &functions,
            operators: self.operators,
            fuel: &Fuel::full(Precision::Portable),
        };
        let value = Scope::new(&globals).with_env(env).output(&expression);
        value.map_err(|why| refusal("EVALUATION_ERROR", why.0))
    }
}

fn optional<'a>(message: &'a Value, name: &str) -> Result<Option<&'a Object>, Refusal> {
    match &message[name] {
        Value::Null => Ok(None),
        Value::Object(members) => Ok(Some(members)),
        _ => Err(bad(format!("`{name}` must be an object"))),
    }
}

fn write(id: Option<&Value>, outcome: Result<Answer, Refusal>, out: &mut Vec<u8>) {
    let reply = match outcome {
        Ok(result) => Reply { id, ok: true, result: Some(result), error: None },
        Err(error) => Reply { id, ok: false, result: None, error: Some(error) },
    };
    // Writing to memory cannot fail, and every key is a string.
    let _ = serde_json::to_writer(&mut *out, &reply);
    out.push(b'\n');
}
