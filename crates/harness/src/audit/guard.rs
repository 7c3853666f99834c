//! Judges the calls that another agent is about to make, and logs the verdicts.

use std::time::Instant;

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_referee::transcript::{Entry, Transcript};
use remitrun_referee::{Contract, Effect};
use remitrun_runtime::{Records, Verdict};
use remitrun_store::{self as store, LogEntry, LogStep};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::messages::id_text;
use super::{Audit, Conversation, Judged};

/// The outcome of the guard's entries in the run log.
pub const GUARDED: &str = "guarded";
/// The longest id of a conversation, in bytes. It goes in the log.
const MAX_ID_BYTES: usize = 256;

/// Why the guard gives no verdict. No call may then be made.
///
/// It is exhaustive, so that a server must say how it answers each cause.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    /// The conversation cannot be judged as it is.
    #[error("{0}")]
    BadRequest(String),
    /// The verdicts could not be logged.
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// The guard's answer.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Guarded {
    remit: u32,
    /// The id of its entry in the run log.
    run: String,
    assistant: String,
    version: u32,
    contract: String,
    steps: Vec<GuardedStep>,
}

#[derive(Clone, Debug, Serialize)]
struct GuardedStep {
    #[serde(flatten)]
    judged: Judged,
    arguments: Option<Value>,
    idempotency_key: Option<String>,
    /// What to give the model as the result of a call that is not made.
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<Value>,
    /// In shadow mode, what the verdict would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    shadow: Option<Value>,
}

/// Judges the last message of a conversation with the assistant that its request names.
///
/// In `shadow` mode the verdicts are logged, and every call is allowed as the model made it.
pub async fn guard(
    records: &Records,
    conversation: Conversation,
    shadow: bool,
) -> Result<Guarded, GuardError> {
    let (started, time) = (Instant::now(), Timestamp::now());
    let (project, name) = (records.project(), &conversation.request.assistant);
    let (Some(contract), Some(audit)) = (project.assistant(name), Audit::new(project, name)) else {
        return Err(GuardError::BadRequest(format!("unknown assistant `{name:.64}`")));
    };
    let asked = Asked::read(&audit, conversation).map_err(GuardError::BadRequest)?;
    let steps =
        audit.auditor.guard(asked.transcript.clone(), time).map_err(GuardError::BadRequest)?;

    let mut entry = asked.log_entry(contract, &steps, shadow);
    entry.time = time;
    entry.spent.ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
    records.store().append_log(&entry).await?;

    let steps = steps
        .into_iter()
        .enumerate()
        .map(|(place, step)| asked.answer(contract, place, step, shadow));
    Ok(Guarded {
        remit: 1,
        run: entry.run,
        assistant: contract.name.clone(),
        version: contract.version,
        contract: contract.digest.clone(),
        steps: steps.collect(),
    })
}

struct Asked {
    conversation: Option<String>,
    transcript: Transcript,
    /// The digest of all the user's messages, which tells one run of the conversation from another.
    words: String,
}

impl Asked {
    fn read(audit: &Audit, conversation: Conversation) -> Result<Self, String> {
        let (id, count) = (id_text(conversation.id.clone()), conversation.messages.len());
        if id.len() > MAX_ID_BYTES || id.contains('\0') {
            return Err(format!("`id` has more than {MAX_ID_BYTES} bytes, or a NUL"));
        }
        let transcript = conversation.into_transcript(&audit.failures)?;
        let last_reply = match transcript.entries.last() {
            Some(Entry::Calls(calls)) => calls.last().map(|(index, _)| *index),
            Some(Entry::Text(index, _)) => Some(*index),
            _ => None,
        };
        if last_reply.is_none_or(|index| index + 1 != count) {
            return Err("the last message must be the assistant's, with calls or text".to_owned());
        }
        let words = transcript.entries.iter().filter_map(|entry| match entry {
            Entry::User(words) => Some(words.as_str()),
            _ => None,
        });
        let words = digest::of_value(&words.collect());
        Ok(Self { conversation: Some(id).filter(|id| !id.is_empty()), transcript, words })
    }

    fn answer(
        &self,
        contract: &Contract,
        place: usize,
        mut judged: Judged,
        shadow: bool,
    ) -> GuardedStep {
        let mut would = None;
        if shadow {
            would = Some(
                json!({ "verdict": judged.verdict, "codes": std::mem::take(&mut judged.codes) }),
            );
            (judged.verdict, judged.summary, judged.why) = (Verdict::Allowed, None, None);
            judged.commands.clear();
            judged.arguments = match self.transcript.entries.last() {
                Some(Entry::Calls(calls)) => {
                    calls.get(place).map(|(_, call)| call.arguments.clone())
                }
                _ => None,
            };
        }
        let is_write =
            contract.tools.get(&judged.tool).is_some_and(|tool| tool.effect == Effect::Write);
        GuardedStep {
            idempotency_key: (is_write && judged.arguments.is_some())
                .then(|| self.key(place, &judged)),
            message: judged.words(),
            arguments: judged.arguments.take(),
            summary: judged.summary.take(),
            commands: std::mem::take(&mut judged.commands),
            shadow: would,
            judged,
        }
    }

    /// The same for one write in one run, however often it is asked about or proposed.
    ///
    /// It is made from the model's arguments, since a computed one may follow the clock.
    fn key(&self, place: usize, step: &Judged) -> String {
        let request = &self.transcript.request;
        let given = match self.transcript.entries.last() {
            Some(Entry::Calls(calls)) => calls.get(place).map(|(_, call)| &call.arguments),
            _ => None,
        };
        // With no id, only the call's own tells two conversations with the same words apart.
        let call = self.conversation.is_none().then_some(&step.call_id);
        let scope =
            json!([request.assistant, request.actor.tenant, request.actor.id, request.input]);
        let whole = digest::of_value(&json!([
            scope,
            self.conversation,
            call,
            self.words,
            step.tool,
            given
        ]));
        whole.trim_start_matches("sha256:").chars().take(32).collect()
    }

    /// It holds no prompt, answer, argument or tool result.
    fn log_entry(&self, contract: &Contract, steps: &[Judged], shadow: bool) -> LogEntry {
        let passed = steps.iter().filter(|step| shadow || step.verdict != Verdict::Rejected);
        let tools: Vec<_> = passed.filter_map(|step| contract.tools.get(&step.tool)).collect();
        let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let step = |step: &Judged| {
            LogStep::new(step.tool.clone(), step.verdict.to_string(), step.codes.clone())
        };
        let findings = steps.iter().flat_map(Judged::blocking).map(|finding| finding.code.as_str());
        let more = [
            ("version", json!(contract.version)),
            ("shadow", json!(shadow)),
            ("findings", findings.collect()),
        ];
        let actor = &self.transcript.request.actor;
        let mut entry = LogEntry::default();
        entry.run = uuid::Uuid::now_v7().simple().to_string();
        entry.conversation = self.conversation.clone();
        entry.assistant = contract.name.clone();
        entry.contract = contract.digest.clone();
        entry.model = contract.model.clone();
        entry.actor = actor.id.clone();
        entry.tenant = actor.tenant.clone();
        entry.prompt_hash = self.words.clone();
        entry.tools = tools.iter().map(|tool| tool.name.clone()).collect();
        entry.steps = steps.iter().map(step).collect();
        entry.outcome = GUARDED.to_owned();
        entry.reason = steps.iter().find_map(|step| step.codes.first().cloned());
        entry.spent.attempts = count(steps.len());
        entry.spent.tool_calls = count(tools.len());
        entry.spent.reads = count(tools.iter().filter(|tool| tool.effect == Effect::Read).count());
        entry.spent.cost_usd = Some("0".to_owned());
        entry.more =
            more.into_iter().map(|(name, value)| (name.to_owned(), value)).collect::<Map<_, _>>();
        entry
    }
}
