//! A first project for a service, from its OpenAPI 3 file: a tool for each operation.
//!
//! The file may be a stranger's. So nothing that it names is fetched, and none of its text can
//! become a variable or a hole in the project.

mod arguments;
mod document;
mod names;
mod operation;
mod schema;
mod security;

use std::collections::BTreeSet;

use remitrun_base::values::MAX_VALUES;
use remitrun_project::files::to_yaml;
use serde_json::{Map, Value, json};

use document::Document;
use names::Names;
use operation::{Drafted, Operation};

/// The most tools in a draft.
const MAX_TOOLS: usize = 2000;
/// What the definitions may come to, so that a project can still read them.
const MAX_BYTES: usize = 12 << 20;

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "patch", "head", "options", "trace", "query"];

/// Why something in the file cannot be expressed.
type Reason = String;

/// The tools that an OpenAPI file gives.
#[derive(Debug, Default)]
pub struct Import {
    tools: Map<String, Value>,
    definitions: Vec<Value>,
    /// The bytes and the values of the definitions.
    size: (usize, usize),
    /// Each operation that has no tool, and why.
    pub left_out: Vec<(String, Reason)>,
    /// Each tool that lacks an optional part of its operation, and which.
    pub partial: Vec<(String, Reason)>,
    /// The variables that must be set before a tool is called.
    pub variables: BTreeSet<String>,
}

impl Import {
    /// Reads a whole file, or says why it is not OpenAPI 3.
    pub fn new(file: &Value) -> Result<Self, Reason> {
        let (document, mut import, mut names) =
            (Document::new(file)?, Self::default(), Names::of_tools());
        let paths = file["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let item = match document.resolve(item) {
                Ok(item) => item,
                Err(reason) => {
                    import.left_out.push((path.clone(), reason));
                    continue;
                }
            };
            let usual = item.as_object().into_iter().flatten();
            let usual = usual.filter(|(method, _)| METHODS.contains(&method.as_str()));
            let more = item["additionalOperations"].as_object().into_iter().flatten();
            for (method, json) in usual.chain(more) {
                let operation = Operation { document: &document, method, path, item, json };
                let added = match import.tools.len() {
                    MAX_TOOLS.. => Err(format!("there are {MAX_TOOLS} tools already")),
                    _ => operation.draft().and_then(|drafted| import.add(drafted, &mut names)),
                };
                import.left_out.extend(added.err().map(|reason| (operation.label(), reason)));
            }
        }
        for name in file["webhooks"].as_object().into_iter().flat_map(Map::keys) {
            let reason = "it is a webhook, which the service sends and does not take";
            import.left_out.push((name.clone(), reason.to_owned()));
        }
        Ok(import)
    }

    fn add(&mut self, drafted: Drafted, names: &mut Names) -> Result<(), Reason> {
        let Drafted { name, description, parameters, tool, dropped, variables } = drafted;
        let name = names.claim(&name);
        let definition =
            json!({ "name": name, "description": description, "parameters": parameters });
        let text = format!("{:#}", json!([definition]));
        let size = (
            self.size.0 + text.len(),
            self.size.1 + text.matches([',', '[', '{', ':']).count() * 2,
        );
        if size.0 > MAX_BYTES || size.1 > MAX_VALUES {
            return Err("the tools before it have filled `tools.json`".to_owned());
        }
        self.size = size;
        self.partial.extend(dropped.into_iter().map(|reason| (name.clone(), reason)));
        self.variables.extend(variables);
        self.definitions.push(definition);
        self.tools.insert(name, tool);
        Ok(())
    }

    /// How many tools there are.
    pub fn count(&self) -> usize {
        self.tools.len()
    }

    /// The text of `remit.yaml`.
    pub fn project(&self) -> String {
        format!("{}{}", include_str!("remit.yaml"), to_yaml(&json!({ "tools": self.tools })))
    }

    /// The text of the contract.
    pub fn contract(&self) -> String {
        let names = self.tools.keys().map(|name| format!("  {}", to_yaml(&json!([name]))));
        include_str!("agent.yaml").replace("$TOOLS\n", &names.collect::<String>())
    }

    /// The text of `tools.json`.
    pub fn definitions(&self) -> String {
        format!("{:#}\n", json!(self.definitions))
    }
}
