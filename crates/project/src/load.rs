//! Finds a project's files and reads them in order: what tools use, then tools, then contracts.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use remitrun_base::text::Encoding;
use remitrun_models::{PriceTable, Provider};
use remitrun_referee::{Catalog, Document};
use remitrun_rules::Ruleset;
use remitrun_tools::McpServer;
use remitrun_tools::documents::{Collection, Progress};

use super::settings::Settings;
use super::values::{name, with_nearest_file};
use super::{DatabaseSpec, Parts, assistant, back_end, prices, providers, tool, variables};
use crate::files::{self, LoadError, Node, Problem, Reader, quoted};
use crate::rulesets::{self, FileProblem, Gated, Loaded};

const FILE_NAMES: [&str; 3] = ["remit.yaml", "remit.yml", "remit.json"];
const KEYS: [&str; 13] = [
    "store",
    "retention",
    "timezone",
    "spend",
    "webhook",
    "auth",
    "providers",
    "price_table",
    "databases",
    "collections",
    "mcp_servers",
    "tools",
    "languages",
];

/// Declared things of one kind. One that did not load keeps its name, so that its users raise no further problem.
pub(super) struct Named<T>(pub(super) IndexMap<String, Option<T>>);

impl<T> Named<T> {
    /// Reads each entry of a section, given its key and its value.
    pub(super) fn read(
        reader: &mut Reader,
        section: Option<&Node>,
        mut read: impl FnMut(&mut Reader, &Node, &Node) -> Option<T>,
    ) -> Self {
        let entries = section.map_or(&[][..], |section| reader.map(section));
        Self(
            entries
                .iter()
                .map(|(key, value)| (key.name().to_owned(), read(reader, key, value)))
                .collect(),
        )
    }

    /// The thing that `name` names, which is a `what`.
    pub(super) fn resolve(&self, reader: &mut Reader, name: &Node, what: &str) -> Option<&T> {
        let found = self.0.get(&reader.text(name)?);
        let unknown = || name.problem(format!("unknown {what} {}", quoted(name.written())));
        let unknown = || unknown().help("the project has none").suggest(name.name(), self.names());
        reader.keep(found.ok_or_else(unknown))?.as_ref()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name)?.as_ref()
    }

    pub(super) fn loaded(self) -> IndexMap<String, T> {
        self.0.into_iter().filter_map(|(name, thing)| Some((name, thing?))).collect()
    }
}

/// What tools and contracts may refer to.
pub(super) struct Resources {
    pub(super) root: PathBuf,
    pub(super) settings: Settings,
    pub(super) providers: Named<Provider>,
    /// Nothing if the file did not load, so that it is not known which models have a price.
    pub(super) price_table: Option<PriceTable>,
    pub(super) languages: super::languages::Languages,
    pub(super) databases: Named<DatabaseSpec>,
    pub(super) collections: Named<(Arc<Collection>, Arc<Catalog>)>,
    pub(super) mcp_servers: Named<McpServer>,
    /// Nothing if the rules did not load, so that their ids are not known.
    rulesets: Option<Named<Arc<Ruleset>>>,
}

impl Resources {
    pub(super) fn ruleset(&self, reader: &mut Reader, id: &Node) -> Option<&Arc<Ruleset>> {
        self.rulesets.as_ref()?.resolve(reader, id, "ruleset")
    }
}

pub(super) fn locate(start: &Path) -> Result<PathBuf, Problem> {
    let folder = absolute(start)?;
    let found =
        folder.ancestors().find(|folder| FILE_NAMES.iter().any(|name| folder.join(name).exists()));
    found
        .map(Path::to_owned)
        .ok_or_else(|| no_project(&folder, "there is no `remit.yaml` in this folder or above it"))
}

fn absolute(path: &Path) -> Result<PathBuf, Problem> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    path.canonicalize().map_err(|error| {
        no_project(path, &format!("cannot open the project: {}", files::cause(&error)))
    })
}

fn no_project(folder: &Path, message: &str) -> Problem {
    Problem::new(folder.display().to_string(), message)
        .help("name a project with `--project DIR`, or write one with `remit init DIR`")
}

/// The project's folder, and the name of its main file there.
fn main_file(given: &Path) -> Result<(PathBuf, String), Problem> {
    // The file may be a link, as in a mounted ConfigMap, and its neighbours are then the link's.
    if let (true, Some(folder), Some(name)) = (given.is_file(), given.parent(), given.file_name()) {
        return Ok((absolute(folder)?, name.to_string_lossy().into_owned()));
    }
    let root = absolute(given)?;
    let mut present = FILE_NAMES.iter().filter(|name| root.join(name).exists());
    match (present.next(), present.next()) {
        (Some(name), None) => Ok((root, (*name).to_owned())),
        (Some(first), Some(second)) => {
            Err(Problem::new(*second, format!("the project also has `{first}`")).help("keep one"))
        }
        (None, _) => Err(no_project(given, "there is no `remit.yaml` in this folder")),
    }
}

pub(super) fn load(
    given: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
    progress: &dyn Fn(&str, Progress),
) -> Result<Parts, LoadError> {
    let (root, file) = main_file(given)?;
    let mut reader = Reader::default();
    let Some(written) = reader.file(&root.join(&file), &file, &KEYS) else {
        return Err(reader.into_error());
    };
    let node = variables::fill(&mut reader, &written, variable);

    let price_table = prices::table(&mut reader, node.get("price_table"), &root);
    let mut providers = providers::read(&mut reader, node.get("providers"), &root);
    for provider in providers.0.values_mut().flatten() {
        provider.price_table = price_table.clone().unwrap_or_default();
    }
    let rule_files = read_rulesets(&mut reader, &root);
    let by_id = |it: &Loaded| (it.ruleset.id().to_owned(), Some(Arc::clone(&it.ruleset)));
    let resources = Resources {
        settings: Settings::read(&mut reader, &node, &root, variable("REMIT_STORE")),
        databases: Named::read(&mut reader, node.get("databases"), |reader, key, node| {
            DatabaseSpec::read(reader, key, node, &root)
        }),
        collections: Named::read(&mut reader, node.get("collections"), |reader, key, node| {
            collection(reader, key, node, &root, progress)
        }),
        mcp_servers: Named::read(&mut reader, node.get("mcp_servers"), |reader, _, node| {
            back_end::mcp_server(reader, node, &root, &providers)
        }),
        rulesets: rule_files.as_ref().map(|files| Named(files.iter().map(by_id).collect())),
        languages: super::languages::read(&mut reader, node.get("languages")),
        providers,
        price_table,
        root,
    };
    let tools = tool::read_all(&mut reader, node.get("tools"), &resources);
    let assistants = assistant::read_all(&mut reader, &resources, &tools);
    let rule_files = rule_files.unwrap_or_default();
    // A tool or a contract that did not load may be the one that uses a name.
    if reader.problem_count() == 0 {
        let doubts = rulesets::doubts(&rule_files, &gates(&tools, &assistants));
        let place = |problem| rule_problem(&resources.root, problem);
        doubts.errors.into_iter().for_each(|error| reader.report(place(error)));
        doubts.warnings.into_iter().for_each(|warning| reader.warn(place(warning)));
    }

    let opened = resources.collections.loaded().into_iter();
    let (collections, catalogs) = opened
        .map(|(name, (collection, catalog))| ((name.clone(), collection), (name, catalog)))
        .unzip();
    let parts = Parts {
        root: resources.root,
        file,
        settings: resources.settings,
        providers: resources.providers.loaded(),
        price_table: resources.price_table.unwrap_or_default(),
        databases: resources.databases.loaded(),
        collections,
        catalogs,
        rulesets: resources.rulesets.map(Named::loaded).unwrap_or_default(),
        rule_files,
        tools: tools.loaded(),
        assistants,
        stubs: OnceLock::new(),
        warnings: reader.take_warnings(),
    };
    reader.finish(parts)
}

fn encoding(reader: &mut Reader, node: &Node) -> Option<&'static Encoding> {
    let named = Encoding::for_label_no_replacement(reader.text(node)?.as_bytes());
    let wanted = "the name of an encoding, such as `windows-1252` or `shift_jis`";
    reader.keep(named.ok_or_else(|| node.expected(wanted)))
}

fn collection(
    reader: &mut Reader,
    key: &Node,
    node: &Node,
    root: &Path,
    progress: &dyn Fn(&str, Progress),
) -> Option<(Arc<Collection>, Arc<Catalog>)> {
    reader.keys(node, &["path", "encoding"]).then_some(())?;
    let (name, path) = (name(reader, key)?, reader.required(node, "path")?);
    let folder = reader.text(path)?;
    if !root.join(&folder).is_dir() {
        let problem = path.problem(format!("there is no folder {}", quoted(path.written())));
        reader.report(with_nearest_file(problem, root, &folder));
        return None;
    }
    let index = root.join(format!(".remit/documents/{name}.db"));
    let legacy = node.get("encoding").and_then(|label| encoding(reader, label));
    let opened =
        Collection::open(&root.join(&folder), Some(&index), legacy, &|step| progress(&name, step));
    let collection = reader.keep(opened.map_err(|error| path.problem(error.to_string())))?;
    let left_out = collection.problems().iter().map(|it| (it, "the document is left out"));
    let doubted = collection.notes().iter().map(|it| (&it.problem, "the document is served"));
    for (found, fate) in left_out.chain(doubted) {
        let file = format!("{}/{}", folder.trim_end_matches('/'), found.file);
        let mut warning = Problem::new(file, &found.message);
        warning.line = found.line;
        reader.warn(warning.help(fate));
    }
    let documents = collection
        .documents()
        .iter()
        .map(|it| serde_json::to_value(it).and_then(serde_json::from_value));
    let documents = documents
        .collect::<Result<Vec<Document>, _>>()
        .map_err(|error| path.problem(error.to_string()));
    let catalog = Catalog::new(reader.keep(documents)?);
    Some((Arc::new(collection), Arc::new(catalog)))
}

fn read_rulesets(reader: &mut Reader, root: &Path) -> Option<Vec<Loaded>> {
    match rulesets::load_folder(&root.join("rules")) {
        Ok(rulesets) => Some(rulesets.into_values().collect()),
        Err(problems) => {
            problems.into_iter().for_each(|problem| reader.report(rule_problem(root, problem)));
            None
        }
    }
}

fn gates<'a>(
    tools: &'a Named<tool::Declared>,
    assistants: &'a IndexMap<String, assistant::Assistant>,
) -> Vec<Gated<'a>> {
    let gated = tools.0.iter().filter_map(|(name, declared)| {
        let users = assistants.values().filter(|it| it.contract.tools.contains_key(name));
        let inputs = users.map(|it| it.contract.input.keys().map(String::as_str).collect());
        let input = inputs.reduce(|all: Vec<_>, more| [all, more].concat());
        Some(Gated { gate: declared.as_ref()?.tool.gate.as_ref()?, input })
    });
    gated.collect()
}

/// A fault in a ruleset's file, with its line shown and its file named from `root`.
fn rule_problem(root: &Path, fault: FileProblem) -> Problem {
    let file = fault.path.strip_prefix(root).unwrap_or(&fault.path).display().to_string();
    let rule = fault.rule.map(|rule| format!("rule `{rule}`: ")).unwrap_or_default();
    let mut problem = Problem::new(&file, format!("{rule}{} ({})", fault.message, fault.code));
    problem.help = fault.help;
    match files::read_text(&fault.path, &file) {
        Ok(text) if fault.line > 0 => problem.at_line(&text, fault.line, fault.column),
        _ => problem,
    }
}
