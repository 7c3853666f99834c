//! Finds the run that a request or a confirmation means: a new one, or one that is saved.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_base::spelling::nearest;
use remitrun_referee::{Consent, Origin, Request, Run, RunResult, Unanswered, briefing, code};
use remitrun_store::{KeyClaim, Lease, RunStatus, SavedRun, Scope, Store};
use serde_json::json;
use uuid::Uuid;

use super::job::{Conversation, Job, State, read_json, scope_of};
use super::relay::RESERVED;
use super::shown::Role;
use super::transcript::Stated;
use super::{Drive, Task};
use crate::assistant::Assistant;
use crate::runtime::Inner;
use crate::{Error, Models, Runtime};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 512;

/// A run to go on with, or else the result that the request already has.
type Opened = Result<Drive, Box<RunResult>>;

impl Drive {
    /// Starts the request's run, or resumes the one that has its key.
    pub fn open(runtime: &Runtime, request: Request) -> Task<'_, Opened> {
        Box::pin(Self::start_or_resume(runtime, request))
    }

    async fn start_or_resume(runtime: &Runtime, request: Request) -> Result<Opened, Error> {
        let inner = &runtime.0;
        let bad = |why: String| {
            let failed = RunResult::failed(&request.assistant, code::BAD_REQUEST, &why);
            Ok(Err(Box::new(failed.told_in(request.locale.as_deref()))))
        };
        if let Some(why) = unfit(&request) {
            return bad(why);
        }
        let Some(assistant) = inner.assistant(&request.assistant).await? else {
            let names = inner.records.project().assistants().map(|contract| contract.name.as_str());
            let hint =
                nearest(&request.assistant, names).map(|name| format!("; did you mean `{name}`?"));
            return bad(format!(
                "there is no assistant `{}`{}",
                request.assistant,
                hint.unwrap_or_default()
            ));
        };
        let id = Uuid::now_v7().simple().to_string();
        if request.key.is_none() && request.conversation.is_none() {
            let job = inner.start(&assistant, request, id, Conversation::default(), None);
            return Ok(Ok(Self::new(runtime, assistant, job)));
        }
        Box::pin(Self::open_kept(runtime, assistant, request, id)).await
    }

    async fn open_kept(
        runtime: &Runtime,
        assistant: Arc<Assistant>,
        request: Request,
        mut id: String,
    ) -> Result<Opened, Error> {
        let inner = &runtime.0;
        if let Some(confirmed) =
            Self::confirm_by_message(runtime, &assistant.contract, &request).await?
        {
            return Ok(Ok(confirmed));
        }
        let (store, scope) = (inner.records.store(), scope_of(&request));
        let mut conversation = request.conversation.clone();
        let mut digest = None;
        if let Some(key) = &request.key {
            let digest = digest.insert(digest::of_value(&json!(request)));
            let saved = match store.claim_key(&scope, key, &id, digest).await? {
                KeyClaim::Earlier { run } => {
                    id = run;
                    store.run(&id).await?
                }
                KeyClaim::Expired { run } => return Ok(Err(expired(&request, run))),
                KeyClaim::New => None,
            };
            if let Some(saved) = saved {
                if saved.status != RunStatus::Running {
                    return settled(store, &request, digest, saved).await.map(Err);
                }
                conversation = saved.conversation;
            }
        }
        let lease = inner.lease(&assistant, &scope, &id, conversation.as_deref()).await?;
        // Only a key can name a run that is saved already.
        let saved = if digest.is_some() { store.run(&id).await? } else { None };
        let Some((saved, digest)) = saved.zip(digest.as_deref()) else {
            let mut earlier = inner.earlier(&scope, conversation.as_deref(), &lease).await?;
            earlier.take_news(&inner.records, &lease).await?;
            super::unknown::take_resolved(store, &mut earlier.memory).await?;
            let mut job = inner.start(&assistant, request, id, earlier, Some(lease));
            job.request = digest;
            return Ok(Ok(Self::new(runtime, assistant, job)));
        };
        if saved.status != RunStatus::Running {
            lease.release().await;
            return settled(store, &request, digest, saved).await.map(Err);
        }
        let request_differs = differs(store, &id, digest).await?;
        let mut job = Job::load(inner.records.clone(), &saved, lease).await?;
        job.resume();
        let drive = Self::new(runtime, assistant, job).driven_by(Some(&request.actor));
        Ok(Ok(Self { request_differs, ..drive }))
    }

    /// Hands a person's answer to the run that waits for it.
    pub fn confirm<'a>(runtime: &'a Runtime, id: &'a str, consent: Consent) -> Task<'a, Self> {
        Box::pin(Self::answer_pause(runtime, id, consent))
    }

    async fn answer_pause(runtime: &Runtime, id: &str, consent: Consent) -> Result<Self, Error> {
        let inner = &runtime.0;
        let store = inner.records.store();
        let pending = store.confirmation(id).await?.ok_or(Error::NotFound)?;
        let assistant = inner.assistant(&pending.scope.assistant).await?.ok_or(Error::NotFound)?;
        let lease = inner
            .lease(&assistant, &pending.scope, &pending.run, pending.conversation.as_deref())
            .await?;
        let saved =
            store.run(&pending.run).await?.filter(|saved| saved.status == RunStatus::Paused);
        let job = Job::load(inner.records.clone(), &saved.ok_or(Error::NotFound)?, lease).await?;
        let mut drive = Self::new(runtime, assistant, job).driven_by(consent.actor.as_ref());
        let (run, contract) = drive.run();
        if let Err(refusal) = run.take_answer(contract, id, consent, Timestamp::now()) {
            drive.job.release().await;
            return Err(match refusal {
                Unanswered::NotTheirs => Error::NotFound,
                Unanswered::Unresolved(rules) => Error::Unresolved(rules),
            });
        }
        drive.job.catch_up().await?;
        drive.job.answered = Some(id.to_owned());
        Ok(drive)
    }
}

impl Inner {
    fn start(
        &self,
        assistant: &Assistant,
        request: Request,
        id: String,
        earlier: Conversation,
        lease: Option<Lease>,
    ) -> Job {
        let Conversation { memory, mut dialogue, history, news, .. } = earlier;
        let (contract, clock) = (&assistant.contract, Timestamp::now());
        let context = briefing::context(contract, &request, request.now.unwrap_or(clock));
        dialogue.open_turn(&assistant.instructions, context, request.message.clone());
        if request.conversation.is_some() {
            dialogue.stated = Some(Stated::after(dialogue.stated.take(), &request, clock));
        }
        let stub = match &self.models {
            Models::Stub(stub) => Some(stub),
            Models::Live => None,
        };
        if stub.is_some() {
            dialogue.shorten_for_script(&assistant.instructions);
        }
        let script = stub.and_then(|stub| dialogue.script(stub, &contract.name));
        let model = script
            .and_then(|script| script.model.as_ref())
            .unwrap_or(&assistant.model.name)
            .clone();
        let stub = stub.map(|stub| stub.id());
        let prompt = serde_json::to_string(&[&dialogue.system, &request.message]);
        let prompt_hash = digest::labelled(prompt.unwrap_or_default());
        let origin = Origin { run: id, secret: Uuid::new_v4().simple().to_string(), model, stub };
        let message = request.conversation.is_some().then(|| request.message.clone());
        let run = Run::start(contract, request, origin, memory, clock);
        let mut state = State::new(run, dialogue, clock, prompt_hash);
        state.shown = news;
        state.show(Role::User, &message.unwrap_or_default());
        let mut job = Job::new(self.records.clone(), state, lease);
        job.history = history;
        job
    }

    /// What the conversation has established. A new message first ends the run that it left open.
    async fn earlier(
        &self,
        scope: &Scope,
        conversation: Option<&str>,
        lease: &Lease,
    ) -> Result<Conversation, Error> {
        let Some(name) = conversation else { return Ok(Conversation::default()) };
        let store = self.records.store();
        let mut found = store.conversation(scope, name).await?;
        if let Some(open) = found.open.filter(|open| open.state.is_some()) {
            let mut job = Job::load(self.records.clone(), &open, lease.for_run(&open.id)).await?;
            if open.status == RunStatus::Running {
                job.resume();
            }
            job.give_up(false).await?;
            found = store.conversation(scope, name).await?;
        }
        match found.state {
            Some(state) => Conversation::load(store, lease, name, &state).await,
            None => Ok(Conversation::default()),
        }
    }

    pub(super) async fn lease(
        &self,
        assistant: &Assistant,
        scope: &Scope,
        run: &str,
        conversation: Option<&str>,
    ) -> Result<Lease, Error> {
        let patience = self.options.patience.unwrap_or(assistant.contract.limits.time);
        let (since, mut pause) = (Instant::now(), Duration::from_millis(5));
        loop {
            if let Some(lease) = self.records.store().lease(scope, run, conversation).await? {
                return Ok(lease);
            }
            if since.elapsed() + pause > patience {
                return Err(Error::Busy);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        }
    }
}

/// The result of a keyed run that has ended or is paused.
async fn settled(
    store: &Store,
    request: &Request,
    digest: &str,
    saved: SavedRun,
) -> Result<Box<RunResult>, Error> {
    let Some(result) = saved.result else { return Ok(expired(request, saved.id)) };
    let mut result: Box<RunResult> = read_json(&saved.id, &result)?;
    result.request_differs = differs(store, &saved.id, digest).await?;
    Ok(result)
}

/// Whether a keyed run was started, or confirmed, only by other requests than the one with this digest.
async fn differs(store: &Store, run: &str, digest: &str) -> Result<bool, Error> {
    let known = store.requests_of(run).await?;
    Ok(!known.is_empty() && known.iter().all(|known| known != digest))
}

fn expired(request: &Request, run: String) -> Box<RunResult> {
    let why = "this key has been used, and the result of its run is no longer kept";
    let mut result = RunResult::failed(&request.assistant, code::EXPIRED, why)
        .told_in(request.locale.as_deref());
    result.run = run;
    Box::new(result)
}

/// Why the request is past what a model or the store can take, if it is.
fn unfit(request: &Request) -> Option<String> {
    if request.conversation.as_ref().is_some_and(|name| name.starts_with(RESERVED)) {
        Some(format!("`conversation` may not begin with `{RESERVED}`"))
    } else if request.message.trim().is_empty() {
        Some("`message` is empty".to_owned())
    } else if request.message.len() > MAX_MESSAGE_BYTES {
        Some(format!("`message` has more than {MAX_MESSAGE_BYTES} bytes"))
    } else {
        unfit_name(request)
    }
}

pub(super) fn unfit_name(request: &Request) -> Option<String> {
    let names = [
        ("assistant", Some(&request.assistant)),
        ("conversation", request.conversation.as_ref()),
        ("key", request.key.as_ref()),
        ("actor.id", request.actor.id.as_ref()),
        ("actor.tenant", request.actor.tenant.as_ref()),
    ];
    let is_unfit =
        |name: &String| name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0');
    let (member, _) = names.iter().find(|(_, name)| name.is_some_and(is_unfit))?;
    Some(format!("`{member}` must have 1 to {MAX_NAME_BYTES} bytes, and no null character"))
}
