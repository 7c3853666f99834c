//! The table that every call goes through. The first check that fails gives the code.

mod arguments;
mod authorization;
mod gate;
mod sources;
mod unstated;

use jiff::ZonedDateTime;
use remitrun_rules::{Finding, Resolution};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{equal, listed};
use crate::memory::{Memory, Sent};
use crate::{Check, Clearance, Contract, Effect, Grant, Request, Tool, code};

pub(crate) use arguments::drop_null_options;
pub(crate) use unstated::Unstated;

/// All that a check may look at.
pub(crate) struct Situation<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) request: &'a Request,
    pub(crate) memory: &'a Memory,
    pub(crate) now: ZonedDateTime,
    /// The request's actor and input, as roots of paths.
    pub(crate) actor: Value,
    pub(crate) input: Value,
    pub(crate) unstated: Unstated,
    /// Whether a `grounded` value that cannot be traced goes to a person, and is not rejected.
    pub(crate) asks_if_untraced: bool,
}

/// What a run has used up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) attempts: u32,
    pub(crate) tool_calls: u32,
    pub(crate) reads: u32,
    /// The grants that are left.
    pub(crate) grants: Vec<Grant>,
    /// The writes done, each as proposed and as sent.
    done: Vec<Sent>,
}

/// Why a proposal is rejected, in words that tell the model what to do instead.
#[derive(Debug)]
pub(crate) struct Rejection {
    pub(crate) code: &'static str,
    pub(crate) why: String,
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
    /// Whether its tool is not a write.
    #[serde(default)]
    pub(crate) changes_nothing: bool,
    /// Which of the grants that are left covers it.
    grant: Option<usize>,
}

/// What a person has agreed to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(crate) shown: Vetted,
    pub(crate) resolutions: Vec<Resolution>,
}

/// A call to vet.
pub(crate) struct Candidate<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Value,
    pub(crate) approval: Option<&'a Approval>,
    pub(crate) original: Original,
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
    /// A person must confirm it.
    Await,
    /// This read must be repeated first.
    Reread(Sent),
    Reject(Rejection),
}

impl Rejection {
    pub(crate) fn new(code: &'static str, why: impl Into<String>) -> Self {
        Self { code, why: why.into() }
    }
}

impl Vetted {
    /// Completes the clearance with what the table has decided.
    fn note_ruling(&mut self, tool: &Tool, ruling: &Ruling) {
        let Clearance { capability, permission, authorization } = &mut self.clearance;
        match ruling {
            Ruling::Reject(Rejection { code: code::UNAVAILABLE, .. }) => *capability = Check::Fail,
            Ruling::Reject(Rejection { code: code::NOT_PERMITTED, .. }) => {
                *permission = Check::Fail
            }
            Ruling::Reject(Rejection { code: code::NOT_AUTHORIZED, .. }) => {
                *authorization = Check::Fail
            }
            Ruling::Allow if tool.effect == Effect::Write => *authorization = Check::Pass,
            _ if self.grant.is_some() => *authorization = Check::Pass,
            _ => {}
        }
    }
}

impl Tally {
    pub(crate) fn new(grants: Vec<Grant>) -> Self {
        Self { grants, ..Self::default() }
    }

    /// Charges an allowed call, whatever comes of it.
    pub(crate) fn charge(&mut self, tool: &Tool, call: &Vetted) {
        self.tool_calls += 1;
        self.reads += u32::from(tool.effect == Effect::Read);
        if let Some(grant) = call.grant.filter(|grant| *grant < self.grants.len()) {
            self.grants.remove(grant);
        }
    }

    pub(crate) fn note_done(&mut self, tool: &str, call: &Vetted) {
        let both = [&call.proposed, &call.arguments];
        self.done.extend(
            both.map(|arguments| Sent { tool: tool.to_owned(), arguments: arguments.clone() }),
        );
    }
}

impl<'a> Situation<'a> {
    pub(crate) fn new(
        contract: &'a Contract,
        request: &'a Request,
        memory: &'a Memory,
        now: jiff::Timestamp,
    ) -> Self {
        Self {
            contract,
            request,
            memory,
            now: now.to_zoned_datetime(contract.timezone.clone()),
            actor: serde_json::to_value(&request.actor).unwrap_or_default(),
            input: Value::Object(request.input.clone()),
            unstated: Unstated::default(),
            asks_if_untraced: false,
        }
    }

    pub(crate) fn vet(&self, tally: &Tally, candidate: &Candidate<'_>) -> (Ruling, Vetted) {
        let mut call = Vetted { arguments: candidate.arguments.clone(), ..Vetted::default() };
        let ruling = self.run_checks(tally, candidate, &mut call).unwrap_or_else(Ruling::Reject);
        call.note_ruling(candidate.tool, &ruling);
        (ruling, call)
    }

    fn run_checks(
        &self,
        tally: &Tally,
        candidate: &Candidate<'_>,
        call: &mut Vetted,
    ) -> Result<Ruling, Rejection> {
        let tool = candidate.tool;
        let unbound = self.bind_arguments(tool, &mut call.arguments);
        call.proposed = call.arguments.clone();
        call.changes_nothing = tool.effect != Effect::Write;
        call.changes = tool.changes.as_ref().and_then(|id| id.render(&self.roots(&call.proposed)));

        self.check_arguments(tool, candidate.arguments)?;
        check_capability(tool)?;
        call.clearance.capability = Check::Pass;
        self.check_roles(tool)?;
        check_bound(unbound)?;
        call.clearance.permission = Check::Pass;
        check_duplicate(tally, tool, &call.proposed)?;
        self.check_read_only(tool)?;
        call.grant = authorization::covering_grant(tally, tool, &call.proposed);
        authorization::check_grant(tool, call)?;
        self.check_tool_calls(tally)?;
        self.check_reads(tally, tool)?;
        self.check_requires(tool, call)?;
        self.check_changes(candidate, call)?;
        self.check_reread(candidate, call)?;
        if self.asks_if_untraced {
            call.untraced = self.untraced(tool, call).map(|(path, _)| path.to_string()).collect();
        } else {
            self.check_grounded(tool, call)?;
        }

        if let Some(source) = call.changes.as_deref().and_then(|id| self.memory.trusted(id)) {
            if let (Original::Stale, Some(read)) = (candidate.original, &source.last_read) {
                return Ok(Ruling::Reread(read.clone()));
            }
            call.original = source.record.clone();
        }
        let ruling = self.authorize(tally, candidate, call)?;
        // Two proposals may differ only in a value that the rules then compute.
        check_duplicate(tally, tool, &call.arguments)?;
        Ok(authorization::check_vouched(candidate, call).unwrap_or(ruling))
    }

    fn roots<'v>(&'v self, arguments: &'v Value) -> [(&'static str, &'v Value); 3] {
        [("args", arguments), ("actor", &self.actor), ("input", &self.input)]
    }

    fn check_roles(&self, tool: &Tool) -> Result<(), Rejection> {
        if tool.roles.is_empty()
            || self.unstated.actor
            || tool.roles.iter().any(|role| self.request.actor.roles.contains(role))
        {
            return Ok(());
        }
        let why = format!(
            "`{}` is only for the roles {}. Do not try it again; tell the user.",
            tool.name,
            listed(&tool.roles)
        );
        Err(Rejection::new(code::NOT_PERMITTED, why))
    }

    fn check_tool_calls(&self, tally: &Tally) -> Result<(), Rejection> {
        let limit = self.contract.limits.tool_calls;
        if tally.tool_calls < limit {
            return Ok(());
        }
        let why = format!(
            "All {limit} tool calls are spent. Finish with what you have read, or hand off."
        );
        Err(Rejection::new(code::TOOL_CALL_LIMIT, why))
    }

    fn check_reads(&self, tally: &Tally, tool: &Tool) -> Result<(), Rejection> {
        match self.contract.limits.reads {
            Some(limit) if tool.effect == Effect::Read && tally.reads >= limit => {
                let why = format!(
                    "All {limit} reads are spent. Go on with what you have read, or hand off."
                );
                Err(Rejection::new(code::READ_LIMIT, why))
            }
            _ => Ok(()),
        }
    }
}

fn check_capability(tool: &Tool) -> Result<(), Rejection> {
    if tool.enabled {
        return Ok(());
    }
    Err(Rejection::new(
        code::UNAVAILABLE,
        format!("`{}` is switched off. Go on without it, or hand off.", tool.name),
    ))
}

fn check_bound(unbound: Option<&crate::Path>) -> Result<(), Rejection> {
    let Some(path) = unbound else { return Ok(()) };
    let why = format!(
        "This tool needs `{path}`, which the request does not have. Do not try it again; tell the user."
    );
    Err(Rejection::new(code::NOT_PERMITTED, why))
}

fn check_duplicate(tally: &Tally, tool: &Tool, arguments: &Value) -> Result<(), Rejection> {
    if tally.done.iter().any(|done| done.tool == tool.name && equal(&done.arguments, arguments)) {
        return Err(Rejection::new(
            code::DUPLICATE,
            "This write is done already. Do not repeat it; finish.",
        ));
    }
    Ok(())
}
