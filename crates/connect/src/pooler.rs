//! Finds out a pooler, such as PgBouncer, that lends a server's session for one transaction at a time.
//!
//! Remit's locks, settings and prepared statements all belong to a session. Behind such a pooler they
//! would pass to other clients, so it is refused before any of them is made.

use std::time::Duration;

use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A pooler in session mode makes a client wait when it has no session left to give.
const PATIENCE: Duration = Duration::from_secs(3);
const ROUNDS: usize = 2;

/// A pooler shares its sessions between clients.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "it is behind a pooler in transaction or statement mode; \
     connect directly, or give this database `pool_mode = session`"
)]
pub struct SharedSessionError;

/// Asks for the server's process id on `client` and on a second connection, in turns.
///
/// With sessions of their own, each keeps one id and the two differ. A pooler gives either the
/// session that was freed last, so that they are the same, or the next in line, so that they change.
/// If the second connection cannot be had, nothing shows that sessions are shared.
pub async fn check(
    client: &Client,
    config: &Config,
    tls: MakeRustlsConnect,
) -> Result<(), SharedSessionError> {
    let is_shared = async {
        let first = process_id(client).await?;
        let (other, connection) = config.connect(tls).await.ok()?;
        let compare = async move {
            let second = process_id(&other).await?;
            let turns = [(&other, &second), (client, &first), (client, &first), (&other, &second)];
            for (client, before) in turns.repeat(ROUNDS) {
                if first == second || process_id(client).await? != *before {
                    return Some(true);
                }
            }
            Some(false)
        };
        tokio::join!(compare, connection).0
    };
    match tokio::time::timeout(PATIENCE, is_shared).await {
        Ok(Some(true)) => Err(SharedSessionError),
        _ => Ok(()),
    }
}

/// A simple query, since it prepares no statement.
async fn process_id(client: &Client) -> Option<String> {
    let messages = client.simple_query("select pg_catalog.pg_backend_pid()").await.ok()?;
    messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    })
}
