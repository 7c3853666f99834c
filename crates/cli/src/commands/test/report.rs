//! What `remit test` prints.

use std::time::Duration;

use remitrun_harness::scenario::{Exchange, Kind, Played, Report};
use remitrun_project::rulesets::GoldenTest;
use remitrun_runtime::Outcome;
use serde_json::{Value, json};

use super::Coverages;
use crate::output::{Table, bad, bold, clip, count, dim, good, line, warn};
use crate::show::{self, indent};

/// A scenario's line, under its file's name if the one before is from another file.
pub(super) fn progress(report: &Report, before: Option<&Report>) -> String {
    let scenario = &report.scenario;
    let mark = if report.passed() { good("✓") } else { bad("✗") };
    let new_file = before.is_none_or(|before| before.scenario.file != scenario.file);
    let heading =
        if new_file { format!("{}\n", bold(line(&scenario.file))) } else { String::new() };
    format!("{heading}  {mark} {}", line(&scenario.name))
}

/// Each request of a scenario, with what was expected beside what came.
pub(super) fn steps(report: &Report) -> String {
    let exchanges = report
        .scenario
        .exchanges()
        .zip(&report.played)
        .map(|(each, played)| exchange(each, played));
    indent(&exchanges.collect::<Vec<_>>().join("\n"), 4)
}

fn exchange(exchange: &Exchange, Played { result, mismatches, .. }: &Played) -> String {
    let mut parts = vec![show::steps(&result.steps), show::outcome(result)];
    if result.outcome == Outcome::Failed {
        parts.push(dim(line(result.cause())));
    }
    parts.retain(|part| !part.is_empty());
    if !mismatches.is_empty() {
        let mut table = Table::new(["", "expected", "actual"]);
        for each in mismatches {
            table.row([
                bold(line(&each.member)),
                good(value(&each.expected)),
                bad(value(&each.actual)),
            ]);
        }
        parts.push(table.to_string());
    }
    format!("> {}\n{}", clip(&exchange.request.message, 200), indent(&parts.join("\n"), 2))
}

/// A value as a scenario would spell it.
fn value(value: &Value) -> String {
    let is_word = |text: &str| {
        text.starts_with(char::is_alphabetic)
            && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
            && !["true", "false", "null"].contains(&text)
    };
    match value {
        Value::String(text) if is_word(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(self::value).collect::<Vec<_>>().join(", "))
        }
        other => line(&other.to_string()).into_owned(),
    }
}

/// The failures, the coverage and the totals.
pub(super) fn summary(
    reports: &[Report],
    golden: &[GoldenTest],
    coverage: &Coverages,
    time: Duration,
) -> String {
    let failure = |report: &Report| {
        let scenario = &report.scenario;
        let place = dim(format!("{}:{}", line(&scenario.file), scenario.line));
        format!("{} {}  {place}\n{}", bad("✗"), bold(line(&scenario.name)), steps(report))
    };
    let mut parts: Vec<_> = reports.iter().filter(|report| !report.passed()).map(failure).collect();
    let (passed, failed) = (reports.len() - parts.len(), parts.len());
    parts.extend(golden_summary(golden));

    let mut table =
        Table::new(std::iter::once("coverage").chain(Kind::ALL.iter().map(|kind| kind.as_str())));
    for (assistant, met) in coverage {
        let marks =
            Kind::ALL.iter().map(|kind| if met.has(*kind) { good("yes") } else { warn("no") });
        table.row(std::iter::once(line(assistant).into_owned()).chain(marks));
    }
    let totals = format!("{passed} passed, {failed} failed");
    let totals = match golden.iter().filter(|test| !test.ok).count() {
        0 if failed == 0 => good(totals),
        0 => bad(totals),
        wrong => bad(format!("{totals}, and {} failed", count(wrong, "golden test"))),
    };
    parts.extend([
        table.to_string(),
        format!("{totals} {}", dim(format!("in {} ms", time.as_millis()))),
    ]);
    format!("\n{}", parts.join("\n\n"))
}

/// Each golden test that failed, and then their totals.
fn golden_summary(golden: &[GoldenTest]) -> Vec<String> {
    let failure = |test: &GoldenTest| {
        let place = dim(format!("{}:{}", line(&test.file), test.line));
        let reasons: Vec<_> = test.reasons.iter().map(|reason| line(reason)).collect();
        let name = bold(line(&test.name));
        format!("{} {name}  {place}\n{}", bad("✗"), indent(&reasons.join("\n"), 4))
    };
    let mut parts: Vec<_> = golden.iter().filter(|test| !test.ok).map(failure).collect();
    if !golden.is_empty() {
        parts.push(format!("{}, {} failed", count(golden.len(), "golden test"), parts.len()));
    }
    parts
}

pub(super) fn json(reports: &[Report], golden: &[GoldenTest], coverage: &Coverages) -> Value {
    let scenarios = reports.iter().map(|report| {
        let scenario = &report.scenario;
        json!({
            "name": scenario.name,
            "ok": report.passed(),
            "reasons": report.reasons(),
            "assistant": scenario.assistant(),
            "file": scenario.file,
            "line": scenario.line,
        })
    });
    let passed = reports.iter().filter(|report| report.passed()).count();
    let wrong = golden.iter().filter(|test| !test.ok).count();
    let golden = json!({ "passed": golden.len() - wrong, "failed": wrong, "tests": golden });
    json!({ "passed": passed, "failed": reports.len() - passed, "scenarios": scenarios.collect::<Vec<_>>(), "golden": golden, "coverage": coverage })
}
