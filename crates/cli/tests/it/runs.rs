//! `remit run`, `chat` and `confirm`, and the records that they leave.

use serde_json::{Value, json};

use crate::common::{Folder, Ran};

const WHERE: [&str; 5] = ["run", "support", "Where is order 8841?", "--actor", "c-17"];
const STUDENT: [&str; 6] = ["--actor", "s-1", "--role", "student", "--input", "topic=rooms"];
const RESERVE: &str = "Reserve Room A on Wednesday at 15:00.";

fn outcomes(ran: &Ran) -> Vec<Value> {
    ran.json_lines().iter().map(|result| result["outcome"].clone()).collect()
}

fn pause(folder: &Folder, args: &[&str]) -> String {
    let result = folder.remit(&[args, &["--json"]].concat()).exits(0).json();
    result["confirmation"]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_run_shows_the_answer_first_and_says_that_a_stub_gave_it() {
    let ran = Folder::example("support").remit(&WHERE).exits(0).warns("stub-answers@");
    assert!(ran.stdout.starts_with("Order 8841 has shipped.\n"), "{}", ran.stdout);
    ran.prints("orders.lookup order_id=\"8841\" → order-8841").prints("$0.00329 (scripted)");
}

#[test]
fn a_script_that_runs_out_names_the_rejection_that_led_there() {
    let without_actor = Folder::example("support").remit(&WHERE[..3]).exits(1);
    without_actor.prints("step 1 was rejected as `not_permitted`; the script in");
}

#[test]
fn a_failed_run_exits_1_and_wrong_usage_2() {
    let folder = Folder::example("support");
    assert_eq!(
        folder.remit(&["run", "support", "Hm.", "--json"]).exits(1).json()["reason"],
        "no_script"
    );
    folder.remit(&["run", "suport", "Hm."]).exits(2).warns("did you mean `support`?");
    folder.remit(&["run", "support", "Hm.", "--input", "x=1"]).exits(2).warns("unknown input `x`");
    folder.remit(&["run", "--batch", "-", "--read-only"]).exits(2);
    Ran::of(folder.command(&WHERE).arg("--live").env("REMIT_STUB", "1"), "")
        .exits(2)
        .warns("REMIT_STUB");
}

#[test]
fn a_models_words_cannot_drive_the_terminal() {
    let folder = Folder::example("support");
    folder.edit(
        "stubs/stub-answers.yaml",
        "text: Order 8841 has shipped.",
        r#"text: "\e[H\aShipped.\r""#,
    );
    let ran = Ran::of(folder.command(&WHERE).env("CLICOLOR_FORCE", "1"), "").exits(0);
    assert!(ran.stdout.starts_with(r"\u{1b}[H\u{7}Shipped."), "{}", ran.stdout);
}

#[test]
fn an_input_takes_the_type_of_its_field() {
    let folder = Folder::example("support");
    folder.edit(
        "assistants/support.yaml",
        "tools:",
        "input: { order_id: { type: string }, n: { type: integer } }\ntools:",
    );
    folder
        .remit(&[&WHERE[..], &["--input", "order_id=8841", "--input", "n=2"]].concat())
        .exits(0)
        .prints("answered");
    folder
        .remit(&[&WHERE[..], &["--input", "order_id=8841", "--input", "n=two"]].concat())
        .exits(1)
        .prints("bad_request");
}

#[test]
fn a_confirmation_works_once_and_only_for_its_actor() {
    let folder = Folder::example("campus");
    let reserve = [&["run", "campus", RESERVE], &STUDENT[..]].concat();
    let id = pause(&folder, &reserve);
    assert_eq!(folder.remit(&["confirm", "--json"]).exits(0).json()[0]["id"], id);
    folder.remit(&["confirm", &id, "--actor", "s-2"]).exits(2);
    assert_eq!(folder.remit(&["confirm", &id, "--json"]).exits(0).json()["outcome"], "acted");
    folder.remit(&["confirm", &id]).exits(2);

    let id = pause(&folder, &reserve);
    assert_eq!(
        folder.remit(&["confirm", &id, "--no", "--json"]).exits(0).json()["reason"],
        "not_confirmed"
    );
}

#[test]
fn a_confirmation_carries_resolutions() {
    let folder = Folder::example("bank");
    let id = pause(
        &folder,
        &["run", "teller", "Send 30,000 to Ida Berg.", "--actor", "u-2", "--role", "risk-officer"],
    );
    let risk = ["--accept-risk", "ORG-TRF-002=Papers seen"];
    folder
        .remit(&["confirm", &id, "--acknowledge", "PAY-TRF-03"])
        .exits(2)
        .warns("did you mean `PAY-TRF-003`?");
    let confirm =
        [&["confirm", &id, "--acknowledge", "transfer.large.review-warning"], &risk[..]].concat();
    folder.remit(&confirm).exits(0).prints("acted (transferred)");
}

#[test]
fn a_chat_is_one_conversation() {
    let chat = ["chat", "support", "--actor", "c-17", "--json"];
    let ran = Folder::example("support")
        .remit_with_input(&chat, "Where is my order?\n\nThe latest one.\n");
    assert_eq!(outcomes(&ran.exits(0)), ["clarified", "answered"]);
}

#[test]
fn only_a_yes_confirms_in_a_chat() {
    let folder = Folder::example("campus");
    let chat = [&["chat", "campus", "--json"], &STUDENT[..]].concat();
    for (answer, outcome) in
        [("Yes.", "acted"), ("n", "declined"), ("Help me with Room A.", "clarified")]
    {
        let ran = folder.remit_with_input(&chat, format!("{RESERVE}\n{answer}\n")).exits(0);
        assert_eq!(outcomes(&ran), ["awaiting-confirmation", outcome]);
    }
    folder.remit_with_input(&chat, RESERVE).exits(0).warns("still paused");
}

#[test]
fn a_grant_covers_one_write_of_a_chat() {
    let chat = ["chat", "teller", "--actor", "u-1", "--grant", "transfers.create", "--json"];
    let ran = Folder::example("bank")
        .remit_with_input(&chat, "Send 2,000 to Ida Berg in Sweden.\n".repeat(2));
    assert_eq!(outcomes(&ran), ["acted", "awaiting-confirmation"]);
}

#[test]
fn the_log_lists_runs_oldest_first_without_their_words() {
    let folder = Folder::example("support");
    folder.remit(&["log"]).exits(0).prints("No runs.");
    folder.remit(&WHERE).exits(0);
    let run = folder.remit(&["run", "support", "Write me a poem.", "--json"]).json()["run"].clone();
    let log = folder.remit(&["log", "--json"]).exits(0);
    assert_eq!(outcomes(&log), ["answered", "declined"]);
    assert!(!log.stdout.contains("poem") && !log.stdout.contains("shipped"), "{}", log.stdout);
    assert_eq!(outcomes(&folder.remit(&["log", "--json", "-n", "1"])), ["declined"]);
    assert_eq!(outcomes(&folder.remit(&["log", "--json", "--actor", "c-17"])), ["answered"]);
    folder.remit(&["log", run.as_str().unwrap()]).exits(0).prints("decline allowed");
    folder.remit(&["resolve", run.as_str().unwrap(), "--done"]).exits(2).warns("has no write");
}

#[test]
fn costs_are_exact_and_a_tenants_name_stays_text_in_csv() {
    let folder = Folder::example("support");
    for tenant in ["=1,\"2\"", "=1,\"2\"", "acme"] {
        folder.remit(&[&WHERE[..], &["--tenant", tenant, "--now", "2026-03-04"]].concat()).exits(0);
    }
    let costs = folder.remit(&["cost", "--json"]).exits(0).json();
    assert_eq!((&costs["live_usd"], &costs["scripted_usd"]), (&json!("0"), &json!("0.00987")));
    let csv = folder.remit(&["cost", "--by", "tenant", "--csv"]).exits(0);
    csv.prints("\n\"'=1,\"\"2\"\"\",true,4,4000,1800,0,200,0.00658,0,0\n");
}

#[test]
fn prices_are_dated_and_a_project_overrides_them() {
    let input = |folder: &Folder, now| {
        folder.remit(&["prices", "openai/o3", "--now", now, "--json"]).exits(0).json()[0]["rate"]["input"].clone()
    };
    let folder = Folder::empty();
    assert_eq!([input(&folder, "2025-06-01"), input(&folder, "2026-03-04")], ["10", "2"]);
    folder.remit(&["prices", "anthropic/claude-sonet-4-5"]).exits(2).warns("did you mean");
    let folder = Folder::example("bank");
    folder.edit(
        "remit.yaml",
        "databases:",
        "providers: { openai: { prices: { o3: { input: 1.5, output: 3 } } } }\ndatabases:",
    );
    assert_eq!(input(&folder, "2026-03-04"), "1.5");
}

#[test]
fn a_pause_shows_the_command_that_answers_it() {
    let folder = Folder::example("bank");
    let paused = folder.remit(&[
        "run",
        "teller",
        "Send 30,000 to Ida Berg.",
        "--actor",
        "u-2",
        "--role",
        "risk-officer",
    ]);
    let command =
        paused.stdout.lines().find_map(|line| line.strip_prefix("Confirm  remit ")).unwrap();
    folder.remit(&command.split(' ').collect::<Vec<_>>()).exits(0).prints("acted (transferred)");
}

#[test]
fn an_unknown_write_is_listed_until_a_person_resolves_it() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let http =
        format!("    http: {{ method: POST, url: 'http://{}/' }}\n", server.local_addr().unwrap());
    std::thread::spawn(move || std::io::Read::read(&mut server.accept().unwrap().0, &mut [0]));
    let folder = Folder::example("bank");
    let project = folder.read("remit.yaml");
    folder.write("remit.yaml", format!("{}{http}", project.split_once("    sql:").unwrap().0));

    let send = [
        "run",
        "teller",
        "Send 2,000 to Ida Berg in Sweden.",
        "--actor",
        "u-1",
        "--grant",
        "transfers.create",
        "--json",
    ];
    let result = folder.remit(&send).exits(0).json();
    assert_eq!(result["reason"], "action_unknown");
    let run = result["run"].as_str().unwrap();
    folder.remit(&["resolve"]).exits(0).prints(run);
    let resolved = folder
        .remit(&["resolve", run, "--done", "--note", "on the statement", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        [&resolved[0]["status"], &resolved[0]["resolved"]["note"]],
        ["done", "on the statement"]
    );
    assert_eq!(folder.remit(&["resolve", "--json"]).exits(0).json(), json!([]));
}
