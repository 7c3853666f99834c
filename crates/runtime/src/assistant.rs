//! What is worked out once for each assistant, when it is first asked for.

use std::collections::HashMap;
use std::sync::Arc;

use remitrun_models::{Environment, LiveModel, Prices, ToolDefinition};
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
    /// The model in use, as `provider/name`.
    pub(crate) model: String,
    pub(crate) prices: Option<Prices>,
    pub(crate) live: Option<Arc<LiveModel>>,
    pub(crate) is_small: bool,
}

impl Assistant {
    /// The same under another contract, with no live model.
    pub(crate) fn under(&self, contract: Contract) -> Self {
        Self { contract: Arc::new(contract), live: None, ..self.clone() }
    }

    /// The same, for a script that stands for another model and is priced as that one.
    pub(crate) fn scripted_as(&self, project: &Project, model: &str) -> Self {
        Self { model: model.to_owned(), prices: project.prices(model), ..self.clone() }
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

    async fn prepare(&self, contract: &Arc<Contract>) -> Result<Arc<Assistant>, Error> {
        let project = self.records.project();
        let environment = &self.assistants.environment;
        let model = self.assistants.model.as_ref().unwrap_or(&contract.model);
        let prices = project.prices(model);
        if prices.is_none() && (contract.limits.cost_usd.is_some() || project.spend().is_some()) {
            let problem = Problem::new(
                "remit.yaml",
                format!("`{model}` has no price, so a cap on cost cannot be kept"),
            );
            return Err(LoadError::from(problem.help("give its provider `prices`")).into());
        }
        let live = match self.models {
            Models::Live => {
                let (provider, name) = project.model(model).map_err(LoadError::from)?;
                Some(Arc::new(LiveModel::new(provider, name, environment)?))
            }
            Models::Stub(_) => None,
        };
        if let (Some(_), Some(content)) = (&live, project.contract_content(&contract.name)) {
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
            model: model.clone(),
            is_small: project.model(model).is_ok_and(|(provider, _)| provider.small_model),
            contract,
            prices,
            live,
        }))
    }
}
