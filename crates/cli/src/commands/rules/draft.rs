//! `remit rules draft` and `remit rules accept`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use remitrun_models::{Api, Environment, LiveModel, Message, Prompt, Provider, Reply};
use remitrun_project::rulesets::{Change, DRAFTER, Draft, Loaded, drafting_instructions};
use remitrun_rules::parse_json;
use remitrun_runtime::Records;
use serde_json::{Value, json};

use super::{check, describe, load};
use crate::error::{Error, Result, Status};
use crate::options::{Global, ModelOptions};
use crate::output::{self, bad, clip, good, line, text};

const OUTPUT_TOKENS: u64 = 4096;
const TIME: Duration = Duration::from_secs(300);

/// Have a model draft one validation rule, which is saved apart and has no effect
#[derive(clap::Args)]
pub(super) struct DraftArgs {
    /// A ruleset's file, or its id in the project
    ruleset: PathBuf,
    /// The rule in words
    sentence: String,
    #[command(flatten)]
    models: ModelOptions,
}

/// Show what a draft would change, and add it to its ruleset if a golden test depends on it
#[derive(clap::Args)]
pub(super) struct AcceptArgs {
    /// The file that `draft` wrote
    draft: PathBuf,
    /// Accept without being asked
    #[arg(short, long)]
    yes: bool,
}

pub(super) async fn draft(args: DraftArgs, global: &Global) -> Result {
    if args.sentence.trim().is_empty() {
        return Err(Error::usage("the sentence is empty"));
    }
    let loaded = load(&args.ruleset, global)?;
    let (author, reply) = if args.models.wants_live() {
        ask_live(&args, &loaded, global).await?
    } else {
        play_script(&args, global)?
    };
    let draft = rule_draft(&reply)
        .and_then(|reply| Draft::of_reply(&loaded, &args.sentence, &author, &reply));
    let draft =
        draft.map_err(|why| Error::failed(format!("the model gave no usable draft: {why}")))?;
    let path = draft
        .save(&loaded)
        .map_err(|error| Error::file("save a draft beside", &args.ruleset, error))?;
    let problems = match Draft::review(&path) {
        Ok(change) => change.reports.into_iter().flat_map(|report| report.problems).collect(),
        Err(problem) => vec![problem],
    };
    let name = path.display().to_string();
    if global.json {
        output::json_line(
            &json!({ "path": name, "rule": draft.rule, "message": draft.message, "problems": problems }),
        )?;
    } else {
        out!("{}", text(&std::fs::read_to_string(&path)?))?;
        out!("saved {}", line(&name))?;
        if !problems.is_empty() {
            out!("as it stands, the ruleset would not load:")?;
        }
        problems.iter().try_for_each(|problem| out!("{}", describe(problem, "")))?;
    }
    Ok(Status::ok_if(problems.is_empty()))
}

fn play_script(args: &DraftArgs, global: &Global) -> Result<(String, Reply)> {
    if !global.has_project() {
        let error = Error::usage("there is no project here, and so no stub to play");
        return Err(error.help("ask a real model with `--live --model PROVIDER/NAME`"));
    }
    let project = global.load()?;
    let stub = project.stub(args.models.stub.as_deref())?;
    project.pin(&stub, false)?;
    note!("playing the stub {}; no model is called", line(&stub.id()));
    let turn = stub.script(DRAFTER, &args.sentence, None).and_then(|script| script.turns.first());
    let turn = turn.ok_or_else(|| {
        Error::failed(format!("the stub `{}` has no script for this sentence", stub.id()))
            .help(format!("add one with `assistant: {DRAFTER}`, or ask a real model with `--live`"))
    })?;
    Ok((stub.id(), turn.reply(0).map_err(Error::failed)?))
}

async fn ask_live(args: &DraftArgs, loaded: &Loaded, global: &Global) -> Result<(String, Reply)> {
    let project = global.has_project().then(|| global.load()).transpose()?;
    let of_assistant = || Some(project.as_ref()?.assistants().next()?.model.clone());
    let wanted = args.models.model.clone().or_else(of_assistant).unwrap_or_default();
    let unnamed = || Error::usage("no model is named").help("give `--model PROVIDER/NAME`");
    let (provider, name) = wanted.split_once('/').ok_or_else(unnamed)?;
    let declared = project.as_ref().and_then(|project| project.provider(provider).cloned());
    let unknown = || Error::usage(format!("unknown provider `{provider}`"));
    let provider = declared.or_else(|| Provider::built_in(provider)).ok_or_else(unknown)?;
    let model =
        LiveModel::new(&provider, name, &Environment::from_process()).map_err(Error::failed)?;

    let schema = Draft::reply_schema();
    let system = format!(
        "{}\n\nReply with JSON alone, of this schema:\n{schema}",
        drafting_instructions(loaded)
    );
    let messages = [Message::User(args.sentence.clone())];
    let mut prompt = Prompt::new(&system, &[], &messages, OUTPUT_TOKENS);
    // Anthropic cannot enforce a recursive schema. Compiling the draft checks it in any case.
    prompt.format = Some(&schema).filter(|_| provider.api != Api::AnthropicMessages);
    let (prepared, started, mut attempt) = (model.prepare(&prompt), Instant::now(), 0);
    // Outside a project there is no ledger.
    let records = match project {
        Some(project) => Some(Records::open(project).await?),
        None => None,
    };
    loop {
        attempt += 1;
        let send = model.send(&prepared, TIME.saturating_sub(started.elapsed()));
        let sent = match &records {
            Some(records) => records.buy(DRAFTER, &wanted, &prepared.worst_case(), send).await?,
            None => Some(send.await),
        };
        let no_room = || Error::failed("the project's cap on `spend` leaves no room for a draft");
        let error = match sent.ok_or_else(no_room)? {
            Ok(reply) => return Ok((wanted, reply)),
            Err(error) => error,
        };
        match (
            error.retry_after(attempt).filter(|wait| started.elapsed() + *wait < TIME),
            error.help(),
        ) {
            (Some(wait), _) => tokio::time::sleep(wait).await,
            (None, Some(help)) => return Err(Error::failed(&error).help(help)),
            (None, None) => return Err(Error::failed(&error)),
        }
    }
}

/// A live model answers in text. A script may also write the draft as its `answer`.
fn rule_draft(reply: &Reply) -> std::result::Result<Value, String> {
    if reply.cut_off {
        return Err("its reply was cut off".into());
    }
    if let Some(why) = &reply.refusal {
        return Err(format!("it refused: {}", clip(why, 200)));
    }
    if let Some(answer) = reply.calls.first().and_then(|call| call.arguments.json()) {
        return Ok(answer.clone());
    }
    let json = reply.text.trim().trim_matches('`');
    parse_json(json.strip_prefix("json").unwrap_or(json))
}

pub(super) fn accept(args: AcceptArgs, global: &Global) -> Result {
    let change = Draft::review(&args.draft).map_err(|problem| {
        Error::failed(format!("cannot accept the draft\n{}", describe(&problem, "")))
    })?;
    let name = change.path.display().to_string();
    let diff = similar::TextDiff::from_lines(&change.before, &change.after);
    let diff = diff.unified_diff().header(&name, &name).to_string();
    if !global.json {
        show(&change, &diff)?;
    }
    let asks = !global.json && io::stdin().is_terminal();
    let refusal = match change.obstacle() {
        Some(why) => Some((
            why,
            "edit the draft; its `tests` need one that passes with the rule and fails without it",
        )),
        None if args.yes || (asks && agrees(&change.path)?) => None,
        None => {
            Some(("it was not confirmed".into(), "read the diff, and answer `y` or give `--yes`"))
        }
    };
    if refusal.is_none() {
        change.apply().map_err(|error| Error::file("write", &change.path, error))?;
        std::fs::remove_file(&args.draft)
            .map_err(|error| Error::file("remove the accepted draft", &args.draft, error))?;
    }
    if global.json {
        let (accepted, reason) = (refusal.is_none(), refusal.map(|it| it.0));
        let (witnesses, files) = (&change.witnesses, &change.reports);
        output::json_line(
            &json!({ "accepted": accepted, "reason": reason, "diff": diff, "witnesses": witnesses, "files": files }),
        )?;
        return Ok(Status::ok_if(accepted));
    }
    match refusal {
        Some((why, help)) => {
            Err(Error::failed(format!("the draft is not accepted: {why}")).help(help))
        }
        None => Ok(out!("accepted into {}", line(&name)).map(|()| Status::OK)?),
    }
}

fn show(change: &Change, diff: &str) -> io::Result<()> {
    for row in diff.lines().map(line) {
        match row.chars().next() {
            Some('+') => out!("{}", good(row))?,
            Some('-') => out!("{}", bad(row))?,
            _ => out!("{row}")?,
        }
    }
    out!()?;
    change.reports.iter().try_for_each(check::show)?;
    change.witnesses.iter().try_for_each(|name| out!("passes only with this rule: {}", line(name)))
}

fn agrees(path: &Path) -> io::Result<bool> {
    note!("Add this rule to {}? [y/N]", line(&path.display().to_string()));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
