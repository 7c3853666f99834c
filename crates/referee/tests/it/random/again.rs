//! Plays live runs again, as MCP calls and as a transcript, and compares the verdicts.
//!
//! The settings differ on purpose in a few ways, which `docs/referee.md` lists. Where one of those
//! only changes a verdict's name, it is translated. Where it changes what is known afterwards, the
//! comparison stops there.

use jiff::Timestamp;
use remitrun_referee::transcript::{Auditor, Entry, Transcript};
use remitrun_referee::{
    Call, Consent, Contract, FINISHING_TOOLS, Fate, Memory, Next, Origin, Relay, Request, Run,
    Step, Verdict,
};
use serde_json::{Value, json};

use super::Counts;
use crate::desk::call;
use crate::shop::from;

/// A live run, as its driver saw it.
pub(super) struct Played {
    pub(super) contract: Contract,
    pub(super) request: Value,
    pub(super) memory: Memory,
    pub(super) moves: Vec<Move>,
    pub(super) steps: Vec<Step>,
}

/// What led to one step, and what came of it.
#[derive(Clone, Default)]
pub(super) struct Move {
    /// The call, or else the reply's text.
    pub(super) call: Option<Call>,
    pub(super) text: String,
    /// What the last repeated read before it gave.
    pub(super) reread: Option<Fate>,
    /// The person's last yes before it.
    pub(super) consent: Option<Consent>,
    /// The actor's roles when it was judged, if an answer had changed them.
    pub(super) roles: Option<Value>,
    pub(super) fate: Option<Fate>,
    /// Whether a repeated read changed a source, or its own result was cut. No transcript shows that.
    pub(super) is_off_record: bool,
}

/// A step's codes, or else its verdict.
fn word(verdict: Verdict, codes: &[String]) -> String {
    if codes.is_empty() { verdict.to_string() } else { codes.join("+") }
}

impl Played {
    /// Each step up to those that a pause left unmade, with its move and its word.
    fn judged(&self) -> impl Iterator<Item = (&Move, &Step, String)> {
        let steps = self.moves.iter().zip(&self.steps);
        steps.map(|(made, step)| (made, step, word(step.verdict, &step.codes))).take_while(
            |(.., live)| !["not_confirmed", "interrupted", "contract_changed"].contains(&&**live),
        )
    }

    /// Makes each call over MCP. The run is given the live one's memory, the user's words included.
    pub(super) fn compare_relayed(&self, counts: &mut Counts) {
        let (contract, mut request) = (&self.contract, self.request.clone());
        let clock: Timestamp = from(request["now"].clone());
        let origin = Origin { run: "relayed".into(), ..Origin::default() };
        let mut run =
            Run::start_relayed(contract, from(request.clone()), origin, Relay::Caller, clock);
        *run.memory_mut() = self.memory.clone();
        for (made, _, live) in self.judged() {
            if let Some(roles) = &made.roles {
                request["actor"]["roles"] = roles.clone();
            }
            let proposed = made.call.clone().unwrap_or_else(|| call("answer", json!({})));
            let expected = match &*live {
                _ if FINISHING_TOOLS.contains(&&*proposed.tool) => "unknown_tool",
                // A person is asked about the value, and here says no.
                "ungrounded" => "not_confirmed",
                same => same,
            };
            run.handle_call(contract, from(request.clone()), proposed.clone(), clock);
            loop {
                match run.poll(contract, clock) {
                    Next::Read(reads) => {
                        let fate =
                            if reads[0].tool == proposed.tool { &made.fate } else { &made.reread };
                        run.handle_reads(contract, fate.iter().cloned().collect());
                    }
                    Next::Write(permit) => {
                        let fate = made.fate.clone().expect("only MCP made this write");
                        run.handle_write(contract, permit, fate);
                    }
                    Next::Paused => {
                        let asked = run.set_aside().unwrap();
                        let yes = made.consent.clone().filter(|_| live != "ungrounded");
                        let mut consent = yes.unwrap_or_else(Consent::no);
                        (consent.actor, consent.roles) = (None, None);
                        let (request, answer) = (from(request.clone()), (&*asked.id, consent));
                        assert!(run.handle_answer(contract, request, &proposed, answer, clock));
                    }
                    Next::Ask | Next::Ended => break,
                }
            }
            let step = run.steps().next_back().unwrap();
            assert_eq!(word(step.verdict, &step.codes), expected, "over MCP: {proposed:?}");
            *counts.entry(format!("relayed:{live}")).or_default() += 1;
            // Each call brings its own grants, so the next is given those that are left.
            if request["grants"] != json!([]) && step.verdict == Verdict::Allowed {
                request["grants"] = json!(run)["tally"]["grants"].take();
            }
        }
    }
}

/// Audits runs of one contract and request as one conversation. Each call is a reply of its own.
pub(super) fn compare_recorded(runs: &[Played], counts: &mut Counts) {
    let (mut entries, mut expected) = (Vec::new(), Vec::new());
    'runs: for run in runs {
        entries.push(Entry::User(run.request["message"].as_str().unwrap().into()));
        for (made, step, live) in run.judged() {
            let why = step.detail.why.as_deref().unwrap_or_default();
            let needs_reread =
                why.contains("no longer be read") || why.contains("again with a tool");
            if made.is_off_record || made.roles.is_some() || needs_reread {
                break 'runs;
            }
            // Neither of these can be recorded as a reply of its own, so an empty one costs the attempt.
            let is_void = live == "cut_off" || live == "finish_not_alone";
            entries.push(match &made.call {
                _ if is_void => Entry::Text(0, String::new()),
                Some(call) => Entry::Calls(vec![(0, call.clone())]),
                None => Entry::Text(0, made.text.clone()),
            });
            match made.fate.as_ref().filter(|_| step.verdict == Verdict::Allowed) {
                Some(Fate::Done(result)) => {
                    entries.push(Entry::Result("c1".into(), Some(result.clone())))
                }
                Some(Fate::Failed(_)) => entries.push(Entry::Result("c1".into(), None)),
                _ => {}
            }
            let was_asked = made.consent.is_some();
            expected.push((if is_void { "no_finish".into() } else { live }, was_asked));
        }
        if run.moves.iter().any(|made| made.is_off_record) {
            break;
        }
    }
    let Played { contract, request, .. } = &runs[0];
    let request: Request = from(request.clone());
    let clock = request.now.unwrap();
    let transcript = Transcript { request, entries, ..Transcript::default() };
    // A request with bad input has no step in a live run, and cannot be audited.
    let audited = Auditor::new(contract).audit(transcript, clock).unwrap_or_default();
    assert_eq!(audited.len(), expected.len());
    let is_vouched = runs.iter().flat_map(|run| &run.moves).any(|made| made.consent.is_some());
    for (step, (live, was_asked)) in audited.iter().zip(expected) {
        let is_awaiting = step.verdict == Verdict::Awaiting;
        let recorded = word(step.verdict, if is_awaiting { &[] } else { &step.codes });
        *counts.entry(format!("recorded:{recorded}")).or_default() += 1;
        match (&*recorded, &*live) {
            ("awaiting", "allowed") if was_asked => {}
            // An audit does not know that a person has vouched for the value before.
            ("awaiting", "allowed") if is_vouched && step.codes == ["untraced"] => {}
            ("untraced", "allowed") if is_vouched => return,
            // The person said yes, and left a warning unacknowledged. The audit takes it as made.
            ("awaiting", "rule_denied") if was_asked => return,
            _ => assert_eq!(recorded, live, "in a transcript: {step:?}"),
        }
    }
}
