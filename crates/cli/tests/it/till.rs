//! The refunds example, with a till on loopback that keeps each refund that reaches it.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::common::{Folder, Ran};
use crate::served::{Served, ask};

/// The till refuses a refund of this amount.
pub(crate) const FAILS: u32 = 7;
/// The till takes a refund of this amount, and then answers as if it had broken down.
pub(crate) const IS_UNKNOWN: u32 = 13;

/// Serves on a thread of its own, since a test blocks while a command runs. Gives the address.
pub(crate) fn listen(routes: axum::Router) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = async { tokio::net::TcpListener::from_std(listener).unwrap() };
        executor.block_on(async { axum::serve(listener.await, routes).await })
    });
    address
}

pub(crate) struct Till {
    pub(crate) folder: Folder,
    taken: Arc<Mutex<Vec<Value>>>,
}

impl Till {
    /// `terms` stand in the contract's entry for the tool. A refund over 200 needs a manager.
    pub(crate) fn new(terms: &str) -> Self {
        let taken = Arc::<Mutex<Vec<Value>>>::default();
        let kept = taken.clone();
        let address =
            listen(axum::Router::new().fallback(async move |refund: axum::Json<Value>| {
                if refund["amount"] == FAILS {
                    return (StatusCode::BAD_REQUEST, "no");
                }
                kept.lock().unwrap().push(refund["amount"].clone());
                (
                    if refund["amount"] == IS_UNKNOWN {
                        StatusCode::BAD_GATEWAY
                    } else {
                        StatusCode::OK
                    },
                    "{}",
                )
            }));

        let folder = Folder::example("refunds");
        let project = folder.read("remit.yaml");
        let (head, _) = project.split_once("    sql:").unwrap();
        folder.write(
            "remit.yaml",
            format!("{head}    http: {{ method: POST, url: \"{address}/refunds\" }}\n"),
        );
        folder.edit(
            "assistants/refunds.yaml",
            "[refunds.create]",
            &format!("[{{ tool: refunds.create, {terms} }}]"),
        );
        let usage = json!({ "input": 100, "output": 1000 });
        let refund =
            |amount: &u32| json!({ "tool": "refunds.create", "arguments": { "amount": amount } });
        let script = |message: String, amounts: &[u32]| {
            let calls: Vec<_> = amounts.iter().map(refund).collect();
            let turns =
                json!([{ "calls": calls, "usage": usage }, { "text": "Done.", "usage": usage }]);
            json!({ "assistant": "refunds", "message": message, "turns": turns })
        };
        let amounts = [FAILS, IS_UNKNOWN, 10, 20, 30, 150, 300, 500];
        let mut scripts =
            amounts.map(|amount| script(format!("Refund {amount}."), &[amount])).to_vec();
        scripts.push(script("Refund 300 and 500.".to_owned(), &[300, 500]));
        scripts.push(script("Refund 20, my parrot is ill.".to_owned(), &[20]));
        for message in ["Hello.", "yes"] {
            let turns = json!([{ "text": "Hello to you.", "usage": usage }]);
            scripts.push(json!({ "assistant": "refunds", "message": message, "turns": turns }));
        }
        let stub =
            json!({ "remit": 1, "name": "refund-answers", "version": 1, "scripts": scripts });
        folder.write("stubs/refund-answers.yaml", stub.to_string());
        Self { folder, taken }
    }

    /// Adds keys to `remit.yaml`.
    pub(crate) fn set(&self, keys: &str) {
        self.folder.write("remit.yaml", format!("{}{keys}\n", self.folder.read("remit.yaml")));
    }

    pub(crate) fn serve(&self) -> Served {
        Served::start(&self.folder, &["--stub", "refund-answers"], &[])
    }

    /// The amount of each refund that was paid out.
    pub(crate) fn paid(&self) -> Value {
        json!(*self.taken.lock().unwrap())
    }
}

/// A schema of the tests' PostgreSQL, which holds a till's store until it is dropped.
pub(crate) struct Schema {
    server: String,
    programs: std::path::PathBuf,
    name: String,
}

impl Schema {
    pub(crate) fn for_store_of(till: &Till) -> Self {
        let server = remitrun_testkit::provided("REMIT_TEST_POSTGRES");
        let programs = remitrun_testkit::provided("REMIT_TEST_POSTGRES_BIN").into();
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        till.set(&format!("store: \"{server}?schema={name}\""));
        Self { server, programs, name }
    }

    fn run(&self, program: &str, args: &[&str]) -> Ran {
        Ran::of(
            std::process::Command::new(self.programs.join(program)).args(args).arg(&self.server),
            "",
        )
    }

    /// Every row of every table, as text.
    pub(crate) fn dump(&self) -> String {
        self.run("pg_dump", &["--data-only", "--schema", &self.name]).exits(0).stdout
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        self.run("psql", &["-Xqc", &format!("drop schema if exists {} cascade", self.name)]);
    }
}

/// A conversation of another agent, whose last reply proposes these refunds.
pub(crate) fn proposing(id: &str, actor: &Value, amounts: &[Value]) -> Value {
    let call = |amount: &Value| {
        let arguments = json!({ "amount": amount }).to_string();
        json!({ "id": format!("call-{amount}"), "function": { "name": "refunds_create", "arguments": arguments } })
    };
    let messages = json!([
        { "role": "user", "content": format!("Refund {}.", json!(amounts)) },
        { "role": "assistant", "tool_calls": amounts.iter().map(call).collect::<Value>() },
    ]);
    json!({ "assistant": "refunds", "id": id, "actor": actor, "messages": messages })
}

/// Someone of the tenant `north`.
pub(crate) fn person(id: &str, roles: &[&str]) -> Value {
    json!({ "id": id, "tenant": "north", "roles": roles })
}

/// A manager's yes to a refund over the cap.
pub(crate) fn approval() -> Value {
    let accepted = json!({ "rule": "refund.cap", "type": "accept-risk", "justification": "A loyal customer." });
    json!({ "confirm": true, "resolutions": [accepted] })
}

impl Served {
    /// The result of a message to the refunds assistant.
    pub(crate) async fn say(
        &self,
        actor: &Value,
        conversation: Option<&str>,
        message: &str,
    ) -> Value {
        let request = json!({ "assistant": "refunds", "actor": actor, "conversation": conversation, "message": message });
        let (status, result) = ask(self.post("/v1/runs", &request)).await;
        assert_eq!(status, 200, "{result}");
        result
    }

    pub(crate) async fn answer(
        &self,
        paused: &Value,
        actor: &Value,
        mut answer: Value,
    ) -> (u16, Value) {
        answer["actor"] = actor.clone();
        let id =
            paused["confirmation"]["id"].as_str().unwrap_or_else(|| panic!("no pause: {paused}"));
        ask(self.post(&format!("/v1/confirmations/{id}"), &answer)).await
    }

    pub(crate) async fn get_as(&self, actor: &Value, path: &str) -> (u16, Value) {
        ask(self.get(path).header("remit-actor", actor.to_string())).await
    }
}

/// The codes of all of a result's steps.
pub(crate) fn codes(result: &Value) -> Value {
    let steps = result["steps"].as_array().unwrap_or_else(|| panic!("no steps: {result}"));
    steps.iter().flat_map(|step| step["codes"].as_array().unwrap().clone()).collect()
}
