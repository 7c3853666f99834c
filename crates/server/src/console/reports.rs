//! Reports that are made on request, on test copies of the data.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Query, Request, State};
use jiff::Timestamp;
use remitrun_harness::audit::{Audit, Count, Totals};
use remitrun_harness::probe::{self, Options};
use remitrun_harness::scenario::{self, Coverage, Report, Runner};
use remitrun_runtime::Conversation;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Shared};
use crate::body;
use crate::problem::Problem;

/// How many of an audit's worst conversations, and of its bad lines, are shown.
const SHOWN: usize = 20;

pub(super) async fn test(State(console): Shared) -> Answer {
    let _turn = console.turn.lock().await;
    let project = console.reload().await?;
    project.verify_lock()?;
    let scenarios = scenario::load(&project)?;
    let mut reports = Vec::new();
    if let Some(stub) = scenario::stubs(&project, &scenarios)?.pop() {
        let runner = Runner::new(project.clone(), stub).await?;
        for scenario in scenarios {
            reports.push(runner.run(scenario).await?);
        }
    }
    let results = || reports.iter().flat_map(|report| &report.played).map(|played| &played.result);
    let coverage: BTreeMap<_, _> = project
        .assistants()
        .map(|contract| {
            (
                &contract.name,
                Coverage::of(results().filter(|result| result.assistant == contract.name)),
            )
        })
        .collect();
    Ok(Json(
        json!({ "scenarios": reports.iter().map(tested).collect::<Vec<_>>(), "coverage": coverage }),
    ))
}

fn tested(report: &Report) -> Value {
    json!({
        "name": report.scenario.name,
        "file": report.scenario.file,
        "ok": report.passed(),
        "reasons": report.reasons(),
        "results": report.played.iter().map(|played| &played.result).collect::<Vec<_>>(),
    })
}

pub(super) async fn probe(State(console): Shared) -> Answer {
    let _turn = console.turn.lock().await;
    let project = console.reload().await?;
    project.verify_lock()?;
    Ok(Json(json!(probe::probe(&project, &Options::default()).await?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Transcripts {
    assistant: String,
    now: Option<Timestamp>,
}

/// The body is the file itself, a conversation a line, so that the limit on its size is the file's.
pub(super) async fn audit(
    State(console): Shared,
    Query(given): Query<Transcripts>,
    request: Request,
) -> Answer {
    let bytes = body::read(request.into_body(), console.app.limits().body_bytes).await?;
    let lines =
        String::from_utf8(bytes).map_err(|_| Problem::bad_request("the file is not in UTF-8"))?;
    let _turn = console.turn.lock().await;
    let project = console.reload().await?;
    let audit = Audit::new(&project, &given.assistant)
        .ok_or_else(|| Problem::no_assistant(&project, &given.assistant))?;
    Ok(Json(tokio::task::spawn_blocking(move || audited(&audit, &lines, given.now)).await?))
}

fn audited(audit: &Audit, lines: &str, now: Option<Timestamp>) -> Value {
    let now = now.unwrap_or_else(Timestamp::now);
    let (mut totals, mut bad_lines, mut faults) = (Totals::keeping(SHOWN), 0_usize, Vec::new());
    for (number, line) in (1..).zip(lines.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        match Conversation::from_line(line).and_then(|each| audit.judge(each, now)) {
            Ok(audited) => totals.add(number, &audited),
            Err(why) => {
                bad_lines += 1;
                faults.extend((bad_lines <= SHOWN).then(|| format!("line {number}: {why}")));
            }
        }
    }
    let tools = totals.tools.iter().map(|(tool, of)| json!({ "tool": tool, "count": counted(of) }));
    let codes = totals.codes.iter().map(|((tool, code, finding), of)| {
        json!({ "tool": tool, "code": code, "finding": finding, "count": counted(of) })
    });
    let worst = totals.worst.iter().map(|each| {
        json!({
            "id": each.id, "line": each.line, "count": counted(&each.count),
            "step": each.step, "arguments": each.step.given, "why": each.step.why,
        })
    });
    json!({
        "conversations": totals.conversations,
        "with_rejections": totals.with_rejections,
        "all": counted(&totals.all),
        "tools": tools.collect::<Vec<_>>(),
        "codes": codes.collect::<Vec<_>>(),
        "worst": worst.collect::<Vec<_>>(),
        "bad_lines": bad_lines,
        "faults": faults,
    })
}

fn counted(of: &Count) -> Value {
    json!({ "steps": of.steps, "rejected": of.rejected, "done": of.done, "awaiting": of.awaiting, "unchecked": of.unchecked })
}
