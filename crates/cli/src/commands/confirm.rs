//! `remit confirm`.

use remitrun_runtime::{
    Actor, Confirmation, Consent, Records, Resolution, ResolutionKind, RunResult, Runtime,
};
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::options::{self, ActorOptions, Global, ModelOptions};
use crate::output::{self, Table, clip, line};
use crate::show;

/// Answer a paused run, and print its result
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The confirmation's id. With none, those that wait are listed
    id: Option<String>,
    /// Refuse the writes
    #[arg(long, requires = "id", conflicts_with_all = ["acknowledge", "accept_risk"])]
    no: bool,
    /// Acknowledge a warning, named by its rule or its code; may be repeated
    #[arg(long, value_name = "RULE", requires = "id")]
    acknowledge: Vec<String>,
    /// Accept a risk, and say why; may be repeated
    #[arg(long, value_name = "RULE=WHY", requires = "id", value_parser = options::pair)]
    accept_risk: Vec<(String, String)>,
    #[command(flatten)]
    actor: ActorOptions,
    /// Say that the actor has no roles now. Without this or --role, those of the request stand
    #[arg(long, requires = "id", conflicts_with = "role")]
    no_roles: bool,
    #[command(flatten)]
    models: ModelOptions,
}

/// How many waiting runs are listed.
const LISTED: usize = 1000;

pub(crate) async fn run(mut args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let records = Records::open(project.clone()).await?;
    let Some(id) = args.id.take() else { return list(&records, global).await };
    let paused = records.pending(&id).await?.ok_or(remitrun_runtime::Error::NotFound)?;
    let consent = args.consent(&paused)?;
    let runtime = if args.no {
        // A refusal asks no model, so it needs neither a key nor a script.
        Runtime::builder(project, options::no_model()).build().await?
    } else {
        args.continue_with_model_of(&paused)?;
        args.models.runtime(&project).await?
    };
    let roles = paused.confirmation.map(|pause| pause.approvers.join("` or `")).unwrap_or_default();
    match runtime.confirm(&id, consent).await {
        Err(remitrun_runtime::Error::NotFound) if !roles.is_empty() => {
            let why = format!(
                "only another person of the run's tenant, with the role `{roles}`, can answer this"
            );
            Err(Error::usage(why).help("name them with `--actor`, `--role` and `--tenant`"))
        }
        result => show::print(&result?, global),
    }
}

impl Args {
    fn consent(&self, paused: &RunResult) -> Result<Consent> {
        let mut consent = if self.no { Consent::no() } else { Consent::yes() };
        consent.actor = Some(self.actor.actor()).filter(|actor| *actor != Actor::default());
        consent.roles = self.no_roles.then(Vec::new);
        let Some(pause) = &paused.confirmation else { return Ok(consent) };
        for name in &self.acknowledge {
            consent
                .resolutions
                .push(Resolution::new(rule(pause, name)?, ResolutionKind::Acknowledge));
        }
        for (name, why) in &self.accept_risk {
            consent
                .resolutions
                .push(Resolution::new(rule(pause, name)?, ResolutionKind::AcceptRisk).because(why));
        }
        Ok(consent)
    }

    /// Otherwise the write would be sent, and a script then asked to finish a live run.
    fn continue_with_model_of(&mut self, paused: &RunResult) -> Result<()> {
        let models = &mut self.models;
        match &paused.provenance.stub {
            Some(stub) if models.live => {
                return Err(Error::usage(format!("this run began with the stub `{stub}`"))
                    .help("leave `--live` out"));
            }
            Some(stub) => _ = models.stub.get_or_insert_with(|| stub.clone()),
            None if !models.wants_live() => {
                return Err(Error::usage("this run began with a live model")
                    .help("add `--live` to go on with it"));
            }
            None => {}
        }
        models.model.get_or_insert_with(|| paused.provenance.model.clone());
        Ok(())
    }
}

/// The rule of a finding that the pause shows. A slip here would use the confirmation up.
fn rule<'a>(pause: &'a Confirmation, name: &str) -> Result<&'a str> {
    let findings = || pause.calls.iter().flat_map(|call| &call.findings);
    let named = findings().find(|finding| finding.rule == name || finding.code == name);
    let known = findings().flat_map(|finding| [finding.rule.as_str(), finding.code.as_str()]);
    named.map(|finding| finding.rule.as_str()).ok_or_else(|| Error::unknown("finding", name, known))
}

async fn list(records: &Records, global: &Global) -> Result {
    let mut table = Table::new(["id", "expires", "assistant", "actor", "approvers", "writes"]);
    let mut listed = Vec::new();
    for pending in records.store().pending(LISTED).await? {
        let Some(pause) =
            records.result(&pending.run).await?.and_then(|result| result.confirmation)
        else {
            continue;
        };
        let scope = &pending.scope;
        let summaries =
            pause.calls.iter().map(|call| call.summary.as_str()).collect::<Vec<_>>().join("; ");
        let actor = clip(scope.actor.as_deref().unwrap_or("-"), 40);
        table.row([
            line(&pause.id).into(),
            format!("{:.0}", pause.expires),
            line(&scope.assistant).into(),
            actor,
            if pause.approvers.is_empty() {
                "-".into()
            } else {
                line(&pause.approvers.join(", ")).into()
            },
            line(&summaries).into(),
        ]);
        listed.push(json!({
            "id": pause.id,
            "run": pending.run,
            "assistant": scope.assistant,
            "actor": scope.actor,
            "tenant": scope.tenant,
            "calls": pause.calls,
            "expires": pause.expires,
            "approvers": pause.approvers,
        }));
    }
    if global.json {
        output::json_line(&Value::from(listed))?;
    } else if listed.is_empty() {
        out!("No run waits for a confirmation.")?;
    } else {
        out!("{table}")?;
    }
    Ok(Status::OK)
}
