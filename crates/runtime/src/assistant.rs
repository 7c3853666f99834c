//! What is worked out once for each assistant, when it is first asked for.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_models::{Environment, LiveModel, Prices, ToolDefinition, Usage, Usd};
use remitrun_referee::{Contract, briefing};
use tokio::sync::OnceCell;

use crate::runtime::Inner;
use crate::{Error, LoadError, Models, Project};
use remitrun_project::files::Problem;

/// A contract, ready to run.
#[derive(Clone)]
pub(crate) struct Assistant {
    pub(crate) contract: Arc<Contract>,
    pub(crate) instructions: String,
    /// The closed set, then the finishing tools.
    pub(crate) tools: Vec<ToolDefinition>,
    pub(crate) model: Arc<Model>,
    /// The models that are asked, in order, while the providers of those before them are down.
    pub(crate) fallbacks: Vec<Arc<Model>>,
}

impl Assistant {
    /// The same under another contract, with no live model.
    pub(crate) fn under(&self, contract: Contract) -> Self {
        let model = Arc::new(Model { live: None, ..Model::clone(&self.model) });
        Self { contract: Arc::new(contract), model, fallbacks: Vec::new(), ..self.clone() }
    }

    /// The same, for a script that stands for another model and is priced as that one.
    pub(crate) fn scripted_as(&self, project: &Project, model: &str) -> Self {
        let model = Arc::new(Model::new(project, model));
        Self { model, fallbacks: Vec::new(), ..self.clone() }
    }
}

/// A model that an assistant may ask.
#[derive(Clone)]
pub(crate) struct Model {
    /// As `provider/name`.
    pub(crate) name: String,
    prices: Option<Prices>,
    pub(crate) live: Option<Arc<LiveModel>>,
    pub(crate) is_small: bool,
    /// Its provider's `context_window`.
    pub(crate) stated_window: Option<u64>,
}

impl Model {
    fn new(project: &Project, name: &str) -> Self {
        let provider = project.model(name).ok().map(|(provider, _)| provider);
        Self {
            name: name.to_owned(),
            prices: project.prices(name),
            live: None,
            is_small: provider.is_some_and(|provider| provider.small_model),
            stated_window: provider.and_then(|provider| provider.context_window),
        }
    }

    /// Its context window in tokens, if the project or the table of prices states it.
    pub(crate) fn window(&self) -> Option<u64> {
        self.stated_window.or_else(|| self.prices.as_ref()?.context_window())
    }

    pub(crate) fn cost(&self, usage: &Usage, now: Timestamp) -> Option<Usd> {
        self.prices.as_ref().map(|prices| prices.cost(usage, now))
    }

    pub(crate) fn worst_cost(&self, worst_case: &Usage, now: Timestamp) -> Option<Usd> {
        self.prices.as_ref().map(|prices| prices.worst_cost(worst_case, now))
    }
}

/// One assistant's missing key or unreachable server does not stop the others.
pub(crate) struct Assistants {
    prepared: HashMap<String, OnceCell<Arc<Assistant>>>,
    model: Option<String>,
    environment: Environment,
}

impl Assistants {
    pub(crate) fn new(
        project: &Project,
        models: &Models,
        model: Option<String>,
        environment: Environment,
    ) -> Result<Self, Error> {
        if let Some(model) = &model {
            project.model(model).map_err(LoadError::from)?;
        }
        if let (Models::Live, true, Some(contract)) =
            (models, environment.stub_mode(), project.assistants().next())
        {
            // The adapter refuses in stub mode, and that should be known before the first request.
            let (provider, name) = project
                .model(model.as_ref().unwrap_or(&contract.model))
                .map_err(LoadError::from)?;
            LiveModel::new(provider, name, &environment)?;
        }
        let prepared =
            project.assistants().map(|contract| (contract.name.clone(), OnceCell::new())).collect();
        Ok(Self { prepared, model, environment })
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The same, with none prepared, for other models than these were prepared for.
    pub(crate) fn afresh(&self) -> Self {
        let prepared = self.prepared.keys().map(|name| (name.clone(), OnceCell::new())).collect();
        Self { prepared, model: self.model.clone(), environment: self.environment.clone() }
    }
}

impl Inner {
    pub(crate) async fn assistant(&self, name: &str) -> Result<Option<Arc<Assistant>>, Error> {
        let found = self.assistants.prepared.get(name).zip(self.records.project().assistant(name));
        let Some((cell, contract)) = found else { return Ok(None) };
        Ok(Some(cell.get_or_try_init(|| Box::pin(self.prepare(contract))).await?.clone()))
    }

    fn prepare_model(&self, contract: &Contract, name: &str) -> Result<Arc<Model>, Error> {
        let project = self.records.project();
        let mut model = Model::new(project, name);
        let has_cap = contract.limits.cost_usd.is_some() || !project.spend_caps().is_empty();
        if has_cap && model.prices.is_none() {
            let problem = Problem::new(
                "remit.yaml",
                format!("`{name}` has no price, so a cap on cost cannot be kept"),
            );
            return Err(LoadError::from(problem.help("give its provider `prices`")).into());
        }
        if let Models::Live = self.models {
            let (provider, name) = project.model(name).map_err(LoadError::from)?;
            let live = LiveModel::new(provider, name, &self.assistants.environment)?;
            model.live = Some(Arc::new(live));
        }
        Ok(Arc::new(model))
    }

    async fn prepare(&self, contract: &Arc<Contract>) -> Result<Arc<Assistant>, Error> {
        let project = self.records.project();
        let environment = &self.assistants.environment;
        let name = self.assistants.model.as_ref().unwrap_or(&contract.model);
        let model = self.prepare_model(contract, name)?;
        let fallbacks = contract.fallbacks_of(name).map(|name| self.prepare_model(contract, name));
        let fallbacks = fallbacks.collect::<Result<_, _>>()?;
        if let (Some(_), Some(content)) = (&model.live, project.contract_content(&contract.name)) {
            let (content, deployed) = (content.to_string(), environment.deployed());
            self.records
                .store()
                .keep_contract(
                    &contract.name,
                    contract.version,
                    &contract.digest,
                    &content,
                    deployed,
                )
                .await?;
        }
        let contract = self.back_ends.describe(contract).await?;
        let offers =
            briefing::tools(&contract).into_iter().chain(briefing::finishing_tools(&contract));
        Ok(Arc::new(Assistant {
            instructions: briefing::instructions(&contract),
            tools: offers
                .map(|offer| ToolDefinition::new(offer.name, offer.description, offer.parameters))
                .collect(),
            contract,
            model,
            fallbacks,
        }))
    }
}
