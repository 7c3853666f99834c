//! `remit chat`.

use std::io::{self, IsTerminal, Write};

use remitrun_harness::record::Recording;
use remitrun_runtime::{
    Action, ActionStatus, Confirmation, Consent, Outcome, Resolution, ResolutionKind, RunResult,
};

use crate::error::{Error, Result, Status};
use crate::input::Lines;
use crate::options::{self, Global, ModelOptions, RequestOptions};
use crate::output::{bold, dim, line, text};
use crate::recording::RecordOptions;
use crate::show;

/// Hold a conversation with an assistant, a message a line
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The assistant's name
    assistant: String,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    record: RecordOptions,
    /// Show each run's steps and checks
    #[arg(long, short)]
    verbose: bool,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let contract = options::assistant(&project, &args.assistant)?;
    let mut template = args.request.request(contract, "")?;
    template.conversation.get_or_insert_with(|| format!("chat-{}", uuid::Uuid::new_v4()));
    args.record.check(&project, args.models.wants_live())?;
    let runtime = args.models.runtime(&project).await?;
    let mut person =
        Person { lines: Lines::stdin(), present: io::stdin().is_terminal(), unread: None };
    if person.present {
        note!("{}\n{}\n", line(&contract.job), dim("Ctrl-D ends the conversation."));
    }

    let mut recording = Recording::default();
    let mut all_ran = true;
    while let Some(message) = person.ask(">")? {
        let mut request = template.clone();
        request.message = message;
        let mut result = recording.run(&runtime, request, &|_| {}).await?;
        loop {
            print(&result, &args, global)?;
            // The conversation goes on while an approver is waited for.
            let pause = result.confirmation.as_ref().filter(|pause| pause.approvers.is_empty());
            let Some(pause) = pause else { break };
            let Some(consent) = person.consent(pause)? else { break };
            result = recording.confirm(&runtime, &pause.id, consent).await?;
        }
        // A grant covers one write, not one for each message.
        let sent = |action: &&Action| {
            !matches!(
                action.status,
                ActionStatus::Rejected | ActionStatus::Denied | ActionStatus::Awaiting
            )
        };
        template.grants.retain(|grant| {
            result.actions.iter().filter(sent).all(|action| action.tool != grant.tool)
        });
        all_ran &= result.outcome != Outcome::Failed;
    }
    args.record.save(&project, vec![recording]).await?;
    Ok(Status::ok_if(all_ran))
}

fn print(result: &RunResult, args: &Args, global: &Global) -> Result<()> {
    if global.json {
        show::print(result, global)?;
    } else if args.verbose {
        out!("{}\n", show::result(result))?;
    } else if let Some(pause) = &result.confirmation {
        out!("{}", show::confirmation(pause))?;
    } else {
        out!(
            "{}\n{} {}\n",
            text(&result.text),
            show::outcome(result),
            dim(format!("· {}", show::cost(result)))
        )?;
        if let Some(cause) = &result.detail {
            note!("{}\n", text(cause));
        }
    }
    Ok(())
}

/// Whoever writes to standard input.
struct Person {
    lines: Lines,
    /// Whether they are at a terminal, and so see prompts.
    present: bool,
    /// A line that was no answer to a pause, and so is the next message.
    unread: Option<String>,
}

impl Person {
    fn ask(&mut self, prompt: &str) -> Result<Option<String>> {
        if self.unread.is_some() {
            return Ok(self.unread.take());
        }
        if self.present {
            write!(anstream::stderr(), "{} ", bold(prompt))?;
        }
        let Some(next) = self.lines.next().transpose()? else {
            if self.present {
                note!("");
            }
            return Ok(None);
        };
        next.text
            .map(Some)
            .map_err(|why| Error::usage(format!("cannot read line {}: {why}", next.number)))
    }

    /// Their answer to a pause, or nothing if they moved on or left.
    fn consent(&mut self, pause: &Confirmation) -> Result<Option<Consent>> {
        let Some(answer) = self.ask("Go ahead? (yes/no)")? else {
            note!("still paused; answer with `remit confirm {}`", line(&pause.id));
            return Ok(None);
        };
        match answer.to_lowercase().trim_end_matches(['.', '!']) {
            "y" | "yes" => self.resolve(pause),
            "n" | "no" => Ok(Some(Consent::no())),
            _ => {
                self.unread = Some(answer);
                Ok(None)
            }
        }
    }

    /// A yes acknowledges the warnings that were shown. To accept a risk they must also say why.
    fn resolve(&mut self, pause: &Confirmation) -> Result<Option<Consent>> {
        let mut consent = Consent::yes();
        for finding in pause.to_resolve() {
            let Some(kind) = finding.resolution else { continue };
            let mut resolution = Resolution::new(&finding.rule, kind);
            if kind == ResolutionKind::AcceptRisk {
                resolution.justification =
                    self.ask(&format!("Why is the risk {} acceptable?", line(&finding.code)))?;
                if resolution.justification.is_none() {
                    return Ok(None);
                }
            }
            consent.resolutions.push(resolution);
        }
        Ok(Some(consent))
    }
}
