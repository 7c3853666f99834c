//! The webhook, as its receiver sees it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::served::Served;
use crate::till::{IS_UNKNOWN, Schema, Till, listen, person};

const KEY: &[u8] = b"a secret of some length";

struct Receiver {
    is_up: Arc<AtomicBool>,
    requests: mpsc::Receiver<(HeaderMap, String)>,
}

impl Receiver {
    fn of(till: &Till) -> Self {
        let ((sender, requests), is_up) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let takes = is_up.clone();
        let address =
            listen(axum::Router::new().fallback(async move |headers: HeaderMap, body: String| {
                let status = if takes.load(Ordering::SeqCst) {
                    StatusCode::OK
                } else {
                    StatusCode::BAD_GATEWAY
                };
                sender.send((headers, body)).ok();
                status
            }));
        till.set(&format!(
            "webhook: {{ url: \"{address}/hook\", secret: {{ env: HOOK_SECRET }} }}"
        ));
        Self { is_up, requests }
    }

    /// The id and the body of the next request, whose signature must hold.
    fn next(&self) -> (String, Value) {
        let (headers, body) = self.requests.recv_timeout(Duration::from_secs(60)).unwrap();
        let [id, time, signature] = ["id", "timestamp", "signature"]
            .map(|name| headers[format!("webhook-{name}")].to_str().unwrap());
        let signature = BASE64_STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
        let signer = Hmac::<sha2::Sha256>::new_from_slice(KEY).unwrap();
        signer.chain_update(format!("{id}.{time}.{body}")).verify_slice(&signature).unwrap();
        assert!((jiff::Timestamp::now().as_second() - time.parse::<i64>().unwrap()).abs() < 300);
        (id.to_owned(), serde_json::from_str(&body).unwrap())
    }
}

async fn each_is_told_until_it_is_taken(till: &Till) {
    let receiver = Receiver::of(till);
    let secret = format!("whsec_{}", BASE64_STANDARD.encode(KEY));
    let serve =
        || Served::start(&till.folder, &["--stub", "refund-answers"], &[("HOOK_SECRET", &secret)]);

    // A command pauses a run while no server is up.
    let paused =
        till.folder.remit(&["run", "refunds", "Refund 500.", "--actor", "ann", "--json"]).json();
    let replicas = [serve(), serve()];
    let first = receiver.next();
    receiver.is_up.store(true, Ordering::SeqCst);
    assert_eq!(receiver.next(), first);
    let data = &first.1["data"];
    assert_eq!(
        (&first.1["type"], &data["id"]),
        (&json!("run.paused"), &paused["confirmation"]["id"])
    );
    assert_eq!((&data["approvers"], &data["actor"]), (&json!(["manager"]), &json!("ann")));

    let unknown =
        replicas[0].say(&person("ann", &[]), None, &format!("Refund {IS_UNKNOWN}.")).await;
    let (_, told) = receiver.next();
    assert_eq!((&told["type"], &told["data"]["run"]), (&json!("write.unknown"), &unknown["run"]));
    assert_eq!(told["data"]["arguments"]["amount"], IS_UNKNOWN);

    // Neither replica tells of these again, or of a write that is done.
    replicas[1].say(&person("ann", &[]), None, "Refund 20.").await;
    assert!(receiver.requests.recv_timeout(Duration::from_millis(2500)).is_err());
}

fn till() -> Till {
    Till::new("authorize: always, approvers: [manager]")
}

#[tokio::test]
async fn each_is_told_from_sqlite() {
    each_is_told_until_it_is_taken(&till()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn each_is_told_from_postgresql() {
    let till = till();
    let _schema = Schema::for_store_of(&till);
    each_is_told_until_it_is_taken(&till).await;
}

#[test]
fn a_server_does_not_start_without_the_secret_and_the_file_does_not_hold_it() {
    let till = till();
    Receiver::of(&till);
    till.folder.remit(&["check"]).exits(0);
    till.folder
        .remit(&["serve", "--no-model", "--port", "0"])
        .exits(2)
        .warns("`HOOK_SECRET` must hold");
    till.folder.edit("remit.yaml", "{ env: HOOK_SECRET }", "hunter2");
    till.folder.remit(&["check"]).exits(2).warns("does not belong in this file");
}
