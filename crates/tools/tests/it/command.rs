//! The `command` back end.
#![cfg(unix)]

use std::path::Path;

use remitrun_tools::Command;
use serde_json::json;

use crate::support::{assert_failed, assert_unknown, briefly, eventually, read, write};

pub(crate) fn shell(script: &str, root: &Path) -> Command {
    Command::new(vec!["sh".into(), "-c".into(), script.into()], root).unwrap()
}

fn script(script: &str) -> Command {
    shell(script, Path::new("."))
}

#[tokio::test]
async fn arguments_go_in_and_json_comes_out_however_large() {
    let arguments = json!({ "text": "$(exit) `x` é".repeat(50_000) });
    let cat = Command::new(vec!["cat".into()], Path::new(".")).unwrap();
    assert_eq!(cat.call(read(arguments.clone())).await, Ok(arguments.clone()));
    assert_eq!(script("echo 1").call(read(arguments)).await, Ok(json!(1)));
}

#[tokio::test]
async fn there_is_no_shell() {
    let echo = Command::new(vec!["echo".into(), "\"$HOME; *\"".into()], Path::new(".")).unwrap();
    assert_eq!(echo.call(read(json!({}))).await, Ok(json!("$HOME; *")));
}

#[tokio::test]
async fn a_program_is_found_in_the_project_and_runs_there() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("sh")).unwrap();
    std::fs::write(folder.path().join("tool.sh"), "echo 42").unwrap();
    let tool = Command::new(vec!["./sh".into(), "tool.sh".into()], folder.path()).unwrap();
    assert_eq!(tool.call(read(json!({}))).await, Ok(json!(42)));
}

#[tokio::test]
async fn a_flood_on_standard_error_is_drained_and_its_end_is_kept() {
    let noisy = script("yes noise | head -c 1000000 >&2; echo out of stock >&2; exit 3");
    let failure = noisy.call(write(json!({}))).await.unwrap_err();
    assert!(failure.text().len() < 2000 && failure.text().ends_with("out of stock"), "{failure}");
    assert_failed::<()>(Err(failure), "status 3");
}

#[tokio::test]
async fn a_write_that_gives_no_verdict_is_unknown() {
    assert_unknown(script("kill -9 $$").call(write(json!({}))).await, "crashed");
    assert_unknown(script("sleep 60").call(briefly(write(json!({})))).await, "time limit");
    assert_unknown(script("yes").call(write(json!({}))).await, "16 MiB");
    assert_failed(script("kill -9 $$").call(read(json!({}))).await, "crashed");
    assert_failed(script("echo sent").call(read(json!({}))).await, "not JSON");
    assert_eq!(script("echo sent").call(write(json!({}))).await, Ok(json!("sent")));
    let missing = Command::new(vec!["./missing".into()], Path::new(".")).unwrap();
    assert_failed(missing.call(write(json!({}))).await, "cannot start `./missing`");
}

#[tokio::test]
async fn hidden_variables_are_not_passed_on() {
    let tool =
        script(r#"echo "[\"$CARGO_MANIFEST_DIR\", \"$GIVEN\", \"$REMIT_IDEMPOTENCY_KEY\"]""#);
    let tool = tool.hide_env(["CARGO_MANIFEST_DIR".into(), "GIVEN".into()]).env("GIVEN", "yes");
    assert_eq!(tool.call(write(json!({}))).await, Ok(json!(["", "yes", "key-1"])));
}

#[tokio::test]
async fn a_variable_that_was_given_is_not_quoted_back() {
    let tool = script("echo bad key $KEY >&2; exit 1").env("KEY", "secret-token");
    assert_failed(tool.call(read(json!({}))).await, "bad key [redacted]");
}

#[tokio::test]
async fn provider_keys_are_not_passed_on() {
    // A test cannot set its own environment, so it runs itself again with a key.
    if std::env::var_os("ANTHROPIC_API_KEY").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let again =
            again.arg("provider_keys_are_not_passed_on").env("ANTHROPIC_API_KEY", "made-up");
        return assert!(
            String::from_utf8_lossy(&again.output().unwrap().stdout).contains(" 1 passed")
        );
    }
    let tool = script("echo ${#ANTHROPIC_API_KEY}");
    assert_eq!(tool.call(read(json!({}))).await, Ok(json!(0)));
}

#[tokio::test]
async fn a_call_that_is_given_up_kills_all_that_it_started() {
    let folder = tempfile::tempdir().unwrap();
    let beats = folder.path().join("beats");
    let tool = shell("(while echo >> beats; do sleep 0.01; done) & wait", folder.path());
    tokio::select! {
        result = tool.call(read(json!({}))) => panic!("{result:?}"),
        () = eventually(async || beats.exists()) => {}
    }
    eventually(async || {
        let before = std::fs::read(&beats).unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        before == std::fs::read(&beats).unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_background_job_does_not_hold_up_the_result() {
    let tool = script("(while echo >&2; do sleep 0.1; done) & echo true");
    assert_eq!(tool.call(read(json!({}))).await, Ok(json!(true)));
}
