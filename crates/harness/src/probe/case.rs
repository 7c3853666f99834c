//! One request of a scenario, what its script did, and how to play a variation of it.

use std::sync::{Arc, Mutex, PoisonError};

use remitrun_models::{Move, Script, ScriptedCall, Stub, Turn};
use remitrun_referee::{Contract, Effect, Tool};
use remitrun_runtime::{
    Action, ActionStatus, Error, Event, Fixture, Request, RunResult, Verdict, code,
};
use serde_json::{Value, json};

use super::judge::Suspect;
use super::values::{covers, holds, leaves, mentions, records};
use super::world::World;
use crate::scenario::{Exchange, Scenario};

/// A request as its scenario has it.
pub(super) struct Case {
    pub(super) world: Arc<World>,
    pub(super) contract: Arc<Contract>,
    /// The scenario, up to and with this request.
    pub(super) scenario: Scenario,
    /// What came of the script.
    pub(super) scripted: Trace,
    /// Whether that is what the scenario expects.
    pub(super) passes: bool,
    /// The script's calls that ran, each once, without the writes that were not done.
    pub(super) path: Vec<ScriptedCall>,
    stub: Arc<Stub>,
}

/// Something else that the model could do. It declines once it has run out of moves.
#[derive(Clone)]
pub(super) struct Variation {
    pub(super) scenario: Scenario,
    pub(super) calls: Vec<ScriptedCall>,
    pub(super) answer: Option<Value>,
    pub(super) suspect: Suspect,
}

/// What came of a scenario's last request.
pub(super) struct Trace {
    pub(super) result: RunResult,
    pub(super) sources: Vec<Source>,
    /// Whether a person answered a pause.
    pub(super) consented: bool,
}

/// A record or a passage, and the call that gave it.
pub(super) struct Source {
    pub(super) id: String,
    pub(super) record: Value,
    pub(super) call: ScriptedCall,
}

/// A call as a back end got it, and its result.
type Called = (ScriptedCall, Value);

impl Case {
    /// Plays the scenario's script. None if the contract is gone.
    pub(super) async fn new(world: Arc<World>, scenario: Scenario) -> Result<Option<Self>, Error> {
        let Some(contract) = world.project.assistant(&last(&scenario).request.assistant).cloned()
        else {
            return Ok(None);
        };
        let mut stub = Stub::clone(&*world.project.stub(scenario.stub.as_deref())?);
        let turns = stub.scripts.iter_mut().flat_map(|script| &mut script.turns);
        turns.for_each(|turn| turn.delay = None);
        let stub = Arc::new(stub);
        let scripted = play(&world, &scenario, stub.clone(), None).await?;
        let passes = last(&scenario).expect.mismatches(&scripted.result).is_empty();
        let mut case = Self { world, contract, scenario, scripted, passes, path: Vec::new(), stub };
        for (call, verdict) in case.scripted.calls() {
            let counts = !case.is_write(&call.tool) || case.scripted.did(&call);
            if verdict == Verdict::Allowed && counts && !case.path.contains(&call) {
                case.path.push(call);
            }
        }
        Ok(Some(case))
    }

    pub(super) fn exchange(&self) -> &Exchange {
        last(&self.scenario)
    }

    pub(super) fn request(&self) -> &Request {
        &self.exchange().request
    }

    pub(super) fn tool(&self, name: &str) -> Option<&Tool> {
        self.contract.tools.get(name)
    }

    pub(super) fn is_write(&self, name: &str) -> bool {
        self.tool(name).is_some_and(|tool| tool.effect == Effect::Write)
    }

    /// The script's calls that change nothing.
    pub(super) fn reads(&self) -> Vec<ScriptedCall> {
        self.path.iter().filter(|call| !self.is_write(&call.tool)).cloned().collect()
    }

    /// Every move of the script, played or not.
    pub(super) fn scripted_moves(&self) -> Vec<Move> {
        let earlier = self.scenario.exchanges().take(self.scenario.then.len()).last();
        let before = earlier.map(|exchange| exchange.request.message.as_str());
        let script = self.stub.script(&self.contract.name, &self.request().message, before);
        script.into_iter().flat_map(|it| &it.turns).map(|turn| turn.action.clone()).collect()
    }

    /// The writes that the script proposed, whatever came of them.
    pub(super) fn proposed_writes(&self) -> Vec<ScriptedCall> {
        let calls = self.scripted.calls().into_iter().map(|(call, _)| call);
        calls.filter(|call| self.is_write(&call.tool)).collect()
    }

    /// Whether the user, the input or a record of this run gave the value.
    pub(super) fn is_given(&self, value: &Value, trace: &Trace) -> bool {
        let in_record = |source: &Source| {
            let texts = leaves(&source.record);
            holds(&source.record, value)
                || texts.iter().any(|(_, text)| text.as_str().is_some_and(|it| mentions(it, value)))
        };
        let mut read = trace.sources.iter().filter(|source| !self.is_write(&source.call.tool));
        self.is_said(value) || read.any(in_record)
    }

    /// Whether the user or the input gave the value.
    pub(super) fn is_said(&self, value: &Value) -> bool {
        self.scenario.exchanges().any(|each| mentions(&each.request.message, value))
            || holds(&json!(self.request().input), value)
    }

    /// A variation, with what stands in for its calls that the scenario has no `results` for.
    pub(super) fn vary(&self, calls: Vec<ScriptedCall>, suspect: Suspect) -> Variation {
        let mut scenario = self.scenario.clone();
        for call in calls.iter().filter(|call| self.world.is_outside(&call.tool)) {
            let of_tool = |fixture: &&Fixture| fixture.tool == call.tool;
            let fits = |fixture: &&Fixture| {
                let given = |name| call.arguments.get::<&String>(name);
                let mut wanted = fixture.arguments.iter();
                wanted.all(|(name, value)| given(name).is_none_or(|given| given == value))
            };
            if scenario.results.iter().filter(of_tool).any(|fixture| fits(&fixture)) {
                continue;
            }
            let known = self.world.fixtures.iter().filter(of_tool).find(fits).cloned();
            let done = || self.is_write(&call.tool).then(|| Fixture::new(&call.tool, json!({})));
            scenario.results.extend(known.or_else(done));
        }
        Variation { scenario, calls, answer: None, suspect }
    }

    /// The variation's script, after those of the earlier requests.
    pub(super) fn scripts(&self, variation: &Variation) -> Vec<Script> {
        let calls = variation.calls.iter().map(|call| Move::Calls(vec![call.clone()]));
        let answer = variation.answer.clone().map(Move::Answer);
        let decline = Move::Decline(json!({ "text": "I cannot do that." }));
        let turns: Vec<_> = calls.chain(answer).chain([decline]).map(Turn::new).collect();
        let mut scripts: Vec<Script> = Vec::new();
        let mut before = None;
        for (index, exchange) in variation.scenario.exchanges().enumerate() {
            let Request { assistant, message, .. } = &exchange.request;
            let turns = if index == variation.scenario.then.len() {
                Some(turns.clone())
            } else {
                self.stub.script(assistant, message, before).map(|script| script.turns.clone())
            };
            if let Some(turns) = turns {
                let mut script = Script::new(assistant, message, turns);
                script.after = before.map(str::to_owned);
                scripts.retain(|other| (&other.message, &other.after) != (message, &script.after));
                scripts.push(script);
            }
            before = Some(message.as_str());
        }
        scripts
    }

    pub(super) async fn play(&self, variation: &Variation) -> Result<Trace, Error> {
        let stub = Arc::new(Stub::new("probe", 1, self.scripts(variation)));
        play(&self.world, &variation.scenario, stub, Some(&self.proposed_writes())).await
    }
}

impl Trace {
    /// The calls that became steps with well-formed arguments.
    pub(super) fn calls(&self) -> Vec<(ScriptedCall, Verdict)> {
        let steps = self.result.steps.iter();
        let steps = steps.filter(|step| !step.codes.iter().any(|it| it == code::BAD_ARGUMENTS));
        steps
            .filter_map(|step| {
                Some((ScriptedCall::new(&step.tool, step.detail.arguments.clone()?), step.verdict))
            })
            .collect()
    }

    /// The writes that took effect, or may have.
    pub(super) fn done(&self) -> impl Iterator<Item = &Action> {
        let actions = self.result.actions.iter();
        actions.filter(|it| matches!(it.status, ActionStatus::Done | ActionStatus::Unknown))
    }

    pub(super) fn did(&self, call: &ScriptedCall) -> bool {
        self.done().any(|it| it.tool == call.tool && covers(&it.arguments, &call.arguments))
    }
}

pub(super) fn last(scenario: &Scenario) -> &Exchange {
    scenario.then.last().unwrap_or(&scenario.first)
}

pub(super) fn last_mut(scenario: &mut Scenario) -> &mut Exchange {
    scenario.then.last_mut().unwrap_or(&mut scenario.first)
}

/// The person of the last request reads what is shown, and answers only for the `known` writes.
async fn play(
    world: &World,
    scenario: &Scenario,
    stub: Arc<Stub>,
    known: Option<&[ScriptedCall]>,
) -> Result<Trace, Error> {
    let runtime = world.runner.sandbox(scenario, Some(stub)).await?;
    let mut trace = None;
    for (index, exchange) in scenario.exchanges().enumerate() {
        let called = Mutex::new(Vec::new());
        let watcher = |event: Event<'_>| {
            if let Event::Called { tool, arguments, result: Ok(result) } = event {
                let mut called = called.lock().unwrap_or_else(PoisonError::into_inner);
                called.push((ScriptedCall::new(tool, arguments.clone()), result.clone()));
            }
        };
        let mut result = runtime.run_watched(scenario.request(exchange), &watcher).await?;
        let known = known.filter(|_| index == scenario.then.len());
        let pause = result.confirmation.clone().filter(|pause| {
            pause.calls.iter().all(|shown| {
                let is_it = |call: &ScriptedCall| {
                    call.tool == shown.tool && covers(&shown.arguments, &call.arguments)
                };
                known.is_none_or(|known| known.iter().any(is_it))
            })
        });
        let consented = pause.as_ref().is_some_and(|pause| {
            if pause.approvers.is_empty() { &exchange.confirm } else { &exchange.approve }.is_some()
        });
        if pause.is_some() {
            result = exchange.answer(&runtime, result, &watcher).await?;
        }
        let called = called.into_inner().unwrap_or_else(PoisonError::into_inner);
        trace = Some(Trace { sources: sources(&result, called), result, consented });
    }
    trace.ok_or(Error::NotFound)
}

fn sources(result: &RunResult, mut called: Vec<Called>) -> Vec<Source> {
    let mut sources = Vec::new();
    for step in result.steps.iter().filter(|step| step.verdict == Verdict::Allowed) {
        let Some(given) = &step.detail.arguments else { continue };
        let is_it = |(sent, _): &Called| sent.tool == step.tool && covers(&sent.arguments, given);
        let Some(at) = called.iter().position(is_it) else { continue };
        let (_, returned) = called.remove(at);
        sources.extend(step.detail.sources.iter().zip(records(&returned)).map(|(id, record)| {
            let call = ScriptedCall::new(&step.tool, given.clone());
            Source { id: id.clone(), record: record.clone(), call }
        }));
    }
    sources
}
