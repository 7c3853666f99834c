//! The provider and the model of an agent that `remit proxy --watch` has seen.

use std::collections::BTreeMap;

use remitrun_models::{Api, Endpoint, Provider};
use serde_json::{Value, json};

/// The name of a provider that is not built in.
const OWN_NAME: &str = "upstream";

/// How many conversations each model has had, by its provider's settings.
#[derive(Debug, Default)]
pub(super) struct Watched(BTreeMap<Model, u64>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Model {
    name: String,
    url: String,
    api: String,
    key: Option<String>,
    key_header: Option<String>,
}

impl Watched {
    /// Takes the members that stand beside a conversation's messages.
    pub(super) fn observe(&mut self, members: &Value) {
        let text = |name: &str| members[name].as_str().map(str::to_owned);
        let url = text("upstream").filter(|url| url.parse::<Endpoint>().is_ok());
        let api = text("api").filter(|api| api.parse::<Api>().is_ok());
        if let (Some(name), Some(url), Some(api)) = (text("model"), url, api) {
            let model =
                Model { name, url, api, key: text("key_variable"), key_header: text("key_header") };
            *self.0.entry(model).or_default() += 1;
        }
    }

    fn busiest(&self) -> Option<(&Model, String)> {
        let (model, _) = self.0.iter().max_by_key(|(_, count)| **count)?;
        let mut built_in = ["anthropic", "openai"].into_iter().filter_map(Provider::built_in);
        let same = built_in.find(|it| it.url.to_string() == model.url.trim_end_matches('/'));
        Some((model, same.map_or_else(|| OWN_NAME.to_owned(), |provider| provider.name)))
    }

    /// What `remit.yaml` gains.
    pub(super) fn providers(&self) -> String {
        let Some((Model { url, api, key, key_header, .. }, name)) = self.busiest() else {
            return String::new();
        };
        let key = key
            .as_ref()
            .map_or_else(|| "none".to_owned(), |it| format!("{{ env: {} }}", json!(it)));
        let header = key_header
            .as_ref()
            .map(|it| format!("    key_header: {}\n", json!(it)))
            .unwrap_or_default();
        format!(
            "\n# Remit holds the provider's key, so that your agent cannot go round the contract.\n\
             providers:\n  {name}:\n    api: {api}\n    url: {}\n    key: {key}\n{header}",
            json!(url)
        )
    }

    /// What the contract gains.
    pub(super) fn contract(&self) -> String {
        let Some((model, provider)) = self.busiest() else { return String::new() };
        format!(
            "\nmodel: {}\n\n# Each figure and id in the agent's words must have a source, and each \"done\" a write.\n\
             evidence: {{ text: true }}\n",
            json!(format!("{provider}/{}", model.name))
        )
    }
}
