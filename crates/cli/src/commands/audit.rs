//! `remit audit`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use remitrun_harness::audit::{Audit, Changed, Judged, Totals, changed};
use remitrun_referee::Contract;
use remitrun_rules::Channel;
use remitrun_runtime::{Conversation, ConversationError, Verdict, code};
use serde_json::json;

use crate::error::{Error, Result, Status};
use crate::input::Lines;
use crate::options::{self, Global};
use crate::output::{self, Table, bad, bold, clip, count, dim, good, line};

/// Stands for every code in `--fail-on`.
const ANY: &str = "any";

/// Show what a contract would have stopped in recorded conversations
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The assistant whose contract applies
    assistant: String,
    /// A conversation a line, as JSON, gzipped or not; `-` is standard input
    file: PathBuf,
    /// The time that dates evidence and rules, where a conversation states none [default: the real one]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    now: Option<Timestamp>,
    /// Exit 1 if a step is rejected with this code or finding, or `any`, or a line is bad; may be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    fail_on: Vec<String>,
    /// The agent's own tool for giving a final answer, such as final_result; may be repeated
    #[arg(long, value_name = "NAME")]
    final_tool: Vec<String>,
    /// Show only the steps whose verdict differs under the project in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "worst")]
    against: Option<PathBuf>,
    /// How many of the worst conversations to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    worst: u16,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    check_codes(&args.fail_on, options::assistant(&project, &args.assistant)?)?;
    let audit = Audit::new(&project, &args.assistant)
        .ok_or_else(|| Error::unknown("assistant", &args.assistant, []))?;
    let now = args.now.unwrap_or_else(Timestamp::now);

    if let Some(folder) = &args.against {
        let other = crate::indexing::load(folder)?;
        let other = Audit::new(&other, &args.assistant).ok_or_else(|| {
            Error::file("compare with", folder, format!("it has no assistant `{}`", args.assistant))
        })?;
        return compare([&audit, &other], &args, now, global);
    }

    let (mut totals, mut failures) = (Totals::keeping(args.worst.into()), 0_usize);
    let bad_lines = each_conversation(&args.file, |number, mut conversation| {
        conversation.final_tools.extend_from_slice(&args.final_tool);
        let mut audited = match audit.judge(conversation, now) {
            Ok(audited) => audited,
            Err(why) => return Ok(Err(why)),
        };
        if audited.id.is_null() {
            audited.id = number.into();
        }
        failures += audited.steps.iter().filter(|step| fails(step, &args.fail_on)).count();
        totals.add(number, &audited);
        if global.json {
            output::json_line(&audited)?;
        }
        Ok(Ok(()))
    })?;
    if !global.json {
        report(&totals, bad_lines)?;
    }
    Ok(status(&args, failures, bad_lines))
}

fn status(args: &Args, failures: usize, bad_lines: usize) -> Status {
    if failures > 0 {
        note!("{} matched --fail-on", count(failures, "step"));
    }
    Status::ok_if(args.fail_on.is_empty() || failures + bad_lines == 0)
}

/// Audits under both contracts, and shows where the first differs from the second.
fn compare(audits: [&Audit; 2], args: &Args, now: Timestamp, global: &Global) -> Result {
    let [mut conversations, mut steps, mut differing, mut failures] = [0_usize; 4];
    let bad_lines = each_conversation(&args.file, |number, mut conversation| {
        conversation.final_tools.extend_from_slice(&args.final_tool);
        let (ours, theirs) = match audits.map(|audit| audit.judge(conversation.clone(), now)) {
            [Ok(ours), Ok(theirs)] => (ours, theirs),
            [Err(why), _] | [_, Err(why)] => return Ok(Err(why)),
        };
        let id = if ours.id.is_null() { number.into() } else { ours.id };
        (conversations, steps) = (conversations + 1, steps + ours.steps.len());
        let changes = changed(ours.steps, theirs.steps);
        differing += changes.len();
        failures += changes.iter().filter(|it| fails(&it.step, &args.fail_on)).count();
        if changes.is_empty() {
            return Ok(Ok(()));
        }
        if global.json {
            output::json_line(&json!({ "id": id, "steps": changes }))?;
        } else {
            let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
            out!("{} {}", bold(clip(&id, 80)), dim(format!("line {number}")))?;
            changes.iter().try_for_each(report_change)?;
        }
        Ok(Ok(()))
    })?;
    if !global.json {
        let (conversations, steps) = (count(conversations, "conversation"), count(steps, "step"));
        out!("{conversations}, {steps}: {differing} with another verdict")?;
        if bad_lines > 0 {
            out!("{} left out", bad(count(bad_lines, "bad line")))?;
        }
    }
    Ok(status(args, failures, bad_lines))
}

fn report_change(Changed { step, against, .. }: &Changed) -> Result<()> {
    let verdict = |step: &Judged| match step.verdict {
        Verdict::Rejected => bad(format!("rejected ({})", step.codes.join(", "))),
        other => good(other.to_string()),
    };
    report_step(step)?;
    let why = why(if step.verdict == Verdict::Rejected { step } else { against });
    out!("  {} → {} {}\n", verdict(against), verdict(step), clip(&why, 400))?;
    Ok(())
}

fn report_step(step: &Judged) -> Result<()> {
    let given = step.given.as_ref().map(|given| dim(clip(&given.to_string(), 120)));
    out!(
        "  message {}: {} {}",
        step.message_index,
        clip(&step.tool, 64),
        given.unwrap_or_default()
    )?;
    Ok(())
}

/// Why a step is rejected, in the rules' words if they have any.
fn why(step: &Judged) -> String {
    let findings: Vec<_> =
        step.blocking().map(|it| format!("{} ({})", it.message, it.code)).collect();
    if findings.is_empty() { step.why.clone().unwrap_or_default() } else { findings.join(" ") }
}

/// Hands each conversation of a file to `take`, reports the lines that are bad, and counts those.
pub(super) fn each_conversation(
    file: &Path,
    mut take: impl FnMut(usize, Conversation) -> Result<Result<(), ConversationError>>,
) -> Result<usize> {
    let (mut good_lines, mut bad_lines) = (0_usize, 0);
    for read in Lines::open(file)? {
        let read = read.map_err(|cause| Error::file("read", file, cause))?;
        if good_lines + bad_lines == 0 && matches!(read.text.as_deref(), Ok("{" | "[")) {
            return Err(Error::file("read", file, "its JSON is spread over several lines")
                .help("write one conversation a line, as `jq -c` does"));
        }
        let taken = match read.text.map(|text| Conversation::from_line(&text)) {
            Ok(Ok(conversation)) => take(read.number, conversation)?.map_err(|why| why.to_string()),
            Ok(Err(why)) => Err(why.to_string()),
            Err(why) => Err(why),
        };
        match taken {
            Ok(()) => good_lines += 1,
            Err(why) => {
                bad_lines += 1;
                note!(
                    "{}, line {}: {}",
                    line(&file.to_string_lossy()),
                    read.number,
                    clip(&why, 300)
                );
            }
        }
    }
    if good_lines == 0 {
        return Err(Error::file("read", file, "it holds no conversation")
            .help("write one JSON object a line, each with a list `messages`"));
    }
    Ok(bad_lines)
}

/// A misspelt code would let every audit pass.
fn check_codes(codes: &[String], contract: &Contract) -> Result<()> {
    let gates = contract.tools.values().filter_map(|tool| tool.gate.as_ref());
    let rules = gates
        .filter_map(|gate| gate.ruleset.manifest(Channel::Server)?["rules"].as_array())
        .flatten();
    let mut known: BTreeSet<_> =
        rules.filter_map(|rule| rule["finding"]["code"].as_str()).collect();
    known.extend(code::ALL.iter().chain(&[ANY, "RULE-EVALUATION-ERROR"]));
    match codes.iter().find(|code| !known.contains(code.as_str())) {
        Some(code) => Err(Error::unknown("code", code, known)),
        None => Ok(()),
    }
}

fn fails(step: &Judged, codes: &[String]) -> bool {
    let matches = |code: &String| {
        code == ANY
            || step.codes.contains(code)
            || step.blocking().any(|finding| finding.code == *code)
    };
    step.verdict == Verdict::Rejected && codes.iter().any(matches)
}

fn report(totals: &Totals, bad_lines: usize) -> Result<()> {
    let mut tools =
        Table::new(["tool", "steps", "rejected", "awaiting", "unchecked"]).right([1, 2, 3, 4]);
    for (tool, of) in &totals.tools {
        let numbers = [of.steps, of.rejected, of.awaiting, of.unchecked];
        let [steps, rejected, awaiting, unchecked] = numbers.map(|number| number.to_string());
        tools.row([clip(tool, 64), steps, rejected, awaiting, unchecked]);
    }
    out!("{tools}\n")?;
    if totals.all.rejected > 0 {
        report_rejections(totals)?;
    }
    let verdict = match totals.all.rejected {
        0 => good("none rejected"),
        rejected => {
            bad(format!("{rejected} rejected in {}", count(totals.with_rejections, "conversation")))
        }
    };
    out!(
        "{}, {}: {verdict}",
        count(totals.conversations, "conversation"),
        count(totals.all.steps, "step")
    )?;
    if totals.all.unchecked > 0 {
        let steps = count(totals.all.unchecked, "step");
        out!("{steps} partly unchecked, for want of an `actor` or `input` in the transcript")?;
    }
    if bad_lines > 0 {
        out!("{} left out", bad(count(bad_lines, "bad line")))?;
    }
    Ok(())
}

fn report_rejections(totals: &Totals) -> Result<()> {
    let mut rows: Vec<_> = totals.codes.iter().collect();
    rows.sort_by_key(|(_, of)| std::cmp::Reverse(of.rejected));
    let mut codes =
        Table::new(["tool", "code", "finding", "rejected", "went through"]).right([3, 4]);
    for ((tool, code, finding), of) in rows {
        codes.row([
            clip(tool, 64),
            code.clone(),
            finding.clone(),
            of.rejected.to_string(),
            of.done.to_string(),
        ]);
    }
    out!("{codes}\n")?;
    for worst in &totals.worst {
        let (step, of) = (&worst.step, worst.count);
        let place =
            format!("line {}: {} rejected, {} went through", worst.line, of.rejected, of.done);
        out!("{} {}", bold(clip(&worst.id, 80)), dim(place))?;
        report_step(step)?;
        out!("  {} {}\n", bad(step.codes.join(", ")), clip(&why(step), 400))?;
    }
    Ok(())
}
