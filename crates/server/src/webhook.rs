//! Posts new pauses and unknown writes to the project's webhook, signed as Standard Webhooks are.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use remitrun_runtime::{Error, Pause, Project, Runtime};
use remitrun_store::{Notice, Store, Subject};
use reqwest::{Client, Url, header, redirect};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::ServeError;
use crate::app::App;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How many pauses, and how many writes, are posted at once.
const AT_ONCE: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);
/// A shorter secret could be guessed from one signed request.
const SHORTEST_SECRET: usize = 16;

/// Where notices go, and what signs them.
pub(crate) struct Receiver {
    url: Url,
    signer: Hmac<Sha256>,
}

impl Receiver {
    /// The project's, if it has one.
    pub(crate) fn of(project: &Project) -> Result<Option<Self>, ServeError> {
        let Some(webhook) = project.webhook() else { return Ok(None) };
        let url = Url::parse(&webhook.url);
        let url =
            url.map_err(|why| ServeError::Setting(format!("the webhook's `url` is wrong: {why}")))?;
        let variable = &webhook.secret_variable;
        let secret = std::env::var(variable).unwrap_or_default();
        let key = match secret.trim().strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
            None => Some(secret.trim().as_bytes().to_vec()),
        };
        let key = key.filter(|key| key.len() >= SHORTEST_SECRET);
        let signer = key.and_then(|key| Hmac::new_from_slice(&key).ok()).ok_or_else(|| {
            ServeError::Setting(format!(
                "`{variable}` must hold the webhook's secret: {SHORTEST_SECRET} bytes or more, as they are or in base64 after `whsec_`"
            ))
        })?;
        Ok(Some(Self { url, signer }))
    }

    async fn post(&self, client: &Client, id: &str, body: String) -> Result<(), String> {
        let time = Timestamp::now().as_second();
        let signature = self.signer.clone().chain_update(format!("{id}.{time}.{body}")).finalize();
        let request = client
            .post(self.url.clone())
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes())),
            );
        // The URL may hold a token.
        let response =
            request.body(body).send().await.map_err(|error| error.without_url().to_string())?;
        if response.status().is_success() {
            Ok(())
        } else {
            Err(format!("status {}", response.status()))
        }
    }

    /// If this worker dies meanwhile, its claim runs out and the notice is due again.
    async fn deliver(&self, client: &Client, store: &Store, notice: &Notice) -> Result<(), Error> {
        if !store.claim_notice(notice, later(2 * TIMEOUT)).await? {
            return Ok(());
        }
        let (id, body) = message(&notice.subject)?;
        let again = self.post(client, &id, body.to_string()).await.err().map(|cause| {
            tracing::warn!(
                id,
                cause,
                tries = notice.tries + 1,
                "the webhook did not take a notice"
            );
            later(Duration::from_secs(2u64.saturating_pow(notice.tries)).min(LONGEST_WAIT))
        });
        Ok(store.settle_notice(notice, again).await?)
    }
}

/// The id, which is the same at each try, and the body.
fn message(subject: &Subject) -> Result<(String, Value), Error> {
    let (id, kind, time, data) = match subject {
        Subject::Pause(pending) => {
            let pause = Pause::try_from(pending.clone())?;
            (&pending.id, "run.paused", pending.time, json!(pause))
        }
        Subject::UnknownWrite(write) => {
            let mut data = json!(write);
            let arguments =
                write.arguments.as_deref().and_then(|json| serde_json::from_str(json).ok());
            data["arguments"] = arguments.unwrap_or_default();
            (&write.key, "write.unknown", write.time, data)
        }
    };
    Ok((id.clone(), json!({ "type": kind, "timestamp": time, "data": data })))
}

fn later(wait: Duration) -> Timestamp {
    Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// Posts what is due, for as long as the server runs.
pub(crate) async fn keep_posting(app: &App) {
    let mut client = None;
    loop {
        match post_due(&app.runtime(), &mut client).await {
            Ok(0) => tokio::time::sleep(LOOK_EVERY).await,
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(%error, "the webhook's notices could not be sent");
                tokio::time::sleep(TIMEOUT).await;
            }
        }
    }
}

/// Gives how many notices were due. The client is made when the first one is.
async fn post_due(
    runtime: &Runtime,
    client: &mut Option<Client>,
) -> Result<usize, Box<dyn std::error::Error + Send + Sync>> {
    let Some(receiver) = Receiver::of(runtime.project())? else { return Ok(0) };
    let store = runtime.records().store();
    let due = store.due_notices(AT_ONCE).await?;
    let client = match client {
        _ if due.is_empty() => return Ok(0),
        Some(client) => &*client,
        None => &*client
            .insert(Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).build()?),
    };
    let posted = join_all(due.iter().map(|notice| receiver.deliver(client, store, notice))).await;
    Ok(posted.into_iter().collect::<Result<Vec<()>, _>>()?.len())
}
