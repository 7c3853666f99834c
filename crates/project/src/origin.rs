//! `origin` and `source.trusted`: who must have supplied a value, and which values a back end vouches for.

use remitrun_referee::{Authorize, Contract, Effect, Mark, Marked, Path, Pattern, Tool};
use serde_json::Value;

use super::paths::Scope;
use crate::files::{Node, Problem, Reader};

/// Reads a tool's `origin`, in which each entry is a mark or `{ from, allow }`.
pub(super) fn marks(reader: &mut Reader, node: &Node, scope: &Scope) -> Vec<Marked> {
    let entry = |reader: &mut Reader, (key, value): &(Node, Node)| {
        let path = scope.argument(reader, key);
        let from = if value.is_map() {
            reader.keys(value, &["from", "allow"]);
            reader.required(value, "from")?
        } else {
            value
        };
        let marks = [Mark::User, Mark::Trusted, Mark::Links].map(|mark| (mark.as_str(), mark));
        let mut marked = Marked::new(path?, reader.choice(from, "origin", &marks)?);
        marked.allow = allowed(reader, value);
        if let Some(key) = value.key("allow").filter(|_| marked.mark == Mark::User) {
            let problem = key.problem("a value that is `from: user` cannot come from a list");
            reader.report(problem.help("write `from: trusted`, or leave out `allow`"));
        }
        Some(marked)
    };
    reader.map(node).iter().filter_map(|each| entry(reader, each)).collect()
}

fn allowed(reader: &mut Reader, node: &Node) -> Vec<Pattern> {
    let entries = node.get("allow").map_or(&[][..], |list| reader.one_or_more(list));
    entries.iter().filter_map(|entry| reader.from_text(entry)).collect()
}

/// Reads `evidence.links`, which is a boolean or `{ allow }`.
pub(super) fn links(reader: &mut Reader, node: &Node) -> Option<Vec<Pattern>> {
    if !node.is_map() {
        return reader.boolean(node)?.then(Vec::new);
    }
    reader.keys(node, &["allow"]);
    Some(allowed(reader, node))
}

/// Reads `source.trusted`. An argument is the model's, so only paths into the record are taken.
pub(super) fn trusted(reader: &mut Reader, node: &Node, scope: &mut Scope) -> Vec<Path> {
    let entry = |reader: &mut Reader, scope: &mut Scope, node: &Node| {
        let path: Path = reader.from_text(node)?;
        let followed = path.map_of_keys().unwrap_or_else(|| path.clone());
        if followed.segments().iter().any(|segment| segment.ends_with('~')) {
            reader.report(node.problem("`~` stands only at the end of a path"));
        }
        scope.check(reader, node, &followed, &["record"]);
        Some(path)
    };
    reader.one_or_more(node).iter().filter_map(|each| entry(reader, scope, each)).collect()
}

/// The warning for a write that an outsider's text could steer, with no person to see it.
pub(super) fn unguarded(contract: &Contract, write: &Tool, entry: &Node) -> Option<Problem> {
    let is_whole = |path: &Path| path.segments() == ["record"];
    let read = contract.tools.values().find(|tool| {
        tool.enabled && tool.effect == Effect::Read && !tool.source.trusted.iter().any(is_whole)
    })?;
    let is_open = |schema: &Value| {
        schema.get("enum").or(schema.get("const")).is_none() && schema["type"] != "boolean"
    };
    let mut arguments = write.parameters.json()["properties"].as_object().into_iter().flatten();
    let has_choice = write.lacks_schema || arguments.any(|(_, schema)| is_open(schema));
    let is_unguarded = write.enabled
        && write.effect == Effect::Write
        && write.authorize != Authorize::Confirm
        && write.origin.is_empty();
    (is_unguarded && has_choice).then(|| {
        let message = format!(
            "`{}` needs no person and has no `origin`, so text that `{}` returns could choose its arguments",
            write.name, read.name
        );
        entry.problem(message).help(
            "give the tool an `origin`, such as `origin: { to: trusted }`; if no outsider can write into \
             a tool's results, say so with `source: { trusted: [record] }`",
        )
    })
}
