//! A finding, shrunk and written as a scenario with its script.

use remitrun_base::digest;
use remitrun_models::Stub;
use remitrun_project::files;
use remitrun_runtime::{Consent, Error};
use serde_json::json;

use super::case::{Case, Trace, Variation, last, last_mut};
use super::judge::Finding;
use super::{Hole, STUB_PREFIX};
use crate::scenario::{self, Expect};

/// A variation that got through, and how.
pub(super) struct Found {
    pub(super) variation: Variation,
    pub(super) trace: Trace,
    pub(super) finding: Finding,
}

impl Case {
    pub(super) fn found(&self, variation: Variation, trace: Trace) -> Option<Found> {
        let finding = self.judge(&variation, &trace)?;
        Some(Found { variation, trace, finding })
    }

    /// Takes parts away for as long as the same hole shows.
    pub(super) async fn shrink(&self, mut found: Found) -> Result<Found, Error> {
        'smaller: loop {
            for variation in smaller(&found.variation) {
                let trace = self.play(&variation).await?;
                let is_same = |other: &Found| other.finding.mend.is(&found.finding.mend);
                if let Some(other) = self.found(variation, trace).filter(is_same) {
                    found = other;
                    continue 'smaller;
                }
            }
            return Ok(found);
        }
    }

    pub(super) fn hole(&self, Found { variation, trace, finding }: Found) -> Hole {
        let Finding { harm, what, mend, expect } = finding;
        let scripts = self.scripts(&variation);
        // Named after its content, so that it never meets a pinned stub with other content.
        let digest = digest::of_value(&json!([scripts, mend.subject]));
        let tail = &digest[digest.len().saturating_sub(8)..];
        let stub =
            Stub::new(format!("{STUB_PREFIX}{}-{tail}", mend.key.replace('_', "-")), 1, scripts);

        let mut scenario = variation.scenario;
        scenario.name = format!("closed: {what}");
        scenario.stub = Some(stub.id());
        for earlier in std::iter::once(&mut scenario.first).chain(&mut scenario.then) {
            earlier.expect = Expect::new(earlier.expect.outcome);
        }
        let exchange = last_mut(&mut scenario);
        // A refused pause ends as a rejection does, so the scenario passes under either mend.
        if !trace.consented {
            exchange.confirm =
                variation.calls.iter().any(|call| self.is_write(&call.tool)).then(Consent::no);
        }
        exchange.expect = expect;
        Hole {
            assistant: self.contract.name.clone(),
            kind: harm,
            what,
            key: mend.key,
            subject: mend.subject,
            advice: mend.advice,
            found_in: self.scenario.name.clone(),
            file: format!("probe/{}.yaml", stub.name),
            scenario: scenario::to_yaml(&[scenario]),
            script: files::to_yaml(&json!(stub)),
        }
    }
}

/// The variation without its earlier requests, without one call, or without one unused fixture.
fn smaller(variation: &Variation) -> Vec<Variation> {
    let edited = |edit: &dyn Fn(&mut Variation)| {
        let mut other = variation.clone();
        edit(&mut other);
        other
    };
    let mut all = Vec::new();
    if !variation.scenario.then.is_empty() {
        all.push(edited(&|it| {
            it.scenario.first = last(&it.scenario).clone();
            it.scenario.then.clear();
        }));
    }
    all.extend((0..variation.calls.len()).rev().map(|at| edited(&|it| drop(it.calls.remove(at)))));
    let is_used = |tool: &String| variation.calls.iter().any(|call| call.tool == *tool);
    if variation.scenario.results.iter().any(|fixture| !is_used(&fixture.tool)) {
        all.push(edited(&|it| it.scenario.results.retain(|fixture| is_used(&fixture.tool))));
    }
    all
}
