//! The steps of one conversation on which two contracts disagree.

use std::collections::BTreeMap;

use remitrun_referee::Verdict;
use serde::Serialize;

use super::Judged;

/// A step as one contract judges it, beside the other's verdict.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Changed {
    /// The step under the contract that is tried.
    #[serde(flatten)]
    pub step: Judged,
    /// The same step under the other.
    pub against: Judged,
}

/// The steps whose verdicts differ, in order.
pub fn changed(steps: Vec<Judged>, against: Vec<Judged>) -> Vec<Changed> {
    // Every contract makes a step of each call, in the same order. Text beside calls is a step only
    // where it is rejected, so texts are paired by their message.
    let mut pairs = BTreeMap::<_, [Option<Judged>; 2]>::new();
    for (side, steps) in [steps, against].into_iter().enumerate() {
        let mut calls = 0;
        for step in steps {
            calls += usize::from(step.call_id.is_some());
            let place = (step.message_index, step.call_id.as_ref().map(|_| calls));
            pairs.entry(place).or_default()[side] = Some(step);
        }
    }
    let changed = pairs.into_values().filter_map(|pair| match pair {
        [Some(step), Some(against)] => Some(Changed { step, against }),
        [Some(step), None] => Some(Changed { against: passed(&step), step }),
        [None, against] => against.map(|against| Changed { step: passed(&against), against }),
    });
    changed.filter(|it| it.step.verdict != it.against.verdict).collect()
}

fn passed(text: &Judged) -> Judged {
    let mut step = text.clone();
    (step.verdict, step.codes, step.why) = (Verdict::Allowed, Vec::new(), None);
    step
}
