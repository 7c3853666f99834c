//! The table that every call goes through. The first check that fails gives the code.

mod approvers;
mod arguments;
mod authorization;
mod gate;
mod quotas;
mod repeats;
mod request;
mod sources;
mod unstated;

use jiff::ZonedDateTime;
use remitrun_rules::{Finding, Resolution};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{Facts, Proposal};
use crate::json::listed;
use crate::memory::{Memory, Sent};
use crate::{Check, Clearance, Code, Contract, Effect, Path, Request, Tool, UntracedValue, origin};

pub(crate) use approvers::Endorsement;
pub use quotas::Portion;
pub(crate) use repeats::Repeat;
pub(crate) use request::{check_closed_set, check_input, missing_input, outside_name};
pub(crate) use unstated::Unstated;

/// All that a check may look at: the contract and the facts, with the much-used parts at hand.
pub(crate) struct Situation<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) facts: &'a Facts,
    pub(crate) request: &'a Request,
    pub(crate) memory: &'a Memory,
    pub(crate) now: ZonedDateTime,
    /// The request's actor and input, as roots of paths.
    pub(crate) actor: Value,
    pub(crate) input: Value,
}

/// What every `check_*` gives: `Ok` if it passes, and otherwise why it does not.
pub(crate) type Checked<Why = Rejection> = Result<(), Why>;

/// The failure of a check that rejects nothing by itself, so that the model is told no reason.
#[derive(Debug)]
pub(crate) struct Unmet;

pub(crate) fn require(condition: bool) -> Checked<Unmet> {
    if condition { Ok(()) } else { Err(Unmet) }
}

/// Why a proposal is rejected, in words that tell the model what to do instead.
#[derive(Debug)]
pub(crate) struct Rejection {
    pub(crate) code: Code,
    pub(crate) why: String,
    /// The words of a text that it is about.
    pub(crate) words: Vec<String>,
}

/// A call, as far as the checks have worked it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Vetted {
    /// The model's arguments with the bound ones.
    pub(crate) proposed: Value,
    /// Those with the computed ones: what the back end gets.
    pub(crate) arguments: Value,
    /// The id of the source that it alters.
    pub(crate) changes: Option<String>,
    pub(crate) original: Value,
    pub(crate) findings: Vec<Finding>,
    pub(crate) commands: Vec<Value>,
    #[serde(default)]
    pub(crate) clearance: Clearance,
    /// The `grounded` paths that a person must vouch for.
    #[serde(default)]
    pub(crate) untraced: Vec<String>,
    /// The values that lack their origin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) untraced_values: Vec<UntracedValue>,
    /// Whether its tool is not a write.
    #[serde(default)]
    pub(crate) changes_nothing: bool,
    /// Set if it is a write that repeats an earlier one.
    #[serde(default)]
    pub(crate) repeats: Option<Repeat>,
    /// Which of the grants that are left covers it.
    pub(crate) grant: Option<usize>,
    /// The roles that it waits for, once its actor has authorized it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) approvers: Vec<String>,
    /// What it takes of each of its tool's quotas.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) portions: Vec<Portion>,
    /// The approver who let it go ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approved_by: Option<String>,
}

/// What a person has agreed to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(crate) shown: Vetted,
    pub(crate) resolutions: Vec<Resolution>,
}

/// How recent the record is that a write alters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Original {
    /// It must be read again before the rules see it.
    #[default]
    Stale,
    /// The latest record is to be used.
    Latest,
    /// Reading it again failed.
    Gone,
}

/// What the table makes of a call.
pub(crate) enum Ruling {
    Allow,
    /// A person must confirm it: the actor, or else one of the call's `approvers`.
    Await,
    /// This read must be repeated first.
    Reread(Sent),
    Reject(Rejection),
}

impl Rejection {
    pub(crate) fn new(code: Code, why: impl Into<String>) -> Self {
        Self { code, why: why.into(), words: Vec::new() }
    }

    pub(crate) fn of_words(code: Code, why: String, words: Vec<String>) -> Self {
        Self { code, why, words }
    }
}

impl Vetted {
    pub(crate) fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    pub(crate) fn is_blocked_by(&self, rule: &str) -> bool {
        self.blocking().any(|finding| finding.rule == rule)
    }

    /// The codes of its step while it waits for a person.
    pub(crate) fn awaiting_codes(&self) -> Vec<String> {
        self.untraced_values.iter().take(1).map(|_| Code::Untraced.to_string()).collect()
    }

    /// Completes the clearance with what the table has decided.
    fn note_ruling(&mut self, tool: &Tool, ruling: &Ruling) {
        let Clearance { capability, permission, authorization } = &mut self.clearance;
        match ruling {
            Ruling::Reject(Rejection { code: Code::Unavailable, .. }) => *capability = Check::Fail,
            Ruling::Reject(Rejection { code: Code::NotPermitted, .. }) => *permission = Check::Fail,
            Ruling::Reject(Rejection { code: Code::NotAuthorized, .. }) => {
                *authorization = Check::Fail
            }
            Ruling::Allow if tool.effect == Effect::Write => *authorization = Check::Pass,
            _ if self.grant.is_some() => *authorization = Check::Pass,
            _ => {}
        }
    }
}

impl<'a> Situation<'a> {
    pub(crate) fn new(contract: &'a Contract, facts: &'a Facts) -> Self {
        let Facts { request, memory, now, .. } = facts;
        Self {
            contract,
            facts,
            request,
            memory,
            now: now.to_zoned_datetime(contract.timezone.clone()),
            actor: serde_json::to_value(&request.actor).unwrap_or_default(),
            input: Value::Object(request.input.clone()),
        }
    }

    /// The call with its bound arguments and the id of the source that it alters, before any check.
    pub(crate) fn prepare(&self, tool: &Tool, proposal: &Proposal) -> Vetted {
        let mut arguments = proposal.call.arguments.clone();
        self.bind_arguments(tool, &mut arguments);
        Vetted {
            changes: tool.changes.as_ref().and_then(|id| id.render(&self.roots(&arguments))),
            changes_nothing: tool.effect != Effect::Write,
            proposed: arguments.clone(),
            arguments,
            ..Vetted::default()
        }
    }

    pub(crate) fn vet(&self, tool: &Tool, proposal: &Proposal) -> (Ruling, Vetted) {
        let mut call = self.prepare(tool, proposal);
        let ruling = self.run_checks(tool, proposal, &mut call).unwrap_or_else(Ruling::Reject);
        call.note_ruling(tool, &ruling);
        (ruling, call)
    }

    fn run_checks(
        &self,
        tool: &Tool,
        proposal: &Proposal,
        call: &mut Vetted,
    ) -> Result<Ruling, Rejection> {
        let (setting, approval) = (self.facts.setting, proposal.approval.as_ref());
        let original = if setting.can_read_again() { proposal.original } else { Original::Latest };

        self.check_arguments(tool, &proposal.call.arguments)?;
        check_capability(tool)?;
        call.clearance.capability = Check::Pass;
        self.check_roles(tool)?;
        self.check_bound(tool)?;
        call.clearance.permission = Check::Pass;
        call.repeats = self.repeat_of(tool, call);
        repeats::check_duplicate(tool, call)?;
        self.check_read_only(tool)?;
        call.grant = authorization::covering_grant(&self.facts.tally.grants, tool, &call.proposed);
        authorization::check_grant(tool, call)?;
        self.check_tool_calls()?;
        self.check_reads(tool)?;
        self.check_requires(tool, call)?;
        self.check_changes(tool, original, proposal.reread_error.as_deref(), call)?;
        self.check_reread(original, call)?;
        if setting.hears_the_user() {
            self.check_grounded(tool, call)?;
        } else {
            call.untraced = self.ungrounded(tool, call).map(|(path, _)| path.to_string()).collect();
        }
        call.untraced_values = self.trace(tool, call);
        origin::check_traced(tool, call)?;

        if let Some(source) = call.changes.as_deref().and_then(|id| self.memory.trusted(id)) {
            if let (Original::Stale, Some(read)) = (original, &source.last_read) {
                return Ok(Ruling::Reread(read.clone()));
            }
            call.original = source.record.clone();
        }
        let ruling = self.authorize(tool, proposal, call)?;
        // Two proposals may differ only in a value that the rules then compute.
        if call.arguments != call.proposed {
            call.repeats = self.repeat_of(tool, call).or(call.repeats);
            repeats::check_duplicate(tool, call)?;
        }
        self.check_quotas(tool, call)?;
        if authorization::check_vouched(approval, call).is_err() {
            // It is the actor who vouches for a value, and that comes before any approval.
            call.approvers.clear();
            return Ok(Ruling::Await);
        }
        Ok(ruling)
    }

    /// What a tool's `summary` may show of a call.
    pub(crate) fn summary_roots<'v>(&'v self, call: &'v Vetted) -> [(&'static str, &'v Value); 4] {
        let Vetted { arguments, original, .. } = call;
        [
            ("args", arguments),
            ("original", original),
            ("actor", &self.actor),
            ("input", &self.input),
        ]
    }

    fn roots<'v>(&'v self, arguments: &'v Value) -> [(&'static str, &'v Value); 3] {
        [("args", arguments), ("actor", &self.actor), ("input", &self.input)]
    }

    pub(crate) fn check_roles(&self, tool: &Tool) -> Checked {
        if tool.roles.is_empty()
            || self.unstated().actor
            || tool.roles.iter().any(|role| self.request.actor.roles.contains(role))
        {
            return Ok(());
        }
        let why = format!(
            "`{}` is only for the roles {}. Do not try it again; tell the user.",
            tool.name,
            listed(&tool.roles)
        );
        Err(Rejection::new(Code::NotPermitted, why))
    }

    fn check_bound(&self, tool: &Tool) -> Checked {
        let is_missing = |path: &&Path| self.bound_value(path).is_none() && !self.is_unstated(path);
        let Some(path) = tool.bind.values().rfind(is_missing) else { return Ok(()) };
        let why = format!(
            "This tool needs `{path}`, which the request does not have. Do not try it again; tell the user."
        );
        Err(Rejection::new(Code::NotPermitted, why))
    }

    fn check_tool_calls(&self) -> Checked {
        let limit = self.contract.limits.tool_calls;
        if self.facts.tally.tool_calls < limit {
            return Ok(());
        }
        let why = format!(
            "All {limit} tool calls are spent. Finish with what you have read, or hand off."
        );
        Err(Rejection::new(Code::ToolCallLimit, why))
    }

    fn check_reads(&self, tool: &Tool) -> Checked {
        match self.contract.limits.reads {
            Some(limit) if tool.effect == Effect::Read && self.facts.tally.reads >= limit => {
                let why = format!(
                    "All {limit} reads are spent. Go on with what you have read, or hand off."
                );
                Err(Rejection::new(Code::ReadLimit, why))
            }
            _ => Ok(()),
        }
    }
}

fn check_capability(tool: &Tool) -> Checked {
    if tool.enabled {
        return Ok(());
    }
    Err(Rejection::new(
        Code::Unavailable,
        format!("`{}` is switched off. Go on without it, or hand off.", tool.name),
    ))
}
