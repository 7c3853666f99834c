//! One request of an agent: asks the model until the referee lets a reply through, or ends the turn.

use std::collections::HashSet;

use remitrun_models::proxy::{self, Asked, HeaderMap, Outlet, Refusal, Whole};
use remitrun_models::{Arguments, Usd, recorded};
use remitrun_referee::transcript::{self, Decision, Proxied, Transcript};
use remitrun_referee::{Actor, Call, Code, Contract, Request, Verdict};
use remitrun_store::{LogEntry, Settling};
use serde_json::Value;
use tokio::time::Instant;

use super::ask::provider_name;
use super::client::Client;
use super::history::{History, Pause};
use super::keep::Given;
use super::offered::Offer;
use super::{Failure, ProxyRequest};
use crate::guard::quotas::{Handover, count_quotas};
use crate::guard::{check_id, log_entry};
use crate::{GuardMode, Runtime};

pub(super) struct Exchange<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) contract: &'a Contract,
    pub(super) mode: GuardMode,
    pub(super) actor: Actor,
    pub(super) asked: Asked,
    pub(super) headers: HeaderMap,
    pub(super) history: History,
    pub(super) judged: Proxied<'a>,
    pub(super) outlet: Outlet,
    pub(super) client: &'a mut Client,
    pub(super) entry: &'a mut LogEntry,
    /// The latest request's settlement, which shares a transaction with the next reservation or the log.
    pub(super) settling: &'a mut Option<Settling>,
    pub(super) deadline: Instant,
    /// What this request has cost, unless its model has no price.
    pub(super) cost: Option<Usd>,
    /// The first step of the reply that was handed over, if one was.
    handed_over: Option<usize>,
}

/// Gives all that the client has not been sent yet.
pub(super) async fn answer(
    runtime: &Runtime,
    contract: &Contract,
    request: ProxyRequest,
    client: &mut Client,
    entry: &mut LogEntry,
    settling: &mut Option<Settling>,
) -> Result<Vec<u8>, Failure> {
    let mut exchange =
        Box::pin(Exchange::open(runtime, contract, request, client, entry, settling)).await?;
    let ending = exchange.go().await;
    let Exchange { entry, judged, handed_over, mode, cost, .. } = exchange;
    let (steps, limit) = (judged.steps(), entry.reason.take());
    let first = handed_over.filter(|_| ending.is_ok()).unwrap_or(steps.len());
    log_entry::complete(entry, contract, steps, first, mode);
    entry.reason = limit.or(entry.reason.take());
    entry.spent.cost_usd = cost.map(|cost| cost.to_string());
    ending
}

impl<'a> Exchange<'a> {
    async fn open(
        runtime: &'a Runtime,
        contract: &'a Contract,
        ProxyRequest { api, body, headers, request, mode }: ProxyRequest,
        client: &'a mut Client,
        entry: &'a mut LogEntry,
        settling: &'a mut Option<Settling>,
    ) -> Result<Self, Failure> {
        if let Err(why) = check_id(request.conversation.as_deref()) {
            entry.conversation = None;
            return Err(Refusal::bad_request(format!("in `Remit-Conversation`, {why}")).into());
        }
        let (mut asked, given) = Asked::read(api, &body)?;
        drop(body);
        asked.check(contract.evidence.text)?;
        client.streams = asked.streams();
        entry.model = format!("{}/{}", provider_name(&contract.model), asked.model());
        let mut history = History::of(runtime, contract, &request, mode, &mut asked, given).await?;
        entry.conversation.clone_from(&history.conversation);

        let actor = request.actor.clone();
        let transcript = transcript(contract, request, &asked, &history)?;
        entry.prompt_hash = transcript.digest_of_words();
        let judged =
            Proxied::new(contract, transcript, entry.time).map_err(Refusal::bad_request)?;
        if mode == GuardMode::Enforce {
            asked.fit_tools(&mut history.view, &Offer(contract, &judged))?;
            if contract.answer.is_some() && !contract.takes_small_talk() && !asked.offers("answer")
            {
                let why = "the contract has `answer` fields, and the agent offers no tool `answer`; for plain text, use `evidence.text`";
                return Err(Refusal::bad_request(why).into());
            }
        }
        let far = || Instant::now() + std::time::Duration::from_secs(u32::MAX.into());
        let deadline = Instant::now().checked_add(contract.limits.time).unwrap_or_else(far);
        let (outlet, cost, handed_over) = (Outlet::new(&asked), Some(Usd::default()), None);
        Ok(Self {
            runtime,
            contract,
            mode,
            actor,
            asked,
            headers,
            history,
            judged,
            outlet,
            client,
            entry,
            settling,
            deadline,
            cost,
            handed_over,
        })
    }

    async fn go(&mut self) -> Result<Vec<u8>, Failure> {
        if let Some(body) = self.history.repeated.take() {
            return self.repeat(body);
        }
        loop {
            let first = self.judged.steps().len();
            let mut run = self.entry.run.clone();
            let (mut whole, decision, is_new) = match self.history.pause.take() {
                Some(Pause { reply, shown, run: asked_in, .. }) => {
                    run = asked_in;
                    let whole = Whole::new(self.asked.api, reply).map_err(Refusal::from)?;
                    let decision = self.judged.confirm(shown, &whole.words(), calls(&whole));
                    (whole, decision, false)
                }
                None => match self.ask().await? {
                    Ok(mut whole) => {
                        let decision = self.judge(&mut whole)?;
                        (whole, decision, true)
                    }
                    Err(limit) => return Box::pin(self.stop(limit)).await,
                },
            };
            let decision = Box::pin(self.count_quotas(first, &run, decision)).await?;
            let paused_at = self.history.view.len();
            let is_unfinished = whole.reply.cut_off && !whole.reply.calls.is_empty();
            // A reply whose calls the provider would not take back stays out of the model's history.
            if !matches!(decision, Decision::End(_)) && !is_unfinished {
                self.take_into_view(&whole, is_new);
            }
            let given = match decision {
                Decision::HandOver(arguments) => {
                    self.handed_over = Some(first);
                    let is_filled = fill(&mut whole, arguments);
                    if !is_new {
                        whole.reissue(&self.own_id());
                    }
                    Given::Reply { whole, is_amended: is_filled || paused_at > self.history.start }
                }
                Decision::Ask { question, shown, declined } => {
                    let before = self.history.view[self.history.turn_start..paused_at].to_vec();
                    self.give_results(&whole, declined);
                    let pause = Pause {
                        question: question.clone(),
                        before,
                        reply: whole.body().clone(),
                        shown,
                        run,
                        spent: self.history.spent,
                    };
                    Given::Question(
                        self.own_words(&question, is_new.then_some(&whole)),
                        Box::new(pause),
                    )
                }
                Decision::End(words) => self.closing(&words, is_new.then_some(&whole)),
                Decision::Answer(results) => {
                    self.give_results(&whole, results);
                    self.withdraw()?;
                    continue;
                }
                Decision::Tell(why) => {
                    self.history.view.push(proxy::note(&why));
                    self.withdraw()?;
                    continue;
                }
            };
            return Box::pin(self.give(given)).await;
        }
    }

    fn judge(&mut self, whole: &mut Whole) -> Result<Decision, Refusal> {
        if self.mode == GuardMode::Shadow {
            self.judged.judge(&whole.words(), calls(whole));
            return Ok(Decision::HandOver(Vec::new()));
        }
        whole.check(&Offer(self.contract, &self.judged))?;
        if whole.reply.calls.is_empty() {
            return Ok(self.judged.judge(&whole.words(), Vec::new()));
        }
        if whole.reply.cut_off {
            return Ok(self.judged.judge_cut_off());
        }
        // A call's id is its idempotency key, and some servers give none or repeat one.
        let mut taken: HashSet<_> =
            proxy::call_ids_in(&self.history.view).map(str::to_owned).collect();
        for (position, id) in whole.call_ids().into_iter().enumerate() {
            if id.is_empty() || !taken.insert(id) {
                whole.set_call_id(position, format!("call_{}", uuid::Uuid::now_v7().simple()));
            }
        }
        Ok(self.judged.judge(&whole.words(), calls(whole)))
    }

    /// Counts the writes of the reply whose steps begin at `first`. They are known by the `run` that
    /// got the reply, so that a yes which is sent twice counts once.
    async fn count_quotas(
        &mut self,
        first: usize,
        run: &str,
        decision: Decision,
    ) -> Result<Decision, Failure> {
        let steps = &mut self.judged.steps_mut()[first..];
        let may_go = matches!(decision, Decision::HandOver(_) | Decision::Ask { .. });
        if !may_go || steps.iter().all(|step| step.portions.is_empty()) {
            return Ok(decision);
        }
        (0..).zip(&mut *steps).for_each(|(place, step)| step.key = Some(format!("{run}-{place}")));
        let is_enforced = self.mode == GuardMode::Enforce;
        let handover = if is_enforced { Handover::WholeReply } else { Handover::EachCall };
        count_quotas(self.runtime.records().store(), steps, handover).await?;
        let (count, lacks_room) =
            (steps.len(), steps.iter().any(|step| step.verdict == Verdict::Rejected));
        Ok(if is_enforced && lacks_room { self.judged.decide_again(count) } else { decision })
    }

    fn take_into_view(&mut self, whole: &Whole, is_new: bool) {
        let history = &mut self.history;
        // After a yes, a provider that keeps the history has the reply already.
        if is_new || self.asked.continues().is_none() {
            history.view.extend(whole.messages());
        }
        if is_new && self.asked.is_kept() {
            (history.held, history.upstream) = (history.view.len(), Some(whole.id().to_owned()));
        }
    }

    fn give_results(&mut self, whole: &Whole, results: Vec<String>) {
        let ids = whole.reply.calls.iter().map(|call| call.id.as_str());
        self.history.view.extend(proxy::results(self.asked.api, ids.zip(results)));
    }

    /// Drops a rejected reply, before the model is asked again.
    fn withdraw(&mut self) -> Result<(), Refusal> {
        self.client.send(self.outlet.withdraw());
        match self.client.has_hung_up() {
            true => Err(Refusal::new(499, "hung_up", "the client has hung up")),
            false => Ok(()),
        }
    }

    async fn stop(&mut self, limit: Code) -> Result<Vec<u8>, Failure> {
        self.entry.reason = Some(limit.as_str().to_owned());
        let given = self.closing(&self.judged.stopped(limit), None);
        self.give(given).await
    }

    /// Remit's last words on a request. The model learns of them, and is not led to take them for its own.
    fn closing(&mut self, words: &str, instead_of: Option<&Whole>) -> Given {
        self.history
            .view
            .push(proxy::note(&format!("The request was ended, and the user was told: {words}")));
        Given::Closing(self.own_words(words, instead_of))
    }

    fn own_words(&mut self, words: &str, instead_of: Option<&Whole>) -> Whole {
        self.client.send(self.outlet.withdraw());
        let mut whole = Whole::of_words(self.asked.api, &self.own_id(), self.asked.model(), words);
        instead_of.into_iter().for_each(|reply| whole.charge_as(reply));
        whole
    }

    fn own_id(&self) -> String {
        format!("remit{}", self.entry.run)
    }

    /// Gives the write that an earlier request with the same history was handed.
    pub(super) fn repeat(&mut self, body: Value) -> Result<Vec<u8>, Failure> {
        self.handed_over = None;
        self.entry.more.insert("repeated".to_owned(), true.into());
        self.outlet = Outlet::new(&self.asked);
        let whole = Whole::new(self.asked.api, body).map_err(Refusal::from)?;
        self.name_conversation(&whole);
        Ok(self.outlet.finish(&whole))
    }
}

fn transcript(
    contract: &Contract,
    request: Request,
    asked: &Asked,
    history: &History,
) -> Result<Transcript, Refusal> {
    let mut messages = recorded::read_proxied(&history.view).map_err(Refusal::bad_request)?;
    // The reply that the user has said yes to is about to be judged again.
    if history.pause.is_some() && asked.continues().is_some() {
        messages.pop();
    }
    messages.splice(..0, asked.instructions());
    let entries = transcript::entries(messages, &[], &contract.failure_patterns);
    Ok(Transcript { id: None, request, final_tools: Vec::new(), entries })
}

fn calls(whole: &Whole) -> Vec<Call> {
    whole.reply.calls.iter().map(crate::driver::proposed).collect()
}

/// Gives each call the arguments that the referee allowed, and says if any differ from the model's.
fn fill(whole: &mut Whole, allowed: Vec<Value>) -> bool {
    let mut is_filled = false;
    for (position, allowed) in allowed.into_iter().enumerate() {
        let (Value::Object(allowed), given) = (allowed, &whole.reply.calls[position].arguments)
        else {
            continue;
        };
        let Arguments::Json(given @ Value::Object(members)) = given else { continue };
        let mut arguments = members.clone();
        // A strict schema makes a model write null for what it leaves out, and the agent expects that.
        arguments.retain(|name, value| value.is_null() || allowed.contains_key(name));
        arguments.extend(allowed);
        let arguments = Value::Object(arguments);
        if *given != arguments {
            whole.set_arguments(position, arguments);
            is_filled = true;
        }
    }
    is_filled
}
