//! Reading scenario files, with every problem reported at its line.

use std::collections::BTreeMap;
use std::sync::Arc;

use remitrun_models::Stub;
use remitrun_project::files::{self, Kind, Node, Reader};
use remitrun_referee::{Contract, Tool, Usd};
use remitrun_runtime::{Consent, Fixture, LoadError, Project, Request};
use serde_json::{Map, Value};

use super::expect::is_prose;
use super::{Exchange, Expect, INHERITED, Scenario};

const FILE: [&str; 4] = ["assistant", "stub", "defaults", "scenarios"];
const SCENARIO: [&str; 4] = ["name", "assistant", "stub", "then"];
const EXCHANGE: [&str; 4] = ["confirm", "approve", "results", "expect"];
const REQUEST: [&str; 9] =
    ["message", "input", "actor", "grants", "read_only", "conversation", "key", "locale", "now"];
const EXPECT: [&str; 12] = [
    "outcome", "reason", "label", "fields", "spent", "tools", "sources", "cited", "rejected",
    "actions", "findings", "requests",
];
const SPENT: [&str; 6] =
    ["attempts", "tool_calls", "reads", "input_tokens", "output_tokens", "cost_usd"];

const NO_WORDING: &str = "a model's wording varies: expect `fields`, `cited` or `outcome`";

/// Every scenario in the project's `scenarios` folder, in the order of files and lines.
pub fn load(project: &Project) -> Result<Vec<Scenario>, LoadError> {
    let mut reader = Reader::default();
    let mut scenarios = Vec::new();
    for (path, name) in files::list(project.root(), "scenarios")? {
        if let Some(file) = reader.file(&path, &name, &FILE) {
            scenarios.extend(read_file(&mut reader, project, &file));
        }
    }
    reader.finish(scenarios)
}

/// The scenarios in the text of one file. `name` is shown in errors.
pub fn parse(project: &Project, name: &str, text: &str) -> Result<Vec<Scenario>, LoadError> {
    let mut reader = Reader::default();
    let file = files::parse_yaml(name, text)?;
    reader.keys(&file.without(&["remit"]), &FILE);
    let scenarios = read_file(&mut reader, project, &file);
    reader.finish(scenarios)
}

/// The stubs that these scenarios use, each once.
pub fn stubs(project: &Project, scenarios: &[Scenario]) -> Result<Vec<Arc<Stub>>, LoadError> {
    project.stubs()?;
    let mut reader = Reader::default();
    let named: BTreeMap<_, _> =
        scenarios.iter().map(|each| ((&each.stub, &each.file), each)).collect();
    let mut stubs: Vec<Arc<Stub>> = Vec::new();
    for scenario in named.into_values() {
        match (project.stub(scenario.stub.as_deref()), &scenario.stub_node) {
            (Ok(stub), _) if stubs.iter().any(|known| Arc::ptr_eq(known, &stub)) => {}
            (Ok(stub), _) => stubs.push(stub),
            (Err(error), None) => return Err(error),
            (Err(error), Some(node)) => error.problems().iter().for_each(|cause| {
                let mut problem = node.problem(cause.message.clone());
                problem.help.clone_from(&cause.help);
                reader.report(problem);
            }),
        }
    }
    reader.finish(stubs)
}

fn read_file(reader: &mut Reader, project: &Project, file: &Node) -> Vec<Scenario> {
    let known = [&SCENARIO[..], &REQUEST, &EXCHANGE].concat();
    let defaults = with_defaults(reader, file, &["assistant", "stub"], &known);
    let Some(list) = reader.required(file, "scenarios") else { return Vec::new() };
    let mut scenarios = Vec::new();
    for node in reader.list(list) {
        if reader.keys(node, &known) {
            scenarios.extend(read_scenario(reader, project, &node.over(&defaults)));
        }
    }
    scenarios
}

fn read_scenario(reader: &mut Reader, project: &Project, node: &Node) -> Option<Scenario> {
    let name = reader.required(node, "name").and_then(|name| reader.text(name));
    let assistant = reader.required(node, "assistant")?;
    let contract = read_assistant(reader, project, assistant)?;
    let stub = node.get("stub").and_then(|stub| reader.text(stub));
    let mut results = read_results(reader, project, node);
    let first = read_exchange(reader, contract, node);

    let mut then = Vec::new();
    let mut before = node.clone();
    for later in node.get("then").map_or(&[][..], |list| reader.list(list)) {
        if reader.keys(later, &[&REQUEST[..], &EXCHANGE].concat()) {
            before = later.over(&only(&before, &[&INHERITED[..], &["assistant"]].concat()));
            results.extend(read_results(reader, project, later));
            then.extend(read_exchange(reader, contract, &before));
        }
    }
    Some(Scenario {
        name: name?,
        stub,
        results,
        first: first?,
        then,
        file: node.file().to_owned(),
        line: node.line(),
        stub_node: Some(node.get("stub").unwrap_or(assistant).clone()),
    })
}

/// The file's `defaults`, which may have the `known` keys, laid over its own `shared` members.
pub(crate) fn with_defaults(
    reader: &mut Reader,
    file: &Node,
    shared: &[&str],
    known: &[&str],
) -> Node {
    let shared = only(file, shared);
    let given = file.get("defaults").filter(|given| reader.keys(given, known) && !given.is_null());
    given.map(|given| given.over(&shared)).unwrap_or(shared)
}

pub(crate) fn read_assistant<'a>(
    reader: &mut Reader,
    project: &'a Project,
    name: &Node,
) -> Option<&'a Arc<Contract>> {
    let contract = project.assistant(&reader.text(name)?);
    reader.keep(contract.ok_or_else(|| name.unknown("assistant", project.assistant_names())))
}

/// A map with no other members than these.
pub(crate) fn only(node: &Node, keys: &[&str]) -> Node {
    node.keeping(|key| keys.contains(&key))
}

pub(crate) fn read_results(reader: &mut Reader, project: &Project, node: &Node) -> Vec<Fixture> {
    let entries = node.get("results").map_or(&[][..], |list| reader.list(list));
    let read = |entry: &Node| {
        let mut fixture: Fixture = reader.parse(entry)?;
        let tool = project.tools().find(|tool| tool.name == fixture.tool);
        keep_as_typed(&mut fixture.arguments, entry, tool);
        if project.back_end(&fixture.tool).is_none() {
            reader.report(
                entry
                    .pointer("/tool")
                    .unknown("tool", project.tools().map(|tool| tool.name.as_str())),
            );
        }
        Some(fixture)
    };
    entries.iter().filter_map(read).collect()
}

/// An id that was left unquoted would otherwise be a number, and match no call.
fn keep_as_typed(arguments: &mut Map<String, Value>, entry: &Node, tool: Option<&Tool>) {
    let Some((tool, given)) = tool.zip(entry.get("arguments")) else { return };
    for (name, value) in given.entries() {
        let schema = &tool.parameters.json()["properties"][name.name()];
        arguments.insert(name.name().to_owned(), as_typed(value, schema));
    }
}

/// The value, which is text as it was typed if the schema takes nothing else.
fn as_typed(value: &Node, schema: &Value) -> Value {
    let text = value.as_text().filter(|_| schema["type"] == "string");
    let mut value = text.map_or_else(|| value.to_json(), Value::from);
    remitrun_project::restore_numbers(&mut value, schema);
    value
}

fn read_exchange(reader: &mut Reader, contract: &Contract, node: &Node) -> Option<Exchange> {
    let request: Option<Request> =
        reader.parse(&only(node, &[&REQUEST[..], &["assistant"]].concat()));
    let confirm = node.get("confirm").and_then(|confirm| read_consent(reader, confirm));
    let approve = node.get("approve").and_then(|approve| read_approval(reader, approve));
    let expect =
        reader.required(node, "expect").and_then(|expect| read_expect(reader, contract, expect));
    let mut request = request?;
    for (name, field) in &contract.input {
        if let Some(value) = request.input.get_mut(name) {
            remitrun_project::restore_numbers(value, field.schema.json());
        }
    }
    for (grant, entry) in
        request.grants.iter_mut().zip(node.get("grants").map_or(&[][..], Node::items))
    {
        keep_as_typed(&mut grant.arguments, entry, contract.tools.get(&grant.tool));
    }
    Some(Exchange { request, confirm, approve, expect: expect? })
}

fn read_consent(reader: &mut Reader, node: &Node) -> Option<Consent> {
    let mut consent = Consent::yes();
    match node.kind() {
        Kind::Null => return None,
        Kind::Bool(confirm) => consent.confirm = confirm,
        Kind::Map(_) => {
            reader.keys(node, &["resolutions"]);
            let resolutions = reader.required(node, "resolutions")?;
            consent.resolutions = reader.parse(resolutions)?;
        }
        _ => reader.report(node.problem("`confirm` must be `true`, `false` or `{ resolutions }`")),
    }
    Some(consent)
}

fn read_approval(reader: &mut Reader, node: &Node) -> Option<Consent> {
    (!node.is_null() && reader.keys(node, &["actor", "confirm", "resolutions"])).then_some(())?;
    let mut consent = Consent::yes();
    consent.actor = reader.required(node, "actor").and_then(|actor| reader.parse(actor));
    consent.confirm = node.get("confirm").and_then(|yes| reader.boolean(yes)).unwrap_or(true);
    let resolutions = node.get("resolutions").filter(|list| !list.is_null());
    consent.resolutions = resolutions.and_then(|list| reader.parse(list)).unwrap_or_default();
    Some(consent)
}

fn read_expect(reader: &mut Reader, contract: &Contract, node: &Node) -> Option<Expect> {
    if let Some(text) = node.key("text") {
        reader.report(text.problem("a scenario cannot expect `text`").help(NO_WORDING));
    }
    reader.keys(&node.without(&["text"]), &EXPECT).then_some(())?;
    let outcome = reader.required(node, "outcome").and_then(|outcome| reader.parse(outcome));
    let [reason, label] =
        ["reason", "label"].map(|key| node.get(key).and_then(|word| reader.parse(word)));
    let [tools, sources, cited, rejected, findings] =
        ["tools", "sources", "cited", "rejected", "findings"]
            .map(|key| node.get(key).map(|list| reader.texts(list)));
    let actions = node.get("actions").and_then(|list| reader.parse(list));
    let fields =
        node.get("fields").map(|map| read_fields(reader, contract, map)).unwrap_or_default();
    let spent = node.get("spent").map(|map| read_spent(reader, map)).unwrap_or_default();
    Some(Expect {
        outcome: outcome?,
        reason,
        label,
        fields,
        tools,
        sources,
        cited,
        rejected,
        actions,
        findings,
        spent,
        requests: node.get("requests").map(|list| super::requests::read(reader, list)),
    })
}

fn read_fields(reader: &mut Reader, contract: &Contract, node: &Node) -> Map<String, Value> {
    let known = || contract.answer.iter().flat_map(|fields| fields.keys()).map(String::as_str);
    let mut fields = Map::new();
    for (key, value) in reader.map(node) {
        let name = key.as_text().unwrap_or_default();
        if is_prose(contract, name) {
            reader.report(
                key.problem(format!("a scenario cannot expect the `prose` field `{name}`"))
                    .help(NO_WORDING),
            );
        } else if known().all(|known| known != name) {
            reader.report(key.unknown("answer field", known()));
        }
        let field = contract.answer.as_ref().and_then(|fields| fields.get(name));
        let schema = field.map_or(&Value::Null, |field| field.schema.json());
        fields.insert(name.to_owned(), as_typed(value, schema));
    }
    fields
}

fn read_spent(reader: &mut Reader, node: &Node) -> Map<String, Value> {
    reader.keys(node, &SPENT);
    let read = |key: &str| {
        let given = node.get(key)?;
        let value = match key {
            "cost_usd" if given.is_null() => Value::Null,
            "cost_usd" => reader.from_text::<Usd>(given)?.to_string().into(),
            _ => reader.count(given)?.into(),
        };
        Some((key.to_owned(), value))
    };
    SPENT.into_iter().filter_map(read).collect()
}
