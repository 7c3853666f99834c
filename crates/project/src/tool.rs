//! `tools`: what each one takes, does and needs first.

use std::collections::HashMap;

use indexmap::IndexMap;
use remitrun_models::wire_name;
use remitrun_referee::{Effect, FINISHING_TOOLS, Gate, Path, Schema, SourceSpec, Tool, Yields};
use serde_json::{Map, Value, json};

use super::arguments::{computed, for_the_model};
use super::back_end::{self, BackEndReader};
use super::databases::placed;
use super::definition::Definitions;
use super::load::{Named, Resources};
use super::paths::{Arguments, DeadEnd, Scope, below};
use super::values::{only_for_writes, words};
use super::{BackEnd, DatabaseSpec, fields, origin};
use crate::files::{Node, Problem, Reader, quoted};

pub(super) const RULE_TOOLS: [&str; 3] = ["list_rules", "evaluate_rules", "explain_rule"];
const KEYS: [&str; 19] = [
    "description",
    "effect",
    "arguments",
    "definition",
    "bind",
    "enabled",
    "source",
    "grounded",
    "origin",
    "requires",
    "changes",
    "repeatable",
    "rules",
    "label",
    "title",
    "says",
    "summary",
    "ends",
    "safe",
];
const CALL_ROOTS: [&str; 3] = ["args", "actor", "input"];
const SOURCE_ROOTS: [&str; 2] = ["record", "args"];

/// A tool of `remit.yaml`.
pub(super) struct Declared {
    pub(super) tool: Tool,
    /// What a contract's own paths into its arguments may lead to.
    pub(super) arguments: Arguments,
    pub(super) back_end: BackEnd,
    pub(super) states_arguments: bool,
    pub(super) node: Node,
    /// Its paths into `input` and `record`, each with where it is written.
    pub(super) paths: Vec<(Node, Path)>,
}

impl Declared {
    /// Has a test copy of the database prepare the statement, and holds `source` to its columns.
    pub(super) fn check_statement(&self, reader: &mut Reader, database: &DatabaseSpec) {
        let BackEnd::Sql { sql, .. } = &self.back_end else { return };
        let copy = if database.has_url() { database.test_copy() } else { Some(database.open()) };
        let is_write = self.tool.effect == Effect::Write;
        let columns = match copy.map(|copy| {
            copy.and_then(|copy| sql.check(&copy, is_write).map(|()| sql.columns(&copy)))
        }) {
            Some(Ok(Some(columns))) => columns,
            Some(Err(error)) => {
                return reader.report(placed(self.node.pointer("/sql/statement"), &error));
            }
            _ => return,
        };
        // A write with no `returning` gives no record, and may share its `source` with a read.
        for (node, path) in self.paths.iter().filter(|_| !columns.is_empty()) {
            let Some([column, ..]) = below(path, "record") else { continue };
            // A repeated column is `name:2`.
            let is_it = |name: &String| {
                name == column || column.rsplit_once(':').is_some_and(|(first, _)| first == name)
            };
            if column != "*" && !columns.iter().any(is_it) {
                let end = DeadEnd::new(column, columns.iter().map(String::as_str));
                reader.report(end.problem(
                    node,
                    path,
                    &format!("column of the tool `{}`", self.tool.name),
                ));
            }
        }
    }
}

/// Every key that a tool may have.
pub fn tool_keys() -> Vec<&'static str> {
    KEYS.into_iter().chain(back_end::KEYS).collect()
}

pub(super) fn read_all(
    reader: &mut Reader,
    section: Option<&Node>,
    resources: &Resources,
) -> Named<Declared> {
    let mut definitions = Definitions::default();
    let own = FINISHING_TOOLS.iter().chain(&RULE_TOOLS);
    let mut taken = own.map(|name| ((*name).to_owned(), (*name).to_owned())).collect();
    let known = tool_keys();
    let tools = Named::read(reader, section, |reader, key, node| {
        reader.keep(claim_name(key, &mut taken));
        let misplaced = ["authorize", "roles", "untraced"];
        for key in misplaced.iter().filter_map(|key| node.key(key)) {
            let help = format!(
                "put it in the contract's `tools`, as in `{{ tool: NAME, {}: … }}`",
                key.name()
            );
            reader.report(
                key.problem(format!("`{}` belongs to an assistant's use of a tool", key.name()))
                    .help(help),
            );
        }
        reader
            .keys(&if node.is_map() { node.without(&misplaced) } else { node.clone() }, &known)
            .then_some(())?;
        ToolReader { reader, resources, key, node, scope: Scope::default() }.read(&mut definitions)
    });
    super::hide::warn_of_gaps(reader, tools.0.values().flatten());
    tools
}

/// Model APIs take only some names, and know a dot as `_`. `taken` holds each name by its wire name.
fn claim_name(key: &Node, taken: &mut HashMap<String, String>) -> Result<(), Problem> {
    let name = key.name();
    if !is_tool_name(name) {
        let help =
            "it has up to 64 ASCII letters, digits, `_`, `-` and `.`, and starts with a letter";
        return Err(key.expected("a tool's name").help(help));
    }
    match taken.insert(wire_name(name).into_owned(), name.to_owned()) {
        None => Ok(()),
        Some(other) if FINISHING_TOOLS.iter().chain(&RULE_TOOLS).any(|own| *own == other) => {
            Err(key
                .problem(format!("the tool `{name}` has the name of Remit's own `{other}`"))
                .help("rename it"))
        }
        Some(other) => {
            let problem = key.problem(format!(
                "the tools `{other}` and `{name}` are both `{}` to a model",
                wire_name(name)
            ));
            Err(problem.help("rename one; on the wire, a dot is `_`"))
        }
    }
}

struct ToolReader<'a> {
    reader: &'a mut Reader,
    resources: &'a Resources,
    key: &'a Node,
    node: &'a Node,
    scope: Scope,
}

impl ToolReader<'_> {
    fn read(mut self, definitions: &mut Definitions) -> Option<Declared> {
        let node = self.node;
        let effect = self.effect();
        let bind = self.bind();
        let gate = node.get("rules").map(|rules| self.gate(rules));
        let (schema, defined) = self.arguments(definitions);
        let schema = schema.map(|schema| for_the_model(schema, bind.keys()));
        let states_arguments =
            node.get("mcp").is_none() || node.get("arguments").or(node.get("definition")).is_some();
        self.scope.arguments = Arguments {
            // With the rules at fault, nobody can say which arguments they add.
            schema: schema.clone().filter(|_| states_arguments && !matches!(gate, Some(None))),
            added: bind.keys().cloned().chain(gate.iter().flatten().flat_map(computed)).collect(),
        };
        let back_end = BackEndReader {
            reader: self.reader,
            resources: self.resources,
            scope: &mut self.scope,
            effect,
        }
        .read(node);

        let place = node.get("arguments").or(node.get("definition")).unwrap_or(node);
        let parameters = schema.and_then(|schema| fields::compile(self.reader, place, schema));
        let parameters = parameters.or_else(|| Schema::new(json!({})).ok())?;
        let mut tool = Tool::new(self.key.name(), effect.unwrap_or(Effect::Write), parameters);
        tool.lacks_schema = !states_arguments;
        (tool.bind, tool.gate) = (bind, gate.flatten());
        tool.description = self.description(defined);
        self.conditions(&mut tool);
        tool.source = node.get("source").and_then(|source| self.source(source)).unwrap_or_default();

        let back_end = back_end?;
        tool.yields = match &back_end {
            BackEnd::Query { .. } => Yields::Query,
            BackEnd::Documents { collection, .. } => Yields::Passages(collection.clone()),
            _ => Yields::Records,
        };
        if let Some(key) = node.pointer("/source").key("trusted").filter(|_| tool.is_model_shaped())
        {
            let problem =
                key.problem("the model shapes this tool's result, so no path of it can be trusted");
            self.reader.report(problem.help("read the value with an `sql` or `http` tool"));
        }
        self.warn_of_idle_bindings(&tool, &back_end);
        if let Some(paths) = node.get("source").and_then(|source| source.get("hide")) {
            tool.source.hide = super::hide::read(self.reader, paths, &mut self.scope, &tool);
        }
        let declared = Declared {
            tool,
            back_end,
            states_arguments,
            node: node.clone(),
            arguments: self.scope.arguments,
            paths: self.scope.deferred,
        };
        let database =
            declared.back_end.database().and_then(|name| self.resources.databases.get(name));
        if let Some(database) = database.filter(|database| !database.has_url()) {
            declared.check_statement(self.reader, database);
        }
        effect.map(|_| declared)
    }

    /// The key of a back end that brings its own arguments and only reads.
    fn fixed_back_end(&self) -> Option<&'static str> {
        ["query", "documents"].into_iter().find(|key| self.node.get(key).is_some())
    }

    fn effect(&mut self) -> Option<Effect> {
        let effects = [("read", Effect::Read), ("write", Effect::Write), ("none", Effect::None)];
        let fixed = self.fixed_back_end();
        if fixed.is_some() && self.node.get("effect").is_none() {
            return Some(Effect::Read);
        }
        let node = self.reader.required(self.node, "effect")?;
        let effect = self.reader.choice(node, "effect", &effects)?;
        match fixed {
            Some(kind) if effect != Effect::Read => self.reader.keep(Err(node
                .problem(format!("a `{kind}` tool only reads"))
                .help("set `effect: read`"))),
            _ => Some(effect),
        }
    }

    fn bind(&mut self) -> IndexMap<String, Path> {
        let entries = self.node.get("bind").map_or(&[][..], |bind| self.reader.map(bind));
        let paths = entries.iter().map(|(name, path)| {
            let path = self.scope.path(self.reader, path, &["actor", "input"]);
            (name.name().to_owned(), path.unwrap_or_else(|| Path::member("")))
        });
        paths.collect()
    }

    /// The schema of the arguments, and the description that came with it.
    fn arguments(&mut self, definitions: &mut Definitions) -> (Option<Value>, Option<String>) {
        let node = self.node;
        if let Some(kind) = self.fixed_back_end() {
            let idle = ["arguments", "definition", "bind"]
                .into_iter()
                .chain((kind == "documents").then_some("source"));
            for key in idle.filter_map(|key| node.key(key)) {
                let help = match key.name() {
                    "bind" => {
                        "it would not narrow what the model can read; \
                         use an `sql` tool, or `roles` in the contract"
                    }
                    "source" => "a passage's source is its document",
                    _ => "it brings its own arguments",
                };
                let message = format!("`{}` has no effect on a `{kind}` tool", key.name());
                self.reader.report(key.problem(message).help(help));
            }
            let (name, description) = match node.pointer("/documents/action").as_text() {
                _ if kind == "query" => ("sql", "One read-only SQL statement."),
                Some("read") => ("id", "The id of the document."),
                _ => ("query", "The words to search for."),
            };
            let properties = Map::from_iter([(
                name.into(),
                json!({ "type": "string", "description": description }),
            )]);
            return (Some(fields::closed_object(properties, &[name])), None);
        }
        match (node.get("arguments"), node.get("definition")) {
            (None, None) => (Some(fields::closed_object(Map::new(), &[])), None),
            (Some(arguments), None) => (fields::arguments(self.reader, arguments), None),
            (None, Some(path)) => {
                match definitions.find(self.reader, path, self.key.name(), &self.resources.root) {
                    Some(definition) => (Some(definition.parameters), definition.description),
                    None => (None, None),
                }
            }
            (Some(_), Some(path)) => {
                self.reader.report(path.problem("a tool has either `arguments` or a `definition`"));
                (None, None)
            }
        }
    }

    fn description(&mut self, defined: Option<String>) -> String {
        let description =
            self.node.get("description").and_then(|text| self.reader.text(text)).or(defined);
        if description.is_none() && self.node.get("mcp").is_none() {
            let warning = self
                .key
                .problem(format!("the tool {} has no `description`", quoted(self.key.name())));
            self.reader.warn(warning.help("a model chooses its tools by what they say they do"));
        }
        description.unwrap_or_default().trim().to_owned()
    }

    fn gate(&mut self, node: &Node) -> Option<Gate> {
        self.reader.keys(node, &["ruleset", "entity", "operation"]).then_some(())?;
        let [id, entity, operation] =
            ["ruleset", "entity", "operation"].map(|key| self.reader.required(node, key));
        let ruleset = self.resources.ruleset(self.reader, id?)?;
        let gate =
            Gate::new(ruleset.clone(), self.reader.text(entity?)?, self.reader.text(operation?)?);
        // The rules allow whatever they do not know.
        let place =
            if ruleset.entities().contains(&gate.entity.as_str()) { operation? } else { entity? };
        let known = ruleset
            .knows(&gate.entity, &gate.operation)
            .map_err(|error| place.problem(error.to_string()));
        self.reader.keep(known).map(|()| gate)
    }

    /// Reads what must hold before a call, and what follows from one.
    fn conditions(&mut self, tool: &mut Tool) {
        let node = self.node;
        for key in ["changes", "repeatable", "label", "says"]
            .iter()
            .filter_map(|key| node.key(key))
            .filter(|_| tool.effect != Effect::Write)
        {
            self.reader.report(only_for_writes(key));
        }
        tool.enabled =
            node.get("enabled").and_then(|enabled| self.reader.boolean(enabled)).unwrap_or(true);
        tool.label = node.get("label").and_then(|label| words(self.reader, label));
        tool.title = node.get("title").and_then(|title| words(self.reader, title));
        tool.says = node
            .get("says")
            .map(|says| super::values::some_words(self.reader, says, "a word"))
            .unwrap_or_default();
        tool.hands_off = node
            .get("ends")
            .and_then(|ends| self.reader.choice(ends, "ending", &[("handed-off", ())]))
            .is_some();
        let [grounded, requires] = ["grounded", "requires"]
            .map(|key| node.get(key).map_or(&[][..], |list| self.reader.one_or_more(list)));
        tool.grounded =
            grounded.iter().filter_map(|path| self.scope.argument(self.reader, path)).collect();
        if let Some(marks) = node.get("origin") {
            tool.origin = origin::marks(self.reader, marks, &self.scope);
        }
        tool.requires = requires
            .iter()
            .filter_map(|source| self.scope.template(self.reader, source, &CALL_ROOTS))
            .collect();
        tool.changes = node
            .get("changes")
            .and_then(|source| self.scope.template(self.reader, source, &CALL_ROOTS));
        tool.repeatable =
            node.get("repeatable").and_then(|it| self.reader.boolean(it)) == Some(true);
        if let Some(key) =
            node.key("repeatable").filter(|_| tool.repeatable && node.get("changes").is_none())
        {
            let warning = key.problem("`repeatable` has no effect without `changes`");
            self.reader.warn(warning.help("name the source whose state the tool sets"));
        }
        let roots = ["args", "actor", "input", "original"];
        let roots = if node.get("changes").is_some() { &roots[..] } else { &CALL_ROOTS };
        tool.summary = node
            .get("summary")
            .and_then(|summary| self.scope.template(self.reader, summary, roots));
    }

    fn source(&mut self, node: &Node) -> Option<SourceSpec> {
        self.reader
            .keys(node, &["id", "about", "current", "updated", "owner", "trusted", "hide"])
            .then_some(())?;
        let mut source = SourceSpec::default();
        source.id =
            node.get("id").and_then(|id| self.scope.template(self.reader, id, &SOURCE_ROOTS));
        let about = node.get("about").map_or(&[][..], |about| self.reader.map(about));
        let mut path = |node| self.scope.path(self.reader, node, &SOURCE_ROOTS);
        source.about = about
            .iter()
            .filter_map(|(key, node)| Some((key.name().to_owned(), path(node)?)))
            .collect();
        [source.current, source.updated, source.owner] =
            ["current", "updated", "owner"].map(|key| node.get(key).and_then(&mut path));
        if let Some(paths) = node.get("trusted") {
            source.trusted = origin::trusted(self.reader, paths, &mut self.scope);
        }
        Some(source)
    }

    /// A statement that leaves out `:customer` serves every customer.
    fn warn_of_idle_bindings(&mut self, tool: &Tool, back_end: &BackEnd) {
        let (BackEnd::Sql { sql, .. }, Some(bind), None) =
            (back_end, self.node.get("bind"), &tool.gate)
        else {
            return;
        };
        for (key, _) in bind
            .entries()
            .iter()
            .filter(|(key, _)| !sql.parameters().iter().any(|name| name == key.name()))
        {
            let warning = key
                .problem(format!("the statement does not use the bound value `:{}`", key.name()));
            self.reader.warn(warning.help("it narrows nothing until the statement uses it"));
        }
    }
}

/// Whether the text has the form of a tool's name.
pub fn is_tool_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}
