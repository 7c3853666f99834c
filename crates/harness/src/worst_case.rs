//! The most that a contract lets through, read from the contract alone.

use jiff::Timestamp;
use remitrun_models::{Usage, Usd};
use remitrun_referee::{Authorize, Contract, Effect, Field, Tool, Yields, briefing};
use remitrun_runtime::Project;
use serde::Serialize;

/// Room for a provider's own framing of a request, and for what Remit tells the model of each step.
const FRAMING_TOKENS: u64 = 1024;

/// How many requests are priced one by one, so that a huge `limits.attempts` takes no longer.
const MAX_PRICED: u32 = 1000;

const WORDS: &str = "free text, apart from its figures and its statements of action";
const NO_WORDS: &str = "all free text, even a false \"done\": no `evidence: { text: true }`";

/// One assistant's worst case.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WorstCase {
    /// The writes that run with neither a grant nor a confirmation.
    pub unasked_writes: Vec<String>,
    /// The other writes. The host's grant lets each run with no person.
    pub granted_writes: Vec<String>,
    /// What an accepted answer can hold that no check has passed.
    pub unchecked: Vec<String>,
    /// The most that one run can cost. None if the model or a fallback has no price.
    pub cost_usd: Option<String>,
    /// Whether that is `limits.cost_usd`. Otherwise it follows from the other limits, and the
    /// user's messages and a conversation's history come on top.
    pub capped: bool,
}

impl WorstCase {
    /// Works it out at the prices of `now`.
    pub fn of(project: &Project, contract: &Contract, now: Timestamp) -> Self {
        let writes = |is_unasked| {
            let writes = enabled(contract).filter(|tool| tool.effect == Effect::Write);
            writes
                .filter(|tool| (tool.authorize == Authorize::Always) == is_unasked)
                .map(|tool| tool.name.clone())
                .collect()
        };
        let cap = contract.limits.cost_usd.as_ref().map(ToString::to_string);
        Self {
            unasked_writes: writes(true),
            granted_writes: writes(false),
            unchecked: unchecked(contract),
            capped: cap.is_some(),
            cost_usd: cap.or_else(|| cost_bound(project, contract, now)),
        }
    }
}

fn enabled(contract: &Contract) -> impl Iterator<Item = &Tool> {
    contract.tools.values().filter(|tool| tool.enabled)
}

fn unchecked(contract: &Contract) -> Vec<String> {
    let Some(answer) = &contract.answer else {
        return vec![if contract.evidence.text { WORDS } else { NO_WORDS }.to_owned()];
    };
    let mut found = Vec::new();
    let mut note = |what: &str, names: Vec<&String>, why: &str| {
        if !names.is_empty() {
            let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
            found.push(format!("{what} {}: {why}", names.join(", ")));
        }
    };
    let fields = |keep: &dyn Fn(&Field) -> bool| {
        answer.iter().filter(|(_, field)| keep(field)).map(|(name, _)| name).collect()
    };
    let tools = |keep: &dyn Fn(&Tool) -> bool| {
        enabled(contract).filter(|tool| keep(tool)).map(|tool| &tool.name).collect::<Vec<_>>()
    };
    note("the words of", fields(&|field| field.prose), "prose");
    if !contract.evidence.strict {
        note("support for", fields(&|field| field.derived), "derived");
        note("support from", tools(&Tool::is_model_shaped), "the model shapes the result");
        if !tools(&|tool| matches!(tool.yields, Yields::Passages(_))).is_empty() {
            let unstated =
                fields(&|field| field.stated_as.is_empty() && !field.prose && !field.derived);
            note("what a quote means by", unstated, "no `stated_as`");
        }
        let subjects = |tool: &Tool| match &tool.yields {
            Yields::Passages(name) => {
                let documents =
                    contract.catalogs.get(name).into_iter().flat_map(|catalog| catalog.documents());
                documents.map(|document| document.about.keys().cloned().collect()).collect()
            }
            _ => vec![tool.source.about.keys().cloned().collect::<Vec<_>>()],
        };
        let is_open = |key: &String| contract.input.get(key).is_none_or(|input| input.optional);
        note("relevance of", tools(&|tool| subjects(tool).iter().any(Vec::is_empty)), "no `about`");
        let open = tools(&|tool| subjects(tool).iter().flatten().any(is_open));
        note("relevance of", open, "when neither the input nor the user names a subject");
    }
    found.push(match (contract.evidence.text, contract.evidence.figures) {
        (true, true) => WORDS.to_owned(),
        (true, false) => {
            "free text, apart from its statements of action: `figures` is off".to_owned()
        }
        (false, true) => "a false \"done\" in free text: no `evidence: { text: true }`".to_owned(),
        (false, false) => NO_WORDS.to_owned(),
    });
    found
}

/// Each attempt as a request of its own, with every result and reply as long as it may be.
fn cost_bound(project: &Project, contract: &Contract, now: Timestamp) -> Option<String> {
    let prices =
        contract.models().map(|model| project.prices(model)).collect::<Option<Vec<_>>>()?;
    let limits = &contract.limits;
    let offers = briefing::tools(contract).into_iter().chain(briefing::finishing_tools(contract));
    let offered: usize =
        offers.map(|offer| offer.description.len() + offer.parameters.to_string().len()).sum();
    let opening = (briefing::instructions(contract).len() + offered) as u64 + FRAMING_TOKENS;
    let reply = u64::from(limits.output_tokens);
    let cost_after = |earlier: u32| {
        let results =
            u64::from(earlier.min(limits.tool_calls)).saturating_mul(limits.result_bytes as u64);
        let replies = u64::from(earlier).saturating_mul(reply + FRAMING_TOKENS);
        let input = opening.saturating_add(results).saturating_add(replies);
        // Any request may go to the dearest of the model and its fallbacks.
        let costs = prices.iter().map(|prices| prices.worst_cost(&Usage::new(input, reply), now));
        costs.max().unwrap_or_default()
    };
    let priced = limits.attempts.min(MAX_PRICED);
    // No request costs more than the last.
    let rest =
        cost_after(limits.attempts.saturating_sub(1)).of((limits.attempts - priced).into(), 1);
    Some(((0..priced).map(cost_after).sum::<Usd>() + rest).to_string())
}
