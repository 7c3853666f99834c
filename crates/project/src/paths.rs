//! Checks that each path, alone or in a template, can lead somewhere. One that cannot would check nothing.

use remitrun_base::spelling::nearest;
use remitrun_referee::{Path, Template};
use serde_json::Value;

use crate::files::{Node, Problem, Reader, quoted};

const ACTOR: [&str; 3] = ["id", "roles", "tenant"];

/// A segment that leads nowhere, and the names that could stand in its place.
pub(super) struct DeadEnd {
    pub(super) segment: String,
    known: Vec<String>,
}

impl DeadEnd {
    pub(super) fn new<'a>(segment: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self { segment: segment.into(), known: known.into_iter().map(str::to_owned).collect() }
    }

    /// The problem that `path`, written at `node`, names no `what`.
    pub(super) fn problem(&self, node: &Node, path: &Path, what: &str) -> Problem {
        let problem = node.problem(format!("{} names no {what}", quoted(&path.to_string())));
        problem.suggest(&self.segment, self.known.iter().map(String::as_str))
    }
}

/// Follows segments through a schema, as far as the schema says what is there.
pub(super) fn follow(mut schema: &Value, segments: &[String]) -> Result<(), DeadEnd> {
    for segment in segments {
        let is_open = ["anyOf", "oneOf", "allOf", "$ref", "patternProperties", "prefixItems"]
            .iter()
            .any(|key| schema.get(key).is_some())
            || schema
                .get("additionalProperties")
                .is_some_and(|others| *others != Value::Bool(false));
        let is_index = segment == "*" || segment.parse::<usize>().is_ok();
        let next = match (
            schema.get("properties").and_then(Value::as_object),
            schema.get("type").and_then(Value::as_str),
        ) {
            (Some(properties), _) if properties.contains_key(segment) => properties.get(segment),
            _ if is_open => None,
            (Some(_), _) if segment == "*" => None,
            (Some(properties), _) => {
                return Err(DeadEnd::new(segment, properties.keys().map(String::as_str)));
            }
            (None, Some("array")) if is_index => schema.get("items"),
            (None, Some("array")) => return Err(DeadEnd::new(segment, ["*"])),
            (None, Some("object") | None) => None,
            (None, Some(_)) => return Err(DeadEnd::new(segment, [])),
        };
        let Some(next) = next else { break };
        schema = next;
    }
    Ok(())
}

/// The arguments that a call can have.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    /// The schema of those that the model gives. Nothing if it is not known yet.
    pub(super) schema: Option<Value>,
    /// Those that `bind` or the rules add.
    pub(super) added: Vec<String>,
}

impl Arguments {
    pub(super) fn follow(&self, segments: &[String]) -> Result<(), DeadEnd> {
        let is_added = segments.first().is_some_and(|first| self.added.contains(first));
        let Some(schema) = self.schema.as_ref().filter(|_| !is_added) else { return Ok(()) };
        follow(schema, segments).map_err(|mut end| {
            if segments.first() == Some(&end.segment) {
                end.known.extend(self.added.iter().cloned());
            }
            end
        })
    }
}

/// What the paths of one tool may lead to.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) arguments: Arguments,
    /// The paths into `input` and `record`, which only a contract or a database can check.
    pub(super) deferred: Vec<(Node, Path)>,
}

impl Scope {
    /// Reads a path that starts with one of `roots`.
    pub(super) fn path(
        &mut self,
        reader: &mut Reader,
        node: &Node,
        roots: &[&str],
    ) -> Option<Path> {
        let path = reader.from_text(node)?;
        self.check(reader, node, &path, roots);
        Some(path)
    }

    /// Reads a template whose holes start with one of `roots`.
    pub(super) fn template(
        &mut self,
        reader: &mut Reader,
        node: &Node,
        roots: &[&str],
    ) -> Option<Template> {
        let template: Template = reader.from_text(node)?;
        template.holes().for_each(|hole| self.check(reader, node, hole, roots));
        Some(template)
    }

    /// Reads a path into the arguments, which has no root.
    pub(super) fn argument(&self, reader: &mut Reader, node: &Node) -> Option<Path> {
        let path: Path = reader.from_text(node)?;
        let followed = self.arguments.follow(path.segments()).map_err(|end| match &*end.segment {
            "args" => end.problem(node, &path, "argument").help("leave out `args.`"),
            _ => end.problem(node, &path, "argument"),
        });
        reader.keep(followed).map(|()| path)
    }

    pub(super) fn check(&mut self, reader: &mut Reader, node: &Node, path: &Path, roots: &[&str]) {
        let Some((root, rest)) = reader.keep(rooted(node, path, roots)) else { return };
        let found = match (root, rest) {
            ("args", _) => {
                self.arguments.follow(rest).map_err(|end| end.problem(node, path, "argument"))
            }
            ("actor", [member]) if ACTOR.contains(&member.as_str()) => Ok(()),
            ("actor", [member, _]) if member == "roles" => Ok(()),
            ("actor", _) => {
                let member = rest.last().map_or("", String::as_str);
                Err(DeadEnd::new(member, ACTOR).problem(node, path, "member of the actor"))
            }
            _ => {
                self.deferred.push((node.clone(), path.clone()));
                Ok(())
            }
        };
        reader.keep(found);
    }
}

/// Splits a path into its root, which must be one of `roots`, and the rest.
pub(super) fn rooted<'p>(
    node: &Node,
    path: &'p Path,
    roots: &[&str],
) -> Result<(&'p str, &'p [String]), Problem> {
    match path.segments() {
        [root, rest @ ..] if roots.contains(&root.as_str()) => Ok((root, rest)),
        segments => {
            let message = format!(
                "the path {} must start with `{}`",
                quoted(&path.to_string()),
                roots.join("` or `")
            );
            let near = segments
                .split_first()
                .and_then(|(root, rest)| Some((nearest(root, roots.iter().copied())?, rest)));
            let (root, rest) = near
                .unwrap_or((roots.first().unwrap_or(&""), &segments[segments.len().min(2) - 1..]));
            Err(node.problem(message).help(format!("did you mean `{root}.{}`?", rest.join("."))))
        }
    }
}

/// What follows `root` in a path that starts with it.
pub(super) fn below<'p>(path: &'p Path, root: &str) -> Option<&'p [String]> {
    path.segments().split_first().filter(|(first, _)| *first == root).map(|(_, rest)| rest)
}
