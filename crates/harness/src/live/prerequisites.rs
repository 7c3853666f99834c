//! What a live check needs before it may read a key.

use remitrun_models::Environment;
use remitrun_referee::Contract;
use remitrun_runtime::{LoadError, Project};

/// What the user has asked for.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Prerequisites<'a> {
    /// Whether `--live` is given.
    pub live: bool,
    /// The model in place of each contract's.
    pub model: Option<&'a str>,
}

impl Prerequisites<'_> {
    /// All that is missing for these contracts and one more database. It reads no key.
    pub fn missing(
        &self,
        project: &Project,
        contracts: &[&Contract],
        database: Option<&str>,
    ) -> Result<Vec<String>, LoadError> {
        let (environment, mut missing) = (Environment::from_process(), Vec::new());
        if !self.live && !environment.live() {
            missing.push("live: neither `--live` nor `REMIT_LIVE=1` is given".to_owned());
        }
        if environment.stub_mode() {
            missing.push("stub mode: `REMIT_STUB=1` is set".to_owned());
        }
        for contract in contracts {
            let first = self.model.unwrap_or(&contract.model);
            for model in [first].into_iter().chain(contract.fallbacks_of(first)) {
                let lacking = project.model(model)?.0.credential(&environment).err();
                missing.extend(lacking.map(|error| format!("credential: {error}")));
            }
        }
        let tools = contracts
            .iter()
            .flat_map(|contract| contract.tools.values())
            .filter(|tool| tool.enabled);
        let used =
            tools.filter_map(|tool| project.back_end(&tool.name)?.database()).chain(database);
        let uncopied = used
            .filter(|name| project.database(name).is_none_or(|database| !database.has_test_copy()));
        missing.extend(uncopied.map(|name| {
            format!("test copy: the database `{name}` has neither `seed` nor `test_url`")
        }));
        let mut seen = std::collections::HashSet::new();
        missing.retain(|what| seen.insert(what.clone()));
        Ok(missing)
    }
}
