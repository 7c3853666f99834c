//! Remit's side. It is a program apart, because its `serde_json` features would slow the others.

use bench_common::{Engine, Outcome, round};
use remitrun_rules::{Evaluation, Request, Ruleset};
use serde_json::Value;

struct Remit(Ruleset);

/// These are the calls that the referee makes before a write.
impl Engine for Remit {
    type Request<'a> = Request<'a>;
    type Answer = Evaluation;

    fn request<'a>(&self, json: &'a Value) -> Outcome<Request<'a>> {
        let text = |name| json[name].as_str().ok_or("expected a string");
        Ok(Request::new(text("entity")?, text("operation")?)
            .data(&json["data"])
            .original(&json["original"])
            .actor(&json["actor"]))
    }

    fn decide(&self, request: &Request) -> Outcome<Evaluation> {
        Ok(self.0.judge(request))
    }

    fn verdict(&self, answer: Evaluation) -> Outcome<(bool, Vec<String>)> {
        if let Some(why) = answer.findings.iter().find_map(|finding| finding.detail.as_deref()) {
            return Err(why.into());
        }
        Ok((answer.is_allowed(), answer.findings.into_iter().map(|it| it.rule).collect()))
    }
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [policy, requests] = &arguments[..] else {
        return Err("usage: bench-remit POLICY REQUESTS".into());
    };
    let ruleset = Ruleset::from_yaml(&std::fs::read_to_string(policy)?)
        .map_err(|problems| format!("{problems:?}"))?;
    round(&Remit(ruleset), requests)
}
