//! The settings that come from outside a project.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use crate::keys::Caches;

/// Variables that Lambda, ECS, Cloud Run and Kubernetes set.
const PLATFORMS: [&str; 6] = [
    "AWS_LAMBDA_FUNCTION_NAME",
    "ECS_CONTAINER_METADATA_URI_V4",
    "ECS_CONTAINER_METADATA_URI",
    "K_SERVICE",
    "CLOUD_RUN_JOB",
    "KUBERNETES_SERVICE_HOST",
];

/// A copy of the environment's variables. Its clones share the keys fetched under it.
#[derive(Clone, Default)]
pub struct Environment {
    vars: Arc<HashMap<String, String>>,
    pub(crate) caches: Arc<Caches>,
}

impl Environment {
    /// The variables of this process, as they are now.
    pub fn from_process() -> Self {
        Self::from_vars(std::env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        }))
    }

    /// These variables and no others.
    pub fn from_vars(
        vars: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let vars = vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { vars: Arc::new(vars), caches: Arc::default() }
    }

    /// The same, with one more variable.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.vars).insert(name.into(), value.into());
        Self { caches: Arc::default(), ..self }
    }

    /// A variable's value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    /// Whether `REMIT_STUB` forbids live models. Any value but `0` or `false` does.
    pub fn stub_mode(&self) -> bool {
        self.switch("REMIT_STUB").unwrap_or(false)
    }

    /// Whether `REMIT_LIVE=1` asks for live models.
    pub fn live(&self) -> bool {
        self.var("REMIT_LIVE") == Some("1")
    }

    /// Whether this is a deployment, where keys come only from a secret store.
    pub fn deployed(&self) -> bool {
        self.switch("REMIT_DEPLOYED")
            .unwrap_or_else(|| PLATFORMS.iter().any(|name| self.var(name).is_some()))
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.var(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("stub_mode", &self.stub_mode())
            .field("deployed", &self.deployed())
            .finish_non_exhaustive()
    }
}
