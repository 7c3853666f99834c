//! Reports as JUnit XML, which CI systems display.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use remitrun_project::rulesets::GoldenTest;

use super::Report;

/// A test suite for each file, with a test case for each scenario or golden test.
pub fn junit(reports: &[Report], golden: &[GoldenTest]) -> std::io::Result<String> {
    let mut document = quick_junit::Report::new("remit test");
    for file in reports.chunk_by(|a, b| a.scenario.file == b.scenario.file) {
        let mut suite = TestSuite::new(file[0].scenario.file.as_str());
        suite
            .set_time(file.iter().map(|report| report.time).sum())
            .add_test_cases(file.iter().map(case));
        document.add_test_suite(suite);
    }
    for file in golden.chunk_by(|a, b| a.file == b.file) {
        let mut suite = TestSuite::new(file[0].file.as_str());
        suite.add_test_cases(file.iter().map(golden_case));
        document.add_test_suite(suite);
    }
    xml(&document)
}

fn golden_case(test: &GoldenTest) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !test.ok {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(test.reasons.join("; "));
        status.set_description(format!("{}:{}", test.file, test.line));
    }
    let mut case = TestCase::new(test.name.as_str(), status);
    case.set_classname(test.ruleset.as_str());
    case
}

pub(crate) fn xml(report: &quick_junit::Report) -> std::io::Result<String> {
    // The writer drops control characters, but not these two, which XML forbids as well.
    Ok(report.to_string().map_err(std::io::Error::other)?.replace(['\u{fffe}', '\u{ffff}'], ""))
}

fn case(report: &Report) -> TestCase {
    let scenario = &report.scenario;
    let mut status = TestCaseStatus::success();
    if !report.passed() {
        let steps = report.played.iter().flat_map(|played| &played.result.steps);
        let steps =
            steps.map(|step| format!("{} {} {}", step.verdict, step.tool, step.codes.join(", ")));
        let lines = [
            vec![format!("{}:{}", scenario.file, scenario.line)],
            report.reasons(),
            steps.collect(),
        ];
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(report.reasons().join("; ")).set_description(lines.concat().join("\n"));
    }
    let mut case = TestCase::new(scenario.name.as_str(), status);
    case.set_classname(scenario.assistant()).set_time(report.time);
    case
}
