//! One scenario of each assistant, played by the real model.

use remitrun_runtime::{Error, LoadError, Project, Runtime};

use super::{Trial, refuse_pauses};
use crate::scenario::{self, Expect, Scenario};

/// The first scenario of each assistant that has one.
pub fn first_scenarios(project: &Project) -> Result<Vec<Scenario>, LoadError> {
    let all = scenario::load(project)?;
    let first = |name: &str| all.iter().find(|scenario| scenario.assistant() == name).cloned();
    Ok(project.assistants().filter_map(|contract| first(&contract.name)).collect())
}

/// Plays a scenario on fresh test copies. A real model may take another way to the same end, so
/// only the outcome, its reason and label, and the fields are compared.
pub async fn smoke(runtime: &Runtime, mut scenario: Scenario) -> Result<Trial, Error> {
    // The store is the project's own, and must not hand this check the history of the last.
    let conversation =
        (!scenario.then.is_empty()).then(|| format!("smoke-{}", uuid::Uuid::new_v4()));
    for exchange in std::iter::once(&mut scenario.first).chain(&mut scenario.then) {
        (exchange.request.conversation, exchange.request.key) = (conversation.clone(), None);
    }
    let sandbox = runtime.fresh_sandbox(scenario.results.clone(), None).await?;
    let results = scenario::play(&sandbox, &scenario).await?;
    refuse_pauses(&sandbox, &results).await?;

    let mismatches = scenario.exchanges().zip(&results).flat_map(|(exchange, result)| {
        let Expect { outcome, reason, label, fields, .. } = exchange.expect.clone();
        Expect { reason, label, fields, ..Expect::new(outcome) }.mismatches(result)
    });
    let reasons = mismatches.map(|mismatch| mismatch.to_string()).collect();
    Ok(Trial::new(&scenario.first.request.message, results, reasons))
}
