//! Checks that a ruleset and the OpenAPI documents that it binds still agree.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::json::{View, child};
use crate::problem::Problem;
use crate::token;

const TAG: &str = "x-rule-cascade";

fn mismatch(at: &str, message: String) -> Problem {
    Problem::new("BINDING_MISMATCH", at, message)
}

/// The `BINDING_MISMATCH` problems of a document. `files` holds API documents by their path as written.
pub fn check_bindings(document: &Value, files: &Map<String, Value>) -> Vec<Problem> {
    let bindings = document["bindings"]["openapi"].items();
    let mut problems = Vec::new();
    for (index, binding) in bindings.iter().enumerate() {
        let (at, file) = (child("/bindings/openapi", index), binding["document"].text());
        match files.get(file) {
            Some(api) => problems.extend(
                disagreements(&document["metadata"], binding, api)
                    .map(|why| mismatch(&at, format!("`{file}` {why}"))),
            ),
            None => problems.push(mismatch(&at, format!("the file `{file}` was not found"))),
        }
    }
    for (index, rule) in document["rules"].items().iter().enumerate() {
        let entity = rule["target"]["entity"].text();
        let of_entity = bindings.iter().filter(|binding| binding["entity"] == entity);
        let bound: HashSet<_> =
            of_entity.flat_map(|it| it["operations"].members()).map(|it| it.0.as_str()).collect();
        for operation in
            rule["operations"].texts().filter(|it| !bound.is_empty() && !bound.contains(it))
        {
            let message = format!("uses `{operation}`, which no binding of `{entity}` has");
            problems.push(
                mismatch(&format!("/rules/{index}/operations"), message).in_rule(rule["id"].text()),
            );
        }
    }
    problems
}

fn disagreements(metadata: &Value, binding: &Value, api: &Value) -> impl Iterator<Item = String> {
    let (id, version, entity) =
        (metadata["id"].text(), metadata["version"].text(), binding["entity"].text());
    let fits = api[TAG]["ruleset"] == id && token::fits(version, api[TAG]["version"].text());
    let root = (!fits)
        .then(|| format!("has no `{TAG}` that names `{id}` and a range holding `{version}`"));
    let operations = binding["operations"].members().filter_map(move |(operation, wanted)| {
        let mut all = api["paths"].members().flat_map(|(_, path)| path.members());
        let Some((_, found)) = all.find(|(_, it)| it["operationId"] == *wanted) else {
            return Some(format!("has no operation `{}`", wanted.text()));
        };
        let tagged = found[TAG]["entity"] == entity && found[TAG]["operation"] == *operation;
        (!tagged).then(|| {
            format!("does not tag `{}` as `{operation}` of `{entity}` in `{TAG}`", wanted.text())
        })
    });
    root.into_iter().chain(operations)
}
