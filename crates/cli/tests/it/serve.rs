//! `remit serve`. Tokens, telemetry and replicas are tested from Python, in `crates/server/tests`.

use reqwest::Response;
use serde_json::{Value, json};

use crate::common::{Folder, Ran};
use crate::served::{Served, ask};

const ASK: &str = "What about my invoice?";
const VOID: &str = "Void my invoice.";

fn project() -> Folder {
    Folder::copy_of(&remitrun_testkit::root().join("crates/server/tests/project"))
}

fn serve(folder: &Folder, options: &[&str]) -> Served {
    Served::start(folder, &[&["--stub", "clerk"], options].concat(), &[])
}

fn request(message: &str) -> Value {
    let actor = json!({ "id": "ann", "tenant": "north", "roles": ["accountant"] });
    json!({ "assistant": "clerk", "message": message, "actor": actor })
}

async fn run(server: &Served, message: &str) -> Value {
    ask(server.post("/v1/runs", &request(message))).await.1
}

/// Returns once the run is under way.
async fn stream(server: &Served, message: &str) -> Response {
    let request = server.post("/v1/runs", &request(message));
    request.header("accept", "text/event-stream").send().await.unwrap()
}

async fn events(stream: Response) -> Vec<(String, Value)> {
    let text = stream.text().await.unwrap();
    let events =
        text.split("\n\n").filter_map(|it| it.strip_prefix("event: ")?.split_once("\ndata: "));
    events.map(|(name, data)| (name.to_owned(), serde_json::from_str(data).unwrap())).collect()
}

#[test]
fn it_does_not_start_on_a_guess_or_in_the_open() {
    let folder = project();
    folder.remit(&["serve"]).exits(2).warns("--live");
    let exposed = ["serve", "--stub", "clerk", "--port", "0", "--host", "0.0.0.0"];
    folder.remit(&exposed).exits(2).warns("no authentication is set up");
    let mut empty_key = folder.command(&["serve", "--stub", "clerk", "--port", "0"]);
    Ran::of(empty_key.env("REMIT_SERVICE_KEY", ""), "").exits(2).warns("REMIT_SERVICE_KEY");
}

#[tokio::test]
async fn a_result_can_be_had_again_by_its_id_and_by_its_key() {
    let folder = project();
    let server = serve(&folder, &[]);
    let keyed = |body: &Value| ask(server.post("/v1/runs", body).header("idempotency-key", "k1"));
    let mut body = request(ASK);
    let first = keyed(&body).await;
    assert_eq!((first.0, &first.1["text"]), (200, &json!("It is overdue.")));
    assert_eq!(keyed(&body).await, first);
    let path = format!("/v1/runs/{}", first.1["run"].as_str().unwrap());
    assert_eq!(ask(server.get(&path)).await, first);
    assert_eq!(folder.remit(&["log", "--json"]).json_lines().len(), 1);
    body["key"] = json!("k2");
    assert_eq!(keyed(&body).await.0, 400);
}

#[tokio::test]
async fn a_pause_is_its_actors_alone_and_is_answered_once() {
    let folder = project();
    let server = serve(&folder, &[]);
    let paused = run(&server, VOID).await;
    let result = format!("/v1/runs/{}", paused["run"].as_str().unwrap());
    let path = format!("/v1/confirmations/{}", paused["confirmation"]["id"].as_str().unwrap());
    for other in [json!({ "id": "bob", "tenant": "north" }), json!({ "id": "ann" }), json!({})] {
        let (header, yes) = (other.to_string(), json!({ "confirm": true }));
        assert_eq!(ask(server.get(&result).header("remit-actor", &header)).await.0, 404);
        assert_eq!(ask(server.post(&path, &yes).header("remit-actor", &header)).await.0, 404);
        let stated = json!({ "confirm": true, "actor": other });
        assert_eq!(ask(server.post(&path, &stated)).await.0, 404);
    }
    let yes = json!({ "confirm": true, "actor": request(VOID)["actor"] });
    let (one, two) = tokio::join!(ask(server.post(&path, &yes)), ask(server.post(&path, &yes)));
    assert_eq!((one.0.min(two.0), one.0.max(two.0)), (200, 404));
    assert_eq!(ask(server.get(&result)).await.1["outcome"], "acted");
}

#[tokio::test]
async fn steps_are_streamed_on_request() {
    let folder = project();
    let server = serve(&folder, &[]);
    let (names, data): (Vec<_>, Vec<_>) =
        events(stream(&server, ASK).await).await.into_iter().unzip();
    assert_eq!(names, ["run", "step", "call", "step", "step", "result"]);
    assert_eq!(data[0]["run"], data[5]["run"]);
    assert_eq!(json!([data[1], data[3], data[4]]), data[5]["steps"]);
}

#[tokio::test]
async fn a_bad_request_is_a_problem_that_names_its_cause() {
    let folder = project();
    let server = serve(&folder, &["--max-body", "1000"]);
    for (body, status, cause) in [
        ("{".to_owned(), 400, "not JSON"),
        (r#"["clerk", "hi"]"#.to_owned(), 400, "must be a JSON object"),
        (r#"{"assistant": "clerk", "mesage": "hi"}"#.to_owned(), 400, "`mesage`"),
        (r#"{"actor": {"roles": [1]}}"#.to_owned(), 400, "`actor.roles[0]`"),
        (r#"{"actor": ["ann"]}"#.to_owned(), 400, "`actor` must be an object"),
        ("[".repeat(900), 400, "nests more than 127 deep"),
        (" ".repeat(5 << 20), 413, "more than 1000 bytes"),
    ] {
        let response = server.post("/v1/runs", &json!({})).body(body).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "application/problem+json");
        let problem: Value = response.json().await.unwrap();
        assert_eq!(problem["status"], status);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(ask(server.get("/v1/runs")).await.1["status"], 405);
    assert_eq!(ask(server.get("/v2")).await.1["status"], 404);
}

#[tokio::test]
async fn either_service_key_is_the_host() {
    let folder = project();
    let keys = [("REMIT_SERVICE_KEY", "new"), ("REMIT_SERVICE_KEY_PREVIOUS", "old")];
    let server = Served::start(&folder, &["--stub", "clerk"], &keys);
    for (key, status) in [("new", 200), ("old", 200), ("ne", 401), ("", 401)] {
        assert_eq!(ask(server.post("/v1/runs", &request(ASK)).bearer_auth(key)).await.0, status);
    }
    assert_eq!(ask(server.get("/v1/runs/any")).await.0, 401);
    assert_eq!(ask(server.get("/healthz")).await.0, 200);
}

#[tokio::test]
async fn without_authentication_other_web_pages_are_kept_out() {
    let folder = project();
    let server = serve(&folder, &[]);
    for (header, value, status) in [
        ("origin", "https://example.com", 403),
        ("origin", "null", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("host", "localhost.example.com", 403),
        ("host", "localhost:8080", 200),
        ("origin", &server.url, 200),
    ] {
        let run = server.post("/v1/runs", &request(ASK)).header(header, value);
        assert_eq!(ask(run).await.0, status, "{value}");
        assert_eq!(ask(server.get("/healthz").header(header, value)).await.0, status, "{value}");
    }
}

#[tokio::test]
async fn too_many_runs_or_requests_are_told_to_wait() {
    let folder = project();
    let server = serve(&folder, &["--max-runs", "1", "--rate", "2"]);
    let _held = stream(&server, "Take your time.").await;
    let crowded = stream(&server, ASK).await;
    assert_eq!(crowded.status(), 429);
    assert_eq!(crowded.headers()["retry-after"], "1");
    assert_eq!(run(&server, ASK).await["detail"], "this caller has made its 2 requests a minute");
}

#[test]
fn a_refusal_leaves_the_connection_fit_for_the_next_request() {
    use std::io::{Read, Write};

    let folder = project();
    let server = Served::start(&folder, &["--stub", "clerk"], &[("REMIT_SERVICE_KEY", "k")]);
    let mut wire = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    // The body comes after the head, as Python's clients send it.
    wire.write_all(b"POST /v1/runs HTTP/1.1\r\nhost: a\r\ncontent-length: 2\r\n\r\n").unwrap();
    server.logs(r#"status_code":401"#);
    wire.write_all(b"{}GET /healthz HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").unwrap();
    let mut replies = String::new();
    wire.read_to_string(&mut replies).unwrap();
    assert!(replies.starts_with("HTTP/1.1 401") && replies.contains("HTTP/1.1 200"), "{replies}");
}

#[tokio::test]
async fn a_teller_may_not_send_30000() {
    let folder = Folder::example("bank");
    let server = Served::start(&folder, &["--stub", "teller-answers"], &[]);
    let mut body = json!({
        "ruleset": "acme.payments.transfer", "entity": "Transfer", "operation": "create",
        "data": { "type": "domestic", "amount": 30000, "currency": "USD", "memo": "rent",
                  "beneficiary": { "name": "Ida Berg", "country": "US" } },
        "actor": { "id": "u-1", "roles": ["teller"] },
    });
    let (status, evaluation) = ask(server.post("/evaluations", &body)).await;
    assert_eq!((status, &evaluation["decision"]), (200, &json!("deny")));
    assert_eq!(evaluation["findings"][0]["code"], "ORG-TRF-002");
    for (operation, status) in [("Create", 404), ("creat", 404), ("archive", 200)] {
        body["operation"] = json!(operation);
        assert_eq!(ask(server.post("/evaluations", &body)).await.0, status, "{operation}");
    }
    body["entity"] = json!("Transfr");
    assert_eq!(ask(server.post("/evaluations", &body)).await.1["help"], "did you mean `Transfer`?");

    let manifest = || server.get("/rulesets/acme.payments.transfer/manifest?channel=client");
    let response = manifest().send().await.unwrap();
    let tag = response.headers()["etag"].clone();
    assert_eq!(response.json::<Value>().await.unwrap()["checksum"], evaluation["checksum"]);
    assert_eq!(ask(manifest().header("if-none-match", tag)).await.0, 304);
}

#[cfg(unix)]
mod signals {
    use super::*;

    #[tokio::test]
    async fn a_stop_waits_for_runs_whether_or_not_their_clients_do() {
        let folder = project();
        let server = serve(&folder, &[]);
        let waiting = stream(&server, "Take a second.").await;
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        drop(stream(&server, "Take a second.").await);
        server.signal("TERM");
        assert_eq!(events(waiting).await.last().unwrap().1["text"], "Done.");
        assert_eq!(server.ends(), Some(0));
        let log = folder.remit(&["log", "--json"]).json_lines();
        assert_eq!(log.iter().map(|run| &run["outcome"]).collect::<Vec<_>>(), ["answered"; 2]);
    }

    #[tokio::test]
    async fn a_stop_waits_no_longer_than_its_grace() {
        let folder = project();
        let server = serve(&folder, &["--grace", "100ms"]);
        let _held = stream(&server, "Take your time.").await;
        server.signal("TERM");
        assert_eq!(server.ends(), Some(1));
    }

    #[tokio::test]
    async fn a_reload_takes_only_a_project_that_loads() {
        let folder = project();
        let server = serve(&folder, &[]);
        folder.edit("assistants/clerk.yaml", "version: 1", "verison: 2");
        server.signal("HUP");
        assert!(server.logs("the old one stays").contains("verison"));
        assert_eq!(run(&server, ASK).await["version"], 1);

        let under_way = stream(&server, "Take a second.").await;
        folder.edit("assistants/clerk.yaml", "verison", "version");
        server.signal("HUP");
        server.logs("reloaded");
        assert_eq!(run(&server, ASK).await["version"], 2);
        let (_, old) = events(under_way).await.pop().unwrap();
        assert_eq!((&old["version"], &old["outcome"]), (&json!(1), &json!("answered")));
    }
}

#[tokio::test]
async fn working_state_is_erased_while_the_server_runs() {
    let folder = project();
    folder.edit("remit.yaml", "remit: 1", "remit: 1\nretention: 3s");
    let server = serve(&folder, &[]);
    let is_kept = || {
        let files = ["remit.db", "remit.db-wal"].map(|it| folder.path().join(".remit").join(it));
        let mut contents = files.iter().filter_map(|file| std::fs::read(file).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("It is overdue."))
    };
    let path = format!("/v1/runs/{}", run(&server, ASK).await["run"].as_str().unwrap());
    assert!(is_kept());
    let began = std::time::Instant::now();
    while is_kept() {
        assert!(began.elapsed().as_secs() < 60);
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    assert_eq!(ask(server.get(&path)).await.0, 404);
}
