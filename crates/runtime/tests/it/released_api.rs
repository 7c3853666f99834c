//! A program written against the Rust API of commit d0fcbc5. It must go on compiling, so it is never edited.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use remitrun_runtime::{
    Action, ActionStatus, Actor, Builder, Check, Citation, Claim, Clearance, Confirmation, Consent,
    Detail, Error, Event, Finding, FindingStatus, Fixture, Grant, LoadError, Models, Outcome,
    PendingCall, Problem, Project, Provenance, Records, Request, Resolution, ResolutionKind,
    RunResult, Runtime, Severity, Spent, Step, ToolCall, ToolError, Usd, Verdict, Watcher, code,
    isolate_pdf_reading,
};
use serde_json::{Map, Value, json};

fn lamp() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/lamp")
}

fn builder(switched: Result<Value, ToolError>) -> Result<Builder, Error> {
    let project: Project = Project::load(lamp())?;
    let models: Models = Models::stub(&project, Some("lamp@1"))?;
    Ok(Runtime::builder(project, models)
        .tool("lamp.read", |_| async { Ok(json!({ "on": false })) })
        .tool("lamp.switch", move |call: ToolCall| {
            let (arguments, key): (Value, Option<String>) = (call.arguments, call.idempotency_key);
            assert!(arguments["on"] == true && key.is_some());
            std::future::ready(switched.clone())
        })
        .model("anthropic/claude-haiku-4-5")
        .temporary_store()
        .keep_results()
        .patience(Duration::from_secs(1)))
}

fn request() -> Request {
    Request::new("lamp", "Switch the lamp on.").actor(Actor::new("ada").role("r").tenant("t"))
}

#[test]
fn a_project_is_read() -> Result<(), LoadError> {
    let project = Project::find(lamp().join("stubs"))?;
    project.verify()?;
    let (_, _): (&Path, &[Problem]) = (project.root(), project.warnings());
    let _: PathBuf = Project::locate(lamp())?;
    assert_eq!(project.assistant_names().collect::<Vec<&str>>(), ["lamp"]);
    Project::load_with(lamp(), &|_: &str| None::<String>)?;

    let error: LoadError = Project::load(lamp().join("absent")).unwrap_err();
    let Problem { file, line, column, message, help, .. } = error.problems()[0].clone();
    let _: (String, Option<usize>, Option<usize>, Option<String>) = (file, line, column, help);
    assert!(error.render(false).contains(&message));
    let error: Box<dyn std::error::Error + Send + Sync> = Error::Load(error).into();
    assert!(!error.to_string().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_pause_is_answered() -> Result<(), Error> {
    let runtime: Runtime = builder(Ok(json!({ "on": true })))?.build().await?;
    let steps = Arc::new(Mutex::new(Vec::<Step>::new()));
    let watcher: &Watcher<'_> = &|event| {
        if let Event::Step(step) = event {
            steps.lock().unwrap().push(step.clone());
        }
    };
    let paused = runtime.run_watched(request().conversation("c").key("k"), watcher).await?;
    let id: &str = &paused.confirmation.as_ref().unwrap().id;
    let records: &Records = runtime.records();
    assert_eq!(records.pending(id).await?.map(|result| result.run), Some(paused.run.clone()));

    let result = runtime.confirm_watched(id, Consent::yes(), watcher).await?;
    assert_eq!((result.outcome, result.outcome.as_str()), (Outcome::Acted, "acted"));
    assert_eq!(steps.lock().unwrap()[0].verdict, Verdict::Allowed);
    assert_eq!(json!(runtime.result(&result.run).await?), json!(result));
    assert_eq!(json!(records.result(&result.run).await?), json!(result));
    records.tidy().await?;

    let error = runtime.confirm(id, Consent::no()).await.unwrap_err();
    assert!(matches!(error, Error::NotFound));
    let _: Option<&str> = error.help();
    assert_eq!(error.to_result(&request()).reason.as_deref(), Some(code::BAD_REQUEST));
    Ok(())
}

#[tokio::test]
async fn a_tool_says_what_became_of_a_write() -> Result<(), Error> {
    for (error, status) in [
        (ToolError::failed("no bulb"), ActionStatus::Failed),
        (ToolError::unknown("no answer"), ActionStatus::Unknown),
    ] {
        let runtime = builder(Err(error))?.build().await?;
        let request = request().grant(Grant::new("lamp.switch").argument("on", true));
        let result = tokio::spawn(async move { runtime.run(request).await }).await.unwrap()?;
        assert_eq!(result.actions[0].status, status);
    }
    Ok(())
}

#[expect(dead_code, reason = "it has only to compile")]
async fn what_needs_the_outside_world(project: Arc<Project>) -> Result<(), Error> {
    isolate_pdf_reading();
    let mut fixture = Fixture::new("lamp.read", json!({}));
    (fixture.error, fixture.unknown) = (Some(String::new()), true);
    let _: (&String, &Map<String, Value>, &Value) =
        (&fixture.tool, &fixture.arguments, &fixture.result);
    let records = Records::open(project.clone()).await?;
    let built = Runtime::builder(project, Models::Live).sandbox(vec![fixture]).build().await;
    let _: String = match built {
        Ok(runtime) => {
            let _: [&Arc<Project>; 2] = [runtime.clone().project(), records.project()];
            return Ok(());
        }
        Err(Error::Store(error)) => error.to_string(),
        Err(Error::Model(error)) => error.to_string(),
        Err(Error::SetUp(why) | Error::Unreadable(_, why)) => why,
        Err(Error::Busy) => String::new(),
        Err(other) => return Err(other),
    };
    Ok(())
}

/// Each public member has the type that it had.
macro_rules! members {
    ($($owner:ty { $($member:ident: $kind:ty),* $(,)? })*) => {$(
        const _: fn(&$owner) = |value| { $(let _: &$kind = &value.$member;)* };
    )*};
}

members! {
    Request {
        assistant: String, message: String, input: Map<String, Value>, actor: Actor,
        grants: Vec<Grant>, read_only: bool, conversation: Option<String>, key: Option<String>,
        locale: Option<String>, now: Option<Timestamp>,
    }
    Actor { id: Option<String>, roles: Vec<String>, tenant: Option<String> }
    Grant { tool: String, arguments: Map<String, Value>, resolutions: Vec<Resolution> }
    Consent { confirm: bool, resolutions: Vec<Resolution>, actor: Option<Actor> }
    RunResult {
        remit: u32, run: String, assistant: String, version: u32, outcome: Outcome,
        reason: Option<String>, label: Option<String>, text: String, fields: Map<String, Value>,
        claims: Vec<Claim>, steps: Vec<Step>, actions: Vec<Action>,
        confirmation: Option<Confirmation>, provenance: Provenance, spent: Spent,
    }
    Step { tool: String, verdict: Verdict, codes: Vec<String>, detail: Detail }
    Detail {
        arguments: Option<Value>, why: Option<String>, sources: Vec<String>, claims: Vec<Claim>,
        findings: Vec<Finding>, clearance: Clearance,
    }
    Clearance { capability: Check, permission: Check, authorization: Check }
    Claim {
        field: String, source: String, read: Check, current: Check, relevant: Check,
        supported: Check, citation: Citation,
    }
    Citation {
        quote: Option<String>, file: Option<String>, page: Option<u32>, heading: Option<String>,
        start: Option<usize>, end: Option<usize>, digest: Option<String>, owner: Option<String>,
        updated: Option<String>,
    }
    Action {
        tool: String, arguments: Value, status: ActionStatus, findings: Vec<Finding>,
        commands: Vec<Value>,
    }
    Confirmation { id: String, calls: Vec<PendingCall>, expires: Timestamp }
    PendingCall {
        tool: String, arguments: Value, summary: String, findings: Vec<Finding>,
        untraced: Vec<String>,
    }
    Provenance {
        model: String, stub: Option<String>, contract: String, tools: Vec<String>,
        sources: Vec<String>,
    }
    Spent {
        attempts: u32, tool_calls: u32, reads: u32, input_tokens: u64, output_tokens: u64,
        cost_usd: Option<Usd>, ms: u64,
    }
    Finding {
        rule: String, code: String, severity: Severity, message: String, fields: Vec<String>,
        blocking: bool, status: FindingStatus, resolution: Option<ResolutionKind>,
        source: String,
        location: Option<Arc<Value>>, acceptable_by: Vec<String>, detail: Option<String>,
    }
    Resolution { rule: String, kind: ResolutionKind, justification: Option<String> }
}

#[test]
fn words_are_spelt_as_they_were() {
    macro_rules! codes {
        ($($name:ident)*) => {$(
            let word: &str = code::$name;
            assert!(word == stringify!($name).to_lowercase() && code::ALL.contains(&word));
        )*};
    }
    codes! {
        UNKNOWN_TOOL REPLY_REFUSED RUN_ENDED CUT_OFF NO_FINISH FINISH_NOT_ALONE BAD_ARGUMENTS
        UNAVAILABLE NOT_PERMITTED DUPLICATE NOT_AUTHORIZED TOOL_CALL_LIMIT READ_LIMIT NOT_READ
        UNGROUNDED RULE_DENIED NOT_CONFIRMED UNCLAIMED NO_EVIDENCE OUTDATED CONTRADICTED
        IRRELEVANT UNSUPPORTED UNSUPPORTED_FIGURE MISSING_INPUT PARTIAL ACTION_FAILED
        ACTION_UNKNOWN MODEL_REFUSED ATTEMPT_LIMIT TIME_LIMIT COST_LIMIT SPEND_LIMIT
        CONTRACT_CHANGED BAD_REQUEST NO_SCRIPT SCRIPT_EXHAUSTED NO_FIXTURE NO_BACK_END
        PROVIDER_ERROR STORE_ERROR BUSY INTERRUPTED EXPIRED
    }
    macro_rules! variants {
        ($($kind:ident: $($name:ident)* = $words:literal;)*) => {$(
            let words = [$(json!($kind::$name)),*].map(|word| word.as_str().unwrap().to_owned());
            assert_eq!(words.join(" "), $words);
        )*};
    }
    variants! {
        Outcome: Answered Acted Clarified Declined HandedOff Stopped Refused AwaitingConfirmation Failed
            = "answered acted clarified declined handed-off stopped refused awaiting-confirmation failed";
        Verdict: Allowed Rejected Awaiting = "allowed rejected awaiting";
        ActionStatus: Done Rejected Denied Failed Unknown Awaiting
            = "done rejected denied failed unknown awaiting";
        Check: Pass Quoted Unchecked Fail = "pass quoted unchecked fail";
        Severity: Info Warning Error = "info warning error";
        FindingStatus: Open Acknowledged Accepted = "open acknowledged accepted";
        ResolutionKind: Acknowledge AcceptRisk = "acknowledge accept-risk";
    }
}

#[test]
#[allow(clippy::op_ref, reason = "a released program may add references")]
fn values_are_built_as_they_were() {
    let amount: Usd = "0.25".parse().unwrap();
    assert_eq!(String::from(&amount + &Usd::default()), "0.25");
    assert!(Usd::try_from("1".to_owned()).unwrap() > amount && amount.to_string() == "0.25");

    let mut consent = Consent::yes();
    consent.actor = Some(Actor::new("ada"));
    consent.resolutions.push(Resolution::new("rule", ResolutionKind::AcceptRisk).because("why"));
    assert!(consent.actor.is_some_and(|actor| actor.is(&Actor::new("ada"))));
    let request = request().input("room", 2);
    assert_eq!(serde_json::from_value::<Request>(json!(request)).unwrap(), request);
}
