//! Stores that commit d0fcbc5 wrote open whole. Their projects keep working state for a century.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Folder, Ran};

/// A project with a released store, and beside it what that release printed.
struct Released {
    folder: Folder,
    store: String,
}

impl Released {
    fn remit(&self, args: &[&str], input: &str) -> Ran {
        Ran::of(self.folder.command(args).env("REMIT_STORE", &self.store), input).exits(0)
    }

    fn printed(&self, file: &str) -> Vec<Value> {
        self.folder.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each request that was sent, with its result.
    fn runs(&self) -> impl Iterator<Item = (Value, Value)> {
        self.printed("requests.jsonl").into_iter().zip(self.printed("results.jsonl"))
    }

    fn check_the_log_and_the_cost(&self) {
        for (command, file) in [("log", "log.jsonl"), ("cost", "cost.json")] {
            let now = self.remit(&[command, "--json"], "").json_lines();
            assert_keeps(&json!(now), &json!(self.printed(file)), file);
        }
    }

    fn check_that_keyed_results_repeat(&self) {
        let keyed: Vec<_> = self.runs().filter(|(request, _)| request["key"].is_string()).collect();
        assert_eq!(keyed.len(), 2);
        for (request, result) in keyed {
            let again = self.remit(&["run", "--batch", "-"], &request.to_string()).json();
            assert_keeps(&again, &result, "result");
        }
    }

    /// Gives the result.
    fn check_that_the_pause_confirms(&self) -> Value {
        let mut results = self.runs().map(|(_, result)| result);
        let paused = results.find(|result| result["confirmation"].is_object()).unwrap();
        let (id, shown) = (&paused["confirmation"]["id"], &paused["confirmation"]["calls"][0]);
        let result = self.remit(&["confirm", id.as_str().unwrap(), "--json"], "").json();
        assert_eq!((&result["run"], &result["outcome"]), (&paused["run"], &json!("acted")));
        let done = json!([{ "arguments": shown["arguments"], "status": "done" }]);
        assert_keeps(&result["actions"], &done, "actions");
        result
    }

    /// A model must be sent the earlier turn, and the referee must still know that turn's source.
    fn check_that_conversations_continue(&self, confirmed: &Value) {
        let talks: Vec<_> = self.runs().filter(|run| run.0["conversation"].is_string()).collect();
        assert_eq!(talks.len(), 2);
        for (mut request, earlier) in talks {
            let said = request["message"].as_str().unwrap().to_owned();
            (request["message"], request["key"]) = (json!("Say that again."), Value::Null);
            // A record is outdated five minutes after it was read, so the clock is set back.
            let log = self.printed("log.jsonl");
            let entry = log.iter().find(|entry| entry["run"] == earlier["run"]).unwrap();
            request["now"] = entry["time"].clone();
            let earlier = if earlier["run"] == confirmed["run"] { confirmed } else { &earlier };
            let claim = &earlier["claims"][0];
            let claims = json!([{ "field": claim["field"], "source": claim["source"] }]);
            let answer =
                json!({ "text": "As I said.", "fields": earlier["fields"], "claims": claims });

            let (result, sent) = self.run_live(&request, &answer);
            assert_eq!(result["outcome"], "answered", "{result}");
            assert!(sent.contains(&said) && sent.contains(claim["source"].as_str().unwrap()));
        }
    }

    /// Gives the result, and the body of the one request that the model got.
    fn run_live(&self, request: &Value, answer: &Value) -> (Value, String) {
        let model = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut command =
            self.folder.command(&["run", "--batch", "-", "--live", "--model", "local/small"]);
        command.env("REMIT_STORE", &self.store);
        command.env("MODEL_URL", format!("http://{}/v1", model.local_addr().unwrap()));
        let call = json!({ "id": "again", "function": { "name": "answer", "arguments": answer } });
        let model = std::thread::spawn(move || reply_once(&model, &call));
        let result = Ran::of(&mut command, request.to_string()).exits(0).json();
        assert_ne!(result["outcome"], "failed", "{result}");
        (result, model.join().unwrap())
    }

    fn check(&self) {
        self.check_the_log_and_the_cost();
        self.check_that_keyed_results_repeat();
        // The repeats have run nothing.
        self.check_the_log_and_the_cost();
        let confirmed = self.check_that_the_pause_confirms();
        self.check_that_conversations_continue(&confirmed);
    }
}

fn reply_once(model: &TcpListener, call: &Value) -> String {
    let (mut connection, _) = model.accept().unwrap();
    let (mut reader, mut head) = (BufReader::new(&connection), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert!(reader.read_line(&mut head).unwrap() > 0, "no request came");
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut sent = String::new();
    reader.take(length.parse().unwrap()).read_to_string(&mut sent).unwrap();
    let choice = json!({ "finish_reason": "tool_calls", "message": { "tool_calls": [call] } });
    let body = json!({ "choices": [choice] }).to_string();
    write!(connection, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    sent
}

/// A later version may add members. Those that were there must be the same.
#[track_caller]
fn assert_keeps(now: &Value, before: &Value, path: &str) {
    match (now, before) {
        (Value::Object(now), Value::Object(before)) => {
            for (name, before) in before {
                let path = format!("{path}.{name}");
                assert_keeps(now.get(name).unwrap_or_else(|| panic!("no {path}")), before, &path);
            }
        }
        (Value::Array(now), Value::Array(before)) if now.len() == before.len() => {
            for (index, (now, before)) in now.iter().zip(before).enumerate() {
                assert_keeps(now, before, &format!("{path}.{index}"));
            }
        }
        _ => assert_eq!(now, before, "{path}"),
    }
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn a_released_sqlite_store_opens_whole() {
    let source = remitrun_testkit::shared("released/d0fcbc5");
    let folder = Folder::copy_of(&source);
    folder.write(".remit/remit.db", fs::read(source.join("store.db")).unwrap());
    let provider = "providers: { local: { api: openai-chat, key: none, prices: free, \
                    url: '${MODEL_URL:-https://model.invalid/v1}' } }";
    folder.write("remit.yaml", format!("{}\n{provider}\n", folder.read("remit.yaml")));
    Released { folder, store: "sqlite:.remit/remit.db".into() }.check();
}

#[test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
fn a_released_postgresql_store_opens_whole() {
    let server = remitrun_testkit::provided("REMIT_TEST_POSTGRES");
    let programs = remitrun_testkit::provided("REMIT_TEST_POSTGRES_BIN");
    let source = remitrun_testkit::root().join("crates/cli/tests/released");
    let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
    let released = Released {
        folder: Folder::copy_of(&source.join("project")),
        store: format!("{server}?schema={schema}"),
    };
    let psql = |script: &str| {
        let mut psql = std::process::Command::new(Path::new(&programs).join("psql"));
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", &server]).env("PGCLIENTENCODING", "UTF8");
        Ran::of(&mut psql, script.replace("released_store", &schema)).exits(0).stdout
    };
    psql(&fs::read_to_string(source.join("postgres.sql")).unwrap());
    let kinds = psql("select distinct status from released_store.open_charges order by 1");
    assert_eq!(kinds, "estimate\nexact\nsent\n");

    released.remit(&["cost"], "");
    // A cap reads these totals, and not the charges.
    let total = psql("select sum(usd::numeric) from released_store.spend where scripted = 0");
    assert_eq!(total.trim(), released.printed("cost.json")[0]["live_usd"]);
    released.check();
    psql("drop schema released_store cascade");
}
