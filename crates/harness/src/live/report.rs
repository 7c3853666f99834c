//! What the trials of a live check add up to.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use remitrun_runtime::Usd;
use serde::Serialize;

use super::Trial;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

/// Accuracy, cost and latency.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Trials that were right.
    pub correct: usize,
    /// Trials that were wrong.
    pub wrong: usize,
    /// Trials that could not be scored. They count as neither.
    pub errors: usize,
    /// The share of the scored trials that were right.
    pub accuracy: Option<f64>,
    /// Its 95% Wilson interval.
    pub interval: Option<[f64; 2]>,
    /// What all trials cost, if every cost is known.
    pub cost_usd: Option<Usd>,
    /// The median time of a trial.
    pub p50_ms: u64,
    /// The time within which 95% of them ended.
    pub p95_ms: u64,
}

impl Summary {
    /// Repeats of a case are not independent, so they do not narrow the interval.
    pub fn of(trials: &[Trial], repeat: usize) -> Self {
        let correct = trials.iter().filter(|trial| trial.correct).count();
        let errors = trials.iter().filter(|trial| trial.error.is_some()).count();
        let scored = trials.len() - errors;
        let accuracy = (scored > 0).then(|| correct as f64 / scored as f64);
        let mut costs = trials
            .iter()
            .flat_map(|trial| &trial.results)
            .map(|result| result.spent.cost_usd.as_ref());
        let mut times: Vec<_> = trials.iter().map(milliseconds).collect();
        times.sort_unstable();
        let percentile = |percent: usize| {
            times
                .get((times.len() * percent).div_ceil(100).saturating_sub(1))
                .copied()
                .unwrap_or_default()
        };
        Self {
            correct,
            wrong: scored - correct,
            errors,
            accuracy,
            interval: accuracy.map(|share| wilson(share, scored as f64 / repeat.max(1) as f64)),
            cost_usd: costs.try_fold(Usd::default(), |total, cost| Some(&total + cost?)),
            p50_ms: percentile(50),
            p95_ms: percentile(95),
        }
    }
}

fn wilson(share: f64, cases: f64) -> [f64; 2] {
    let centre = share + Z * Z / (2.0 * cases);
    let margin = Z * (share * (1.0 - share) / cases + Z * Z / (4.0 * cases * cases)).sqrt();
    [centre - margin, centre + margin].map(|end| (end / (1.0 + Z * Z / cases)).clamp(0.0, 1.0))
}

fn milliseconds(trial: &Trial) -> u64 {
    trial.results.iter().map(|result| result.spent.ms).sum()
}

/// JUnit XML, in which a miss is a failure, and a check that did not run is one skipped test.
pub fn junit(name: &str, trials: &[Trial], missing: &[String]) -> std::io::Result<String> {
    let mut suite = TestSuite::new(name);
    if !missing.is_empty() {
        let mut status = TestCaseStatus::skipped();
        status.set_message(missing.join("; "));
        suite.add_test_case(TestCase::new("did-not-run", status));
    }
    for trial in trials {
        let (kind, why) = match &trial.error {
            Some(error) => (NonSuccessKind::Error, error.clone()),
            None => (NonSuccessKind::Failure, trial.reasons.join("; ")),
        };
        let mut status = if trial.correct {
            TestCaseStatus::success()
        } else {
            TestCaseStatus::non_success(kind)
        };
        status.set_message(why);
        let mut case = TestCase::new(trial.message.as_str(), status);
        case.set_classname(name).set_time(Duration::from_millis(milliseconds(trial)));
        suite.add_test_case(case);
    }
    let mut report = quick_junit::Report::new(name);
    report.add_test_suite(suite);
    crate::scenario::xml(&report)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_wilsons() {
        let in_thousandths =
            |share, cases| super::wilson(share, cases).map(|end| (end * 1000.0).round());
        assert_eq!(in_thousandths(0.8, 10.0), [490.0, 943.0]);
        assert_eq!(in_thousandths(1.0, 10.0), [722.0, 1000.0]);
    }
}
