//! `stubs/*.yaml`: scripted models.

use std::path::Path;
use std::sync::Arc;

use remitrun_models::{Move, Script, Stub};
use remitrun_referee::Contract;

use super::numbers::{self, restore_numbers};
use super::values::name;
use crate::files::{self, LoadError, Node, Problem, Reader, quoted};

pub(super) struct Loaded {
    pub(super) stub: Arc<Stub>,
    /// Over the scripts as the file has them, less comments and layout.
    pub(super) digest: String,
    pub(super) version: Node,
}

pub(super) fn read_all(root: &Path, assistants: &[&Contract]) -> Result<Vec<Loaded>, LoadError> {
    let mut reader = Reader::default();
    let mut stubs: Vec<Loaded> = Vec::new();
    for (path, file) in files::list(root, "stubs")? {
        let node = reader.file(&path, &file, &["name", "version", "scripts"]);
        let Some(loaded) = node.and_then(|node| read(&mut reader, &node, assistants)) else {
            continue;
        };
        if let Some(first) = stubs.iter().find(|other| other.stub.id() == loaded.stub.id()) {
            let problem = loaded.version.problem(format!(
                "the stub `{}` is also in `{}`",
                loaded.stub.id(),
                first.version.file()
            ));
            reader.report(problem.help("give one of them another name or version"));
        }
        stubs.push(loaded);
    }
    reader.finish(stubs)
}

fn read(reader: &mut Reader, node: &Node, assistants: &[&Contract]) -> Option<Loaded> {
    let name = reader.required(node, "name").and_then(|node| name(reader, node));
    let version =
        reader.required(node, "version").and_then(|node| Some((node, reader.count(node)?)));
    let written = reader.required(node, "scripts")?;
    let scripts: Vec<_> =
        reader.list(written).iter().map(|node| script(reader, node, assistants)).collect();
    let (version, number) = version?;
    let stub = Stub::new(name?, number, scripts.into_iter().collect::<Option<_>>()?);
    if let Some(repeat) = stub.duplicate().and_then(|index| written.items().get(index)) {
        let problem = repeat
            .pointer("/message")
            .problem("an earlier script has the same assistant and message");
        reader.report(problem.help("tell them apart with `after`, or remove one"));
    }
    Some(Loaded {
        stub: Arc::new(stub),
        digest: numbers::digest(&written.to_json()),
        version: version.clone(),
    })
}

fn script(reader: &mut Reader, node: &Node, assistants: &[&Contract]) -> Option<Script> {
    let mut script: Script = reader.parse(node)?;
    let contract = assistants.iter().find(|contract| contract.name == script.assistant);
    // A project with no contract only stands in for a model, under whatever names its application uses.
    let drafts_a_rule = script.assistant == crate::rulesets::DRAFTER;
    if let Some(contract) = contract {
        script.turns.iter_mut().for_each(|turn| type_numbers(&mut turn.action, contract));
    } else if !drafts_a_rule && !assistants.is_empty() {
        let names = assistants.iter().map(|contract| contract.name.as_str());
        reader.report(node.pointer("/assistant").unknown("assistant", names));
    }
    Some(script)
}

fn type_numbers(action: &mut Move, contract: &Contract) {
    match action {
        Move::Calls(calls) => {
            for call in calls {
                if let Some(tool) = contract.tools.get(&call.tool) {
                    restore_numbers(&mut call.arguments, tool.parameters.json());
                }
            }
        }
        Move::Answer(answer) => {
            for (name, field) in contract.answer.iter().flatten() {
                if let Some(value) = answer.get_mut("fields").and_then(|it| it.get_mut(name)) {
                    restore_numbers(value, field.schema.json());
                }
            }
        }
        _ => {}
    }
}

/// The stubs that a default may be. Saving an attempt in the lab, or a hole, must not take the
/// project's only stub away from it, so those count only where there is no other.
fn own(stubs: &[Loaded]) -> Vec<&Loaded> {
    let is_saved = |loaded: &&Loaded| {
        ["stubs/lab/", "stubs/probe/"].iter().any(|saved| loaded.version.file().starts_with(saved))
    };
    let (saved, own): (Vec<_>, Vec<_>) = stubs.iter().partition(is_saved);
    if own.is_empty() { saved } else { own }
}

pub(super) fn only_name(stubs: &[Loaded]) -> Option<&str> {
    let mut names = own(stubs).into_iter().map(|loaded| loaded.stub.name.as_str());
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}

pub(super) fn choose(stubs: &[Loaded], name: Option<&str>) -> Result<Arc<Stub>, Problem> {
    let fits = |stub: &&Arc<Stub>| name.is_none_or(|name| stub.name == name || stub.id() == name);
    let candidates = if name.is_some() { stubs.iter().collect() } else { own(stubs) };
    let fitting: Vec<_> = candidates.into_iter().map(|loaded| &loaded.stub).filter(fits).collect();
    match (fitting.as_slice(), name) {
        ([only], _) => Ok(Arc::clone(only)),
        ([], Some(name)) => {
            let ids: Vec<_> = stubs.iter().map(|loaded| loaded.stub.id()).collect();
            let problem = Problem::new("stubs", format!("unknown stub {}", quoted(name)))
                .help("the project has none");
            Err(problem.suggest(name, ids.iter().map(String::as_str)))
        }
        ([], None) => Err(Problem::new("stubs", "the project has no stub")
            .help("write one in `stubs/NAME.yaml`, or use a real model with `--live`")),
        (several, _) => {
            let ids: Vec<_> = several.iter().map(|stub| stub.id()).collect();
            Err(Problem::new("stubs", "more than one stub could be meant")
                .help(format!("name one of `{}`", ids.join("`, `"))))
        }
    }
}
