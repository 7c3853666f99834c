//! A run, for a person: the answer, then the steps, the checks, the sources and the cost.

use std::fmt::Display;

use remitrun_runtime::{
    Action, ActionStatus, Check, Claim, Confirmation, Finding, Outcome, ResolutionKind, RunResult,
    Spent, Step, UntracedValue, Verdict,
};
use serde_json::Value;

use crate::error::{Result, Status};
use crate::options::Global;
use crate::output::{self, Table, bad, bold, clip, count, dim, good, line, text, warn};

/// How much of a call's arguments, or of a value, is shown among the steps.
const BRIEF: usize = 64;

/// Prints a result as text or JSON, and gives the exit status that goes with it.
pub(crate) fn print(run: &RunResult, global: &Global) -> Result {
    if global.json {
        output::json_line(run)?
    } else {
        out!("{}", result(run))?
    }
    Ok(Status::ok_if(run.outcome != Outcome::Failed))
}

pub(crate) fn result(run: &RunResult) -> String {
    let mut rows = Sections::default();
    rows.add("Outcome", outcome(run));
    rows.add("Cause", text(run.detail.as_deref().unwrap_or_default()).to_string());
    if run.request_differs {
        rows.add("Key", warn("first used with another request, whose result this is"));
    }
    rows.add("Steps", steps(&run.steps));
    rows.add("Checks", checks(run));
    let settled = run.actions.iter().filter(|action| action.status != ActionStatus::Awaiting);
    rows.add("Actions", lines(settled.map(action)));
    rows.add("Sources", line(&run.provenance.sources.join(", ")).into_owned());
    rows.add("Cost", cost(run));
    rows.add("Run", dim(line(&run.run)));
    let body = rows.0.join("\n");
    match &run.confirmation {
        Some(pause) => {
            format!("{}\n\n{body}\n\n{}", confirmation(pause), how_to_answer(run, pause))
        }
        None if run.text.is_empty() => body,
        None => format!("{}\n\n{body}", text(&run.text)),
    }
}

fn how_to_answer(run: &RunResult, pause: &Confirmation) -> String {
    let mut command = format!("remit confirm {}", line(&pause.id));
    if let Some(role) = pause.approvers.first() {
        command += &format!(" --actor APPROVER --role {}", line(role));
    }
    let live = if run.provenance.stub.is_none() { " --live" } else { "" };
    let resolutions = pause.to_resolve().map(|finding| match finding.resolution {
        Some(ResolutionKind::AcceptRisk) => format!(" --accept-risk {}=WHY", line(&finding.code)),
        _ => format!(" --acknowledge {}", line(&finding.code)),
    });
    let mut rows = Sections::default();
    rows.add("Confirm", format!("{command}{live}{}", resolutions.collect::<String>()));
    rows.add("Refuse", format!("{command} --no"));
    rows.0.join("\n")
}

/// Blocks of text, each beside its heading.
#[derive(Default)]
struct Sections(Vec<String>);

impl Sections {
    fn add(&mut self, heading: &str, body: String) {
        let headings =
            std::iter::once(bold(format!("{heading:9}"))).chain(std::iter::repeat(" ".repeat(9)));
        self.0.extend(headings.zip(body.lines()).map(|(heading, text)| heading + text));
    }
}

fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join("\n")
}

pub(crate) fn indent(block: &str, width: usize) -> String {
    lines(block.lines().map(|text| format!("{:width$}{text}", "")))
}

/// Such as `declined (rule_denied)`.
pub(crate) fn outcome(run: &RunResult) -> String {
    outcome_with(run.outcome.as_str(), run.label.iter().chain(&run.reason))
}

pub(crate) fn outcome_with<'a>(
    outcome: &str,
    words: impl IntoIterator<Item = &'a String>,
) -> String {
    let painted = match outcome {
        "answered" | "acted" => good(outcome),
        "failed" | "refused" | "stopped" => bad(outcome),
        other => warn(line(other)),
    };
    let words: Vec<_> = words.into_iter().map(|word| line(word)).collect();
    if words.is_empty() { painted } else { format!("{painted} ({})", words.join(", ")) }
}

pub(crate) fn steps(steps: &[Step]) -> String {
    let width = steps.len().to_string().len();
    lines(steps.iter().zip(1..).map(|(each, number)| {
        let particulars = particulars(each);
        let head = format!("{} {}", dim(format!("{number:width$}")), step(each));
        lines(std::iter::once(head).chain(particulars.iter().map(|text| indent(text, width + 3))))
    }))
}

fn step(step: &Step) -> String {
    let mark = match step.verdict {
        Verdict::Allowed if step.detail.why.is_none() => good("✓"),
        Verdict::Allowed => warn("!"),
        Verdict::Rejected => bad("✗"),
        _ => warn("?"),
    };
    let mut parts = vec![mark, clip(&step.tool, BRIEF)];
    parts.extend(step.detail.arguments.iter().map(|given| dim(clip(&arguments(given), BRIEF))));
    if !step.detail.sources.is_empty() {
        parts.push(format!("→ {}", clip(&step.detail.sources.join(", "), BRIEF)));
    }
    if !step.codes.is_empty() {
        parts.push(bad(line(&step.codes.join(", "))));
    }
    parts.join(" ")
}

fn particulars(step: &Step) -> Vec<String> {
    // The findings' messages are shown with the action.
    let blocking = step.detail.findings.iter().filter(|finding| finding.blocking);
    let codes = blocking.map(|finding| finding.code.as_str()).collect::<Vec<_>>().join(", ");
    let why =
        if codes.is_empty() { step.detail.why.as_deref().unwrap_or_default() } else { &codes };
    why.lines().map(|why| dim(clip(why, 6 * BRIEF))).collect()
}

/// Such as `room="A" seats=2`.
fn arguments(arguments: &Value) -> String {
    let Some(members) = arguments.as_object().filter(|members| !members.is_empty()) else {
        return arguments.to_string();
    };
    members.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn checks(run: &RunResult) -> String {
    if run.fields.is_empty() && run.claims.is_empty() {
        return String::new();
    }
    let value = |name: &str| {
        run.fields.get(name).map(|value| clip(&value.to_string(), 40)).unwrap_or_default()
    };
    let mut table =
        Table::new(["field", "value", "source", "read", "current", "relevant", "supported"]);
    for claim in &run.claims {
        let names = [clip(&claim.field, BRIEF), value(&claim.field), clip(&claim.source, BRIEF)];
        table.row(
            names
                .into_iter()
                .chain([claim.read, claim.current, claim.relevant, claim.supported].map(check)),
        );
    }
    for name in
        run.fields.keys().filter(|name| run.claims.iter().all(|claim| claim.field != **name))
    {
        table.row(
            [clip(name, BRIEF), value(name), dim("none")]
                .into_iter()
                .chain([Check::Unchecked; 4].map(check)),
        );
    }
    lines(std::iter::once(table.to_string()).chain(run.claims.iter().filter_map(quote)))
}

fn check(check: Check) -> String {
    match check {
        Check::Pass => good(check),
        Check::Fail => bad(check),
        _ => warn(check),
    }
}

fn quote(claim: &Claim) -> Option<String> {
    let citation = &claim.citation;
    let page = citation.page.map(|page| format!(", page {page}")).unwrap_or_default();
    let place = line(citation.file.as_ref().unwrap_or(&claim.source));
    Some(dim(format!("{place}{page}: “{}”", clip(citation.quote.as_ref()?, 3 * BRIEF))))
}

fn action(action: &Action) -> String {
    let status = match action.status {
        ActionStatus::Done => good(action.status),
        ActionStatus::Awaiting => warn(action.status),
        _ => bad(action.status),
    };
    let approver = action.approved_by.as_ref().map(|by| format!(", approved by {}", line(by)));
    let head = format!(
        "{status} {} {}{}",
        line(&action.tool),
        dim(clip(&arguments(&action.arguments), 3 * BRIEF)),
        approver.unwrap_or_default()
    );
    lines(std::iter::once(head).chain(action.findings.iter().map(|each| indent(&finding(each), 2))))
}

fn finding(finding: &Finding) -> String {
    let code = line(&finding.code);
    let code = if finding.blocking { bad(code) } else { dim(code) };
    format!("{code} {} {}", line(&finding.message), dim(format!("({})", line(&finding.rule))))
}

/// What a person is asked to confirm. Nothing is cut short, since they answer for all of it.
pub(crate) fn confirmation(pause: &Confirmation) -> String {
    let calls = pause.calls.iter().map(|call| {
        let exact = line(&format!("{} {}", call.tool, arguments(&call.arguments))).into_owned();
        // A tool with no `summary` gets one that only repeats the call.
        let head = if call.summary.starts_with(&format!("{} (", call.tool)) {
            format!("  {exact}")
        } else {
            format!("  {}\n    {}", line(&call.summary), dim(exact))
        };
        let notes =
            call.findings.iter().map(finding).chain(call.untraced_values.iter().map(untraced));
        lines(std::iter::once(head).chain(notes.map(|note| indent(&note, 4))))
    });
    let heading = match pause.approvers.join(" or ") {
        nobody if nobody.is_empty() => "To be confirmed:".to_owned(),
        roles => format!("To be approved by the role {}:", line(&roles)),
    };
    lines(std::iter::once(warn(heading)).chain(calls))
}

fn untraced(it: &UntracedValue) -> String {
    let place = match it.source.as_ref().zip(it.excerpt.as_ref()) {
        Some((source, excerpt)) => format!("was found in {source}: {excerpt}"),
        None => "was found in no source".to_owned(),
    };
    format!("{} {}", warn("untraced"), line(&format!("{}: {} {place}", it.argument, it.value)))
}

pub(crate) fn cost(run: &RunResult) -> String {
    let Spent { attempts, tool_calls, input_tokens, output_tokens, ms, .. } = run.spent;
    let usd = usd(run.spent.cost_usd.as_ref(), run.provenance.stub.as_deref());
    let (attempts, calls) = (count(attempts, "attempt"), count(tool_calls, "tool call"));
    format!(
        "{usd} · {attempts} · {calls} · {input_tokens} tokens in, {output_tokens} out · {ms} ms"
    )
}

/// What a run cost, or would have cost if a stub stood in for the model.
pub(crate) fn usd(amount: Option<impl Display>, stub: Option<&str>) -> String {
    let amount = amount.map_or_else(|| "unknown".to_owned(), |amount| format!("${amount}"));
    if stub.is_some() { format!("{amount} (scripted)") } else { amount }
}
