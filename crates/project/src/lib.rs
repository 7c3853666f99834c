//! A project: `remit.yaml` and the files round it, read and checked as a whole.
//!
//! Loading reaches no network and reads no key. Whatever would fail open at run time is refused here.

mod arguments;
mod assistant;
mod back_end;
mod content;
mod databases;
mod definition;
mod fields;
pub mod files;
mod hide;
mod http;
mod keywords;
mod languages;
mod load;
mod lock;
mod numbers;
mod origin;
mod paths;
mod prices;
mod providers;
mod quotas;
pub mod rulesets;
mod settings;
mod stubs;
mod tool;
mod values;
mod variables;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use remitrun_models::{PriceTable, Prices, Provider, Stub};
use remitrun_referee::{Catalog, Contract, Tool};
use remitrun_rules::Ruleset;
use remitrun_tools::documents::{Collection, Progress};
use serde_json::Value;

use crate::files::{LoadError, Problem, Reader};
pub use arguments::adopt_schema;
pub use back_end::{Action, BackEnd};
pub use databases::DatabaseSpec;
pub use keywords::schema_keywords;
pub use numbers::restore_numbers;
pub use settings::{Auth, Claims, Spend, Webhook};
pub use tool::{is_tool_name, tool_keys};
pub use values::check_name;

/// A loaded project. A clone is cheap.
#[derive(Clone)]
pub struct Project(Arc<Parts>);

struct Parts {
    root: PathBuf,
    /// The name of `remit.yaml`, which may have another extension.
    file: String,
    settings: settings::Settings,
    providers: IndexMap<String, Provider>,
    price_table: PriceTable,
    databases: IndexMap<String, DatabaseSpec>,
    collections: IndexMap<String, Arc<Collection>>,
    catalogs: IndexMap<String, Arc<Catalog>>,
    rulesets: IndexMap<String, Arc<Ruleset>>,
    rule_files: Vec<rulesets::Loaded>,
    tools: IndexMap<String, tool::Declared>,
    assistants: IndexMap<String, assistant::Assistant>,
    stubs: OnceLock<Result<Vec<stubs::Loaded>, LoadError>>,
    warnings: Vec<Problem>,
}

impl Project {
    /// Loads the project in a folder, or the one whose `remit.yaml` this is.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load_watched(folder, &|_, _| {})
    }

    /// Loads the project in `start` or the nearest folder above it that has one.
    pub fn find(start: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load(Self::locate(start)?)
    }

    /// The folder that [`find`](Self::find) would load.
    pub fn locate(start: impl AsRef<Path>) -> Result<PathBuf, LoadError> {
        Ok(load::locate(start.as_ref())?)
    }

    /// Loads a project with these variables in place of the process's environment.
    pub fn load_with(
        folder: impl AsRef<Path>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, LoadError> {
        load::load(folder.as_ref(), variable, &|_, _| {}).map(|parts| Self(Arc::new(parts)))
    }

    /// Checks what loading leaves until it is needed: the stubs, `remit.lock`, and the seeds of databases with a `url`.
    pub fn verify(&self) -> Result<(), LoadError> {
        let mut reader = Reader::default();
        for tool in self.0.tools.values() {
            let database = tool.back_end.database().and_then(|name| self.database(name));
            if let Some(database) = database.filter(|database| database.has_url()) {
                tool.check_statement(&mut reader, database);
            }
        }
        if let Err(error) = self.verify_lock() {
            error.problems().iter().for_each(|problem| reader.report(problem.clone()));
        }
        reader.finish(())
    }

    /// The absolute path of the folder that holds `remit.yaml`.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// What is allowed but probably not meant.
    pub fn warnings(&self) -> &[Problem] {
        &self.0.warnings
    }

    /// The assistants' names, in the order of their files.
    pub fn assistant_names(&self) -> impl Iterator<Item = &str> {
        self.0.assistants.keys().map(String::as_str)
    }
}

/// For Remit's other crates.
#[doc(hidden)]
impl Project {
    /// Loads a project, and tells `progress` how far the indexing of each collection has come.
    pub fn load_watched(
        folder: impl AsRef<Path>,
        progress: &dyn Fn(&str, Progress),
    ) -> Result<Self, LoadError> {
        load::load(folder.as_ref(), &|name| std::env::var(name).ok(), progress)
            .map(|parts| Self(Arc::new(parts)))
    }

    /// Every assistant's contract, in the order of their files.
    pub fn assistants(&self) -> impl Iterator<Item = &Arc<Contract>> {
        self.0.assistants.values().map(|assistant| &assistant.contract)
    }

    /// One assistant's contract.
    pub fn assistant(&self, name: &str) -> Option<&Arc<Contract>> {
        self.0.assistants.get(name).map(|assistant| &assistant.contract)
    }

    /// What a contract's digest is taken over: itself, its tools and its rules, with no secret.
    pub fn contract_content(&self, assistant: &str) -> Option<&Value> {
        self.0.assistants.get(assistant).map(|assistant| &assistant.content)
    }

    /// The stub `NAME@VERSION`, or `NAME` if it has one version, or with no name the project's only stub.
    pub fn stub(&self, name: Option<&str>) -> Result<Arc<Stub>, LoadError> {
        Ok(stubs::choose(self.loaded_stubs()?, name)?)
    }

    /// Every stub. They are read when the first is asked for.
    pub fn stubs(&self) -> Result<Vec<Arc<Stub>>, LoadError> {
        Ok(self.loaded_stubs()?.iter().map(|loaded| Arc::clone(&loaded.stub)).collect())
    }

    /// The name of the project's only stub, which may have several versions.
    pub fn only_stub_name(&self) -> Result<Option<&str>, LoadError> {
        Ok(stubs::only_name(self.loaded_stubs()?))
    }

    fn loaded_stubs(&self) -> Result<&[stubs::Loaded], LoadError> {
        let assistants: Vec<_> = self.0.assistants.values().map(|it| &*it.contract).collect();
        self.0
            .stubs
            .get_or_init(|| stubs::read_all(self.root(), &assistants))
            .as_deref()
            .map_err(Clone::clone)
    }

    /// Holds a stub to its digest in `remit.lock`. One that has none yet gets it, unless `locked`.
    pub fn pin(&self, stub: &Stub, locked: bool) -> Result<(), LoadError> {
        let loaded = self.loaded_stubs()?.iter().find(|loaded| *loaded.stub == *stub);
        let foreign = || {
            Problem::new(
                "stubs",
                format!("no file holds this content for the stub `{}`", stub.id()),
            )
        };
        let loaded = loaded.ok_or_else(foreign)?;
        if locked { lock::require(self.root(), loaded) } else { lock::record(self.root(), loaded) }
    }

    /// The versions of this stub that `remit.lock` holds, whether or not their files still exist.
    pub fn pinned_versions(&self, stub: &str) -> Result<Vec<u32>, LoadError> {
        lock::versions(self.root(), stub)
    }

    /// Holds every stub that `remit.lock` names to its digest, and writes nothing.
    pub fn verify_lock(&self) -> Result<(), LoadError> {
        lock::verify(self.root(), self.loaded_stubs()?)
    }

    /// Where runs are kept: `sqlite:` and an absolute path, or a PostgreSQL URL, which may hold a password.
    pub fn store_url(&self) -> &str {
        &self.0.settings.store_url
    }

    /// How long working state is kept.
    pub fn retention(&self) -> Duration {
        self.0.settings.retention
    }

    /// The zone in which days and months begin.
    pub fn timezone(&self) -> &TimeZone {
        &self.0.settings.timezone
    }

    /// The cap on what the whole project spends.
    pub fn spend(&self) -> Option<&Spend> {
        self.spend_caps().iter().find(|cap| cap.by.is_none())
    }

    /// That cap, and those on each actor or tenant.
    pub fn spend_caps(&self) -> &[Spend] {
        &self.0.settings.spend
    }

    /// Where the server reports new pauses and unknown writes.
    pub fn webhook(&self) -> Option<&Webhook> {
        self.0.settings.webhook.as_ref()
    }

    /// How the server checks JWTs.
    pub fn auth(&self) -> Option<&Auth> {
        self.0.settings.auth.as_ref()
    }

    /// Every tool that `remit.yaml` declares, before a contract adds `roles` and `authorize`.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.0.tools.values().map(|declared| &declared.tool)
    }

    /// What runs a tool.
    pub fn back_end(&self, tool: &str) -> Option<&BackEnd> {
        let declared = self.0.tools.get(tool).map(|declared| &declared.back_end);
        declared.or_else(|| tool::RULE_TOOLS.contains(&tool).then_some(&BackEnd::Rules))
    }

    /// The secrets in an `http` tool's requests that do not stand in `remit.yaml` itself.
    pub fn secrets_from_variables(&self, tool: &str) -> Vec<String> {
        self.0.tools.get(tool).map(http::secrets_from_variables).unwrap_or_default()
    }

    /// Whether a tool's arguments are known. Those of an `mcp` tool may have to be fetched: see [`adopt_schema`].
    pub fn states_arguments(&self, tool: &str) -> bool {
        self.0.tools.get(tool).is_none_or(|declared| declared.states_arguments)
    }

    /// Runs the golden tests of every ruleset.
    pub fn golden_tests(&self) -> Vec<rulesets::GoldenTest> {
        self.0.rule_files.iter().flat_map(|file| file.golden_tests(self.root())).collect()
    }

    /// Every ruleset, by id.
    pub fn rulesets(&self) -> &IndexMap<String, Arc<Ruleset>> {
        &self.0.rulesets
    }

    /// Every database.
    pub fn databases(&self) -> &IndexMap<String, DatabaseSpec> {
        &self.0.databases
    }

    /// One database.
    pub fn database(&self, name: &str) -> Option<&DatabaseSpec> {
        self.0.databases.get(name)
    }

    /// Every collection, as it was when the project was loaded.
    pub fn collections(&self) -> &IndexMap<String, Arc<Collection>> {
        &self.0.collections
    }

    /// One collection.
    pub fn collection(&self, name: &str) -> Option<&Arc<Collection>> {
        self.0.collections.get(name)
    }

    /// What the documents of one collection say about themselves.
    pub fn catalog(&self, collection: &str) -> Option<&Arc<Catalog>> {
        self.0.catalogs.get(collection)
    }

    /// Every provider, the built-in ones included.
    pub fn providers(&self) -> &IndexMap<String, Provider> {
        &self.0.providers
    }

    /// One provider.
    pub fn provider(&self, name: &str) -> Option<&Provider> {
        self.0.providers.get(name)
    }

    /// The provider of `provider/name`, and the model's name there.
    pub fn model<'a>(&self, model: &'a str) -> Result<(&Provider, &'a str), Problem> {
        let problem = |message| Problem::new(&self.0.file, message);
        let (provider, name) = providers::find(&self.0.providers, model, problem)?;
        providers::check_tools(provider, name, problem)?;
        Ok((provider, name))
    }

    /// The published prices: the project's `price_table`, or those built in.
    pub fn price_table(&self) -> &PriceTable {
        &self.0.price_table
    }

    /// The prices of `provider/name`, if it has any.
    pub fn prices(&self, model: &str) -> Option<Prices> {
        let (provider, name) = model.split_once('/')?;
        Prices::lookup(self.0.providers.get(provider)?, name)
    }
}

// Not derived, since the parts hold URLs with passwords.
impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assistants = self.0.assistants.keys();
        f.debug_struct("Project")
            .field("root", &self.0.root)
            .field("assistants", &assistants)
            .finish_non_exhaustive()
    }
}
