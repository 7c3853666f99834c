//! A result as the store keeps it, with the particulars of the steps that went wrong.
//!
//! They hold words that were rejected, so they are working state: never logged, and never in a reply.

use std::collections::BTreeMap;

use remitrun_referee::{Detail, RunResult};
use serde::{Deserialize, Serialize};

use super::read_json;
use crate::Error;

#[derive(Serialize)]
pub(super) struct Kept<'a> {
    #[serde(flatten)]
    result: &'a RunResult,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    details: BTreeMap<usize, Detail>,
}

impl<'a> Kept<'a> {
    pub(super) fn of(result: &'a RunResult) -> Self {
        let steps = result.steps.iter().enumerate();
        let wrong = steps.filter(|(_, step)| step.detail.why.is_some() || !step.codes.is_empty());
        let details = wrong.map(|(index, step)| {
            // A write's arguments are in its action.
            let mut detail = step.detail.clone();
            detail.arguments = None;
            (index, detail)
        });
        Self { result, details: details.collect() }
    }
}

/// The details in a kept result, by the index of their step.
pub(crate) fn read_details(run: &str, json: &str) -> Result<BTreeMap<usize, Detail>, Error> {
    #[derive(Deserialize)]
    struct Details {
        #[serde(default)]
        details: BTreeMap<usize, Detail>,
    }
    read_json(run, json).map(|Details { details }| details)
}
