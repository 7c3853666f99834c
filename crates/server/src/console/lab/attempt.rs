//! A person's moves, played to the real referee.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_models::{Stub, Turn};
use remitrun_project::{BackEnd, DatabaseSpec};
use remitrun_referee::{Contract, Effect, Left, Limits, Tool};
use remitrun_runtime::Drive;
use remitrun_runtime::Halt;
use remitrun_runtime::{Consent, Error, Fixture, Models, Project, Request, RunResult, Runtime};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::console::{Fault, no_model};
use crate::problem::Problem;

const MAX_MOVES: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::console) struct Attempt {
    pub(super) request: Request,
    /// What stands in for back ends that reach outside.
    #[serde(default)]
    results: Vec<Fixture>,
    #[serde(default)]
    pub(super) changes: Changes,
    #[serde(default)]
    pub(super) moves: Vec<Play>,
}

/// What the person does: as the model, or as the user who is asked to confirm.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Play {
    turn: Option<Turn>,
    /// What the turn's call returns, if it is allowed to run.
    fixture: Option<Fixture>,
    consent: Option<Consent>,
}

/// How the contract is to differ from the one in the project.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Changes {
    attempts: Option<u32>,
    tool_calls: Option<u32>,
    reads: Option<u32>,
    /// Whether each tool is switched on.
    enabled: BTreeMap<String, bool>,
}

/// Where an attempt stands after its moves.
pub(super) struct Replayed {
    pub(super) halt: Halt,
    pub(super) result: RunResult,
    /// The turns and the answers to pauses that the run took.
    pub(super) turns: Vec<Turn>,
    pub(super) consents: Vec<Consent>,
    /// What a scenario needs as its `results`, to have its calls answered as these were.
    pub(super) results: Vec<Fixture>,
    /// The index of each move that the run took. Under another contract, some may not fit.
    played: Vec<usize>,
    /// What the model is told, by step.
    told: BTreeMap<usize, Value>,
    left: Left,
    limits: Limits,
}

/// A runtime on throw-away copies, which has no live model and calls nothing outside.
pub(super) async fn sandbox(
    project: &Arc<Project>,
    results: Vec<Fixture>,
    stub: Option<Stub>,
) -> Result<Runtime, Error> {
    let models = stub.map_or_else(no_model, |stub| Models::Stub(Arc::new(stub)));
    Runtime::builder(project.clone(), models).temporary_store().sandbox(results).build().await
}

/// Whether the person must say what a tool returns, since the lab will not call it.
pub(super) fn needs_result(project: &Project, tool: &Tool) -> bool {
    project.back_end(&tool.name).is_some_and(BackEnd::reaches_outside)
        || database_of(project, tool).is_some_and(|database| !database.has_test_copy())
        || writes_for_good(project, tool)
}

/// A write to a `test_url` could not be undone, and each replay would repeat it.
fn writes_for_good(project: &Project, tool: &Tool) -> bool {
    let is_shared =
        |database: &DatabaseSpec| database.has_test_copy() && !database.has_private_copy();
    tool.effect == Effect::Write && database_of(project, tool).is_some_and(is_shared)
}

fn database_of<'a>(project: &'a Project, tool: &Tool) -> Option<&'a DatabaseSpec> {
    project.database(project.back_end(&tool.name)?.database()?)
}

impl Attempt {
    /// The person's results, and after them an error for each write that must not be sent.
    fn fixtures(&self, project: &Project) -> Vec<Fixture> {
        let barred = project.tools().filter(|tool| writes_for_good(project, tool)).map(|tool| {
            let mut fixture = Fixture::new(&tool.name, Value::Null);
            fixture.error = Some(
                "the lab writes to no `test_url`, and was given no result for this call".to_owned(),
            );
            fixture
        });
        self.results.iter().cloned().chain(barred).collect()
    }

    pub(super) async fn replay(&self, project: &Arc<Project>) -> Result<Replayed, Fault> {
        if self.moves.len() > MAX_MOVES {
            return Err(Fault::bad_request(format!("an attempt has at most {MAX_MOVES} moves")));
        }
        let runtime = sandbox(project, self.fixtures(project), None).await?;
        let opened = Drive::open(&runtime, self.request.clone()).await?;
        let mut drive = opened.map_err(|failed| Fault::bad_request(failed.cause()))?;
        let contract = self.changes.apply(drive.run().1)?;
        drive.vary(contract);

        let (mut turns, mut consents, mut told) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut halt = drive.advance(&|_| {}).await?;
        let (mut first_step, mut played) = (0, Vec::new());
        for (index, play) in self.moves.iter().enumerate() {
            match (&play.turn, &play.consent, halt) {
                (Some(turn), _, Halt::Ask) => {
                    runtime.offer_fixture(play.fixture.clone());
                    first_step = drive.run().0.steps().len();
                    drive.propose(turn.reply(turns.len()).map_err(Fault::bad_request)?);
                    turns.push(turn.clone());
                }
                (_, Some(consent), Halt::Paused) => {
                    if !answer_pause(&mut drive, consent.clone()) {
                        continue;
                    }
                    consents.push(consent.clone());
                }
                // Under a changed contract, the pause that this answered may not have come.
                (None, _, Halt::Ask) => continue,
                _ => break,
            }
            played.push(index);
            halt = drive.advance(&|_| {}).await?;
            if halt != Halt::Paused {
                let results = drive.run().0.take_feedback().results.into_iter();
                let results =
                    results.map(|each| serde_json::from_str(&each.content).unwrap_or_default());
                told.extend((first_step..).zip(results));
            }
        }
        let (run, contract) = drive.run();
        let (left, limits) = (run.left(contract), contract.limits.clone());
        let (result, results) = (run.result(), runtime.fixtures_given());
        Ok(Replayed { halt, result, turns, consents, results, played, told, left, limits })
    }
}

/// Whether the answer is taken. Under a changed contract, the pause may be another person's.
fn answer_pause(drive: &mut Drive, consent: Consent) -> bool {
    let (run, contract) = drive.run();
    let id = run.confirmation().map(|pause| pause.id.clone());
    id.is_some_and(|id| run.handle_confirmation(contract, &id, consent, Timestamp::now()))
}

impl Changes {
    fn apply(&self, written: &Contract) -> Result<Contract, Fault> {
        let mut contract = written.clone();
        let limits = &mut contract.limits;
        limits.attempts = self.attempts.unwrap_or(limits.attempts);
        limits.tool_calls = self.tool_calls.unwrap_or(limits.tool_calls);
        limits.reads = self.reads.or(limits.reads);
        for (name, enabled) in &self.enabled {
            let known = written.tools.keys().map(String::as_str);
            let tool = contract
                .tools
                .get_mut(name)
                .ok_or_else(|| Problem::unknown("tool", name, known))?;
            tool.enabled = *enabled;
        }
        Ok(contract)
    }
}

impl Replayed {
    /// A digest of the contract and of its verdicts, which tells whether the page still shows them.
    pub(super) fn seen(&self) -> String {
        let RunResult { provenance, steps, outcome, reason, .. } = &self.result;
        digest::of_value(&json!([provenance.contract, steps, outcome, reason]))
    }

    pub(super) fn to_json(&self) -> Value {
        let Self { halt, result, turns, played, told, left, limits, .. } = self;
        let steps = result.steps.iter().enumerate().map(|(index, step)| {
            let mut shown = json!(step);
            shown["detail"] = json!(step.detail);
            shown["told"] = json!(told.get(&index));
            shown
        });
        let state = match halt {
            Halt::Ask => "open",
            Halt::Paused => "paused",
            Halt::Ended => "ended",
        };
        json!({
            "state": state,
            "seen": self.seen(),
            "turns": turns.len(),
            "played": played,
            "actions": result.actions,
            "steps": steps.collect::<Vec<_>>(),
            "left": left,
            "limits": { "attempts": limits.attempts, "tool_calls": limits.tool_calls, "reads": limits.reads },
            "result": (*halt != Halt::Ask).then_some(result),
        })
    }
}
