//! The requests that a scenario expects its `http` tools to send.

use std::collections::BTreeMap;

use remitrun_project::files::{Node, Reader};
use remitrun_referee::equal;
use remitrun_runtime::Project;
use remitrun_tools::{Outgoing, redact};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Mismatch;

/// One entry of `expect.requests`. What is left out is not compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a request `{ method, url, headers, body }`")]
pub struct ExpectedRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    /// The whole URL or, if it starts with `/`, the path and the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// Some of the headers. Nothing expects a header to be absent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, Option<String>>,
    /// The whole body. Null expects none.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
}

pub(super) fn read(reader: &mut Reader, list: &Node) -> Vec<ExpectedRequest> {
    let entries = reader.list(list).iter().filter_map(|entry| {
        let request: ExpectedRequest = reader.parse(entry)?;
        Some(ExpectedRequest { body: entry.get("body").map(Node::to_json), ..request })
    });
    entries.collect()
}

/// A request that a tool would have sent.
pub(super) struct Sent {
    method: String,
    url: String,
    path_and_query: String,
    headers: Vec<(String, String)>,
    body: Value,
    /// What a report must not show.
    secrets: Vec<String>,
}

impl Sent {
    pub(super) fn new(project: &Project, tool: &str, request: &Outgoing) -> Self {
        Self {
            method: request.method().to_owned(),
            url: request.url().to_owned(),
            path_and_query: request.path_and_query().to_owned(),
            headers: request.headers().map(|(name, value)| (name.to_owned(), value)).collect(),
            body: request.body().cloned().unwrap_or_default(),
            secrets: project.secrets_from_variables(tool),
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        let named = self.headers.iter().filter(|(it, _)| it.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.clone()).reduce(|all, value| format!("{all}, {value}"))
    }

    fn shown(&self, text: &str) -> Value {
        redact(text, &self.secrets).into()
    }
}

/// Each way in which the requests differ from those expected.
pub(super) fn mismatches(expected: &[ExpectedRequest], sent: &[Sent]) -> Vec<Mismatch> {
    if expected.len() != sent.len() {
        let lines = sent.iter().map(|it| it.shown(&format!("{} {}", it.method, it.url)));
        let (member, expected) = ("requests".to_owned(), json!(expected));
        return vec![Mismatch { member, expected, actual: lines.collect() }];
    }
    let mut mismatches = Vec::new();
    for (index, (expected, sent)) in expected.iter().zip(sent).enumerate() {
        let mut differs = |member: &str, expected: Value, actual: Value| {
            let member = format!("requests.{index}.{member}");
            mismatches.push(Mismatch { member, expected, actual });
        };
        if let Some(method) = &expected.method
            && !method.eq_ignore_ascii_case(&sent.method)
        {
            differs("method", json!(method), json!(sent.method));
        }
        if let Some(url) = &expected.url {
            let actual = if url.starts_with('/') { &sent.path_and_query } else { &sent.url };
            if url != actual {
                differs("url", json!(url), sent.shown(actual));
            }
        }
        for (name, value) in &expected.headers {
            let actual = sent.header(name);
            if *value != actual {
                let actual = actual.map(|actual| sent.shown(&actual)).unwrap_or_default();
                differs(&format!("headers.{name}"), json!(value), actual);
            }
        }
        if let Some(body) = expected.body.as_ref().filter(|body| !equal(body, &sent.body)) {
            differs("body", body.clone(), sent.body.clone());
        }
    }
    mismatches
}
