//! A manifest, read once into the form that is quick to run.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::{PLACES, ResolutionKind, Severity};
use crate::channel::Channel;
use crate::expr::{Expr, Opening, Path, Sieve, Signatures};
use crate::json::{Object, View};

#[derive(Debug)]
pub(crate) struct Program {
    pub(super) id: Arc<str>,
    pub(super) version: Arc<str>,
    pub(super) checksum: Arc<str>,
    pub(super) channel: Channel,
    /// Whether the higher priority wins a clash.
    pub(super) by_priority: bool,
    pub(super) params: Value,
    pub(super) functions: Vec<Expr>,
    /// Each phase holds the rules that run on this channel, by falling priority.
    pub(super) computes: Vec<Rule<Vec<Assignment>>>,
    pub(super) states: Vec<Rule<Vec<(String, Object)>>>,
    pub(super) validations: Vec<Group>,
    pub(super) actions: Vec<Rule<Vec<Command>>>,
    /// By type, then entity, in order of pointer.
    pub(super) bound: HashMap<String, HashMap<String, Vec<Field>>>,
    /// By locale, then key.
    pub(super) messages: Value,
    pub(super) default_locale: String,
}

#[derive(Debug)]
pub(super) struct Rule<Body> {
    pub(super) id: String,
    pub(super) source: String,
    pub(super) entity: Option<String>,
    pub(super) operations: Vec<String>,
    pub(super) triggers: Vec<String>,
    pub(super) location: Option<Arc<Value>>,
    pub(super) priority: f64,
    pub(super) when: Option<Expr>,
    pub(super) body: Body,
}

impl<B> Rule<B> {
    /// Whether every request that selects one of the two selects both.
    fn is_selected_with(&self, other: &Self) -> bool {
        self.entity == other.entity
            && self.operations == other.operations
            && self.triggers == other.triggers
            && self.location == other.location
    }
}

/// Neighbouring validations, of which a request selects all or none.
#[derive(Debug, Default)]
pub(super) struct Group {
    pub(super) sieve: Sieve,
    /// There is at least one.
    pub(super) rules: Vec<(Opening, Rule<Validation>)>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) pointer: String,
    pub(super) path: Path,
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub(super) field: Field,
    pub(super) value: Expr,
    pub(super) always: bool,
}

#[derive(Debug)]
pub(super) enum Over {
    Once,
    Elements(Field),
    FieldsOfType(String),
}

#[derive(Debug)]
pub(super) struct Validation {
    pub(super) over: Over,
    pub(super) assert: Expr,
    pub(super) severity: Severity,
    pub(super) code: String,
    pub(super) key: String,
    /// The message in the default locale, or else the key.
    pub(super) text: String,
    pub(super) args: Vec<(String, Expr)>,
    pub(super) fields: Vec<String>,
    pub(super) resolution: Option<ResolutionKind>,
    pub(super) roles: Vec<String>,
    pub(super) needs_justification: bool,
}

#[derive(Debug)]
pub(super) struct Command {
    /// `name`, `type`, `ref` and `rule`.
    pub(super) head: Object,
    pub(super) payload: Vec<(String, Expr)>,
    pub(super) key: Vec<Expr>,
}

type Read<T> = Result<T, String>;

impl Program {
    /// Fails on a rule that it could only run by guessing, since skipping one would allow too much.
    pub(crate) fn read(manifest: &Value, channel: Channel) -> Read<Self> {
        let reader = Reader {
            signatures: Signatures::of(&manifest["functions"]),
            manifest,
            channel,
            default_locale: manifest["defaultLocale"].as_str().unwrap_or("en"),
        };
        for rule in manifest["rules"].items() {
            let kind = text(rule, "kind").map_err(|why| format!("in a rule, {why}"))?;
            if !["compute", "state", "validation", "action"].contains(&&*kind)
                && !kind.starts_with("x-")
            {
                return Err(format!("a rule has the unknown kind `{kind:.40}`"));
            }
        }
        Ok(Self {
            id: manifest["id"].text().into(),
            version: manifest["version"].text().into(),
            checksum: manifest["checksum"].text().into(),
            channel,
            by_priority: manifest["conflictPolicy"] == "priority",
            params: manifest.get("params").cloned().unwrap_or_else(|| Object::new().into()),
            functions: reader.signatures.bodies(),
            computes: reader
                .phase("compute", |rule| each(rule, "assign", |it| reader.assignment(it)))?,
            states: reader.phase("state", |rule| each(rule, "effects", state))?,
            validations: groups(reader.phase("validation", |rule| reader.validation(rule))?),
            actions: reader
                .phase("action", |rule| each(rule, "commands", |it| reader.command(rule, it)))?,
            bound: bound_fields(&manifest["fieldTypes"]),
            messages: manifest["messages"].clone(),
            default_locale: reader.default_locale.into(),
        })
    }
}

struct Reader<'a> {
    signatures: Signatures<'a>,
    manifest: &'a Value,
    channel: Channel,
    default_locale: &'a str,
}

impl Reader<'_> {
    fn phase<B>(&self, kind: &str, body: impl Fn(&Value) -> Read<B>) -> Read<Vec<Rule<B>>> {
        let mut rules = Vec::new();
        for rule in self.manifest["rules"].items() {
            if rule["kind"] == kind && self.channel.runs(rule) {
                let read = body(rule).and_then(|body| self.rule(rule, body));
                rules.push(
                    read.map_err(|why| format!("in rule `{:.80}`, {why}", rule["id"].text()))?,
                );
            }
        }
        rules.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        Ok(rules)
    }

    fn rule<B>(&self, rule: &Value, body: B) -> Read<Rule<B>> {
        let target = rule["target"].as_object().ok_or("`target` must be an object")?;
        let places =
            PLACES.iter().filter_map(|&place| Some((place.to_owned(), target.get(place)?.clone())));
        let places: Object = places.collect();
        Ok(Rule {
            id: text(rule, "id")?,
            source: rule["origin"].text().into(),
            entity: target.get("entity").and_then(Value::as_str).map(String::from),
            operations: each(rule, "operations", |it| {
                it.as_str().map(String::from).ok_or_else(|| "`operations` must hold strings".into())
            })?,
            triggers: rule.get("triggers").map_or_else(|| vec!["submit".into()], owned),
            location: (!places.is_empty()).then(|| Arc::new(places.into())),
            // Adding zero makes -0 tie with 0.
            priority: rule["priority"].as_f64().unwrap_or(0.0) + 0.0,
            when: rule.get("when").map(|when| self.signatures.read(when)),
            body,
        })
    }

    fn expression(&self, parent: &Value, name: &str) -> Read<Expr> {
        parent
            .get(name)
            .map(|it| self.signatures.read(it))
            .ok_or_else(|| format!("`{name}` is missing"))
    }

    fn named_expressions(&self, map: &Value) -> Vec<(String, Expr)> {
        map.members().map(|(name, it)| (name.clone(), self.signatures.read(it))).collect()
    }

    fn assignment(&self, assignment: &Value) -> Read<Assignment> {
        Ok(Assignment {
            field: Field::at(text(assignment, "field")?),
            value: self.expression(assignment, "value")?,
            always: assignment["mode"] == "always",
        })
    }

    fn validation(&self, rule: &Value) -> Read<Validation> {
        let (target, finding, acceptance) =
            (&rule["target"], &rule["finding"], &rule["acceptance"]);
        let severity = Severity::of(&rule["severity"]).ok_or("`severity` is missing or unknown")?;
        let key = text(finding, "message")?;
        Ok(Validation {
            over: match (target["type"].as_str(), rule["forEach"].as_str()) {
                (Some(name), _) => Over::FieldsOfType(name.into()),
                (None, Some(pointer)) => Over::Elements(Field::at(pointer.into())),
                (None, None) => Over::Once,
            },
            assert: self.expression(rule, "assert")?,
            severity,
            code: text(finding, "code")?,
            text: self.manifest["messages"][self.default_locale][&key]
                .as_str()
                .unwrap_or(&key)
                .into(),
            key,
            args: self.named_expressions(&finding["args"]),
            fields: target["field"]
                .as_str()
                .map_or_else(|| owned(&target["fields"]), |it| vec![it.into()]),
            resolution: match severity {
                Severity::Error if acceptance["allowed"] == true => {
                    Some(ResolutionKind::AcceptRisk)
                }
                Severity::Warning if rule["acknowledgement"] == "required" => {
                    Some(ResolutionKind::Acknowledge)
                }
                _ => None,
            },
            roles: owned(&acceptance["roles"]),
            needs_justification: acceptance["justification"] != "none",
        })
    }

    fn command(&self, rule: &Value, command: &Value) -> Read<Command> {
        let mut head = Object::new();
        for name in ["name", "type"] {
            head.insert(name.into(), text(command, name)?.into());
        }
        head.extend(command.get("ref").map(|it| ("ref".into(), it.clone())));
        head.insert("rule".into(), rule["id"].clone());
        Ok(Command {
            head,
            payload: self.named_expressions(&command["payload"]),
            key: each(command, "idempotencyKey", |part| Ok(self.signatures.read(part)))?,
        })
    }
}

impl Field {
    fn at(pointer: String) -> Self {
        Self { path: Path::of_pointer(&pointer), pointer }
    }
}

fn groups(rules: Vec<Rule<Validation>>) -> Vec<Group> {
    let (mut groups, mut group) = (Vec::new(), Group::default());
    let mut rules = rules.into_iter().peekable();
    while let Some(rule) = rules.next() {
        let is_last = rules.peek().is_none_or(|next| !next.is_selected_with(&rule));
        let opening = match (&rule.when, &rule.body.over) {
            (Some(when), Over::Once) => group.sieve.add(when),
            _ => Opening::default(),
        };
        group.rules.push((opening, rule));
        if is_last {
            groups.push(std::mem::take(&mut group));
        }
    }
    groups
}

fn state(effect: &Value) -> Read<(String, Object)> {
    Ok((
        text(effect, "field")?,
        effect["set"].as_object().ok_or("`set` must be an object")?.clone(),
    ))
}

fn bound_fields(field_types: &Value) -> HashMap<String, HashMap<String, Vec<Field>>> {
    let mut bound: HashMap<String, HashMap<String, Vec<Field>>> = HashMap::new();
    for (entity, types) in field_types.members() {
        let mut types: Vec<_> = types.members().collect();
        types.sort_by_key(|(pointer, _)| *pointer);
        for (pointer, name) in types {
            let fields = bound.entry(name.text().into()).or_default().entry(entity.clone());
            fields.or_default().push(Field::at(pointer.clone()));
        }
    }
    bound
}

fn text(parent: &Value, name: &str) -> Read<String> {
    parent[name].as_str().map(String::from).ok_or_else(|| format!("`{name}` must be a string"))
}

fn each<T>(parent: &Value, name: &str, read: impl Fn(&Value) -> Read<T>) -> Read<Vec<T>> {
    parent[name]
        .as_array()
        .ok_or_else(|| format!("`{name}` must be a list"))?
        .iter()
        .map(read)
        .collect()
}

fn owned(list: &Value) -> Vec<String> {
    list.texts().map(String::from).collect()
}
