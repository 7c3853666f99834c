//! How a worker shows that it lives: by a lock that dies with it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_postgres::Client;

use super::address::Address;
use crate::error::Fault;
use crate::locked;

/// For SQLite, a folder beside the store with one locked file for each holder.
pub(super) struct LockFiles {
    folder: PathBuf,
    own: Mutex<Option<(PathBuf, File)>>,
}

/// A younger file may be about to be locked.
const SETTLED: Duration = Duration::from_secs(60);

impl LockFiles {
    pub(super) fn beside(store: &Path) -> Self {
        let mut folder = store.as_os_str().to_owned();
        folder.push("-holders");
        Self { folder: folder.into(), own: Mutex::default() }
    }

    fn path(&self, holder: i64) -> PathBuf {
        self.folder.join(format!("{holder:016x}"))
    }

    pub(super) fn announce(&self, holder: i64) -> Result<(), Fault> {
        let mut own = locked(&self.own);
        if own.is_none() {
            fs::create_dir_all(&self.folder)?;
            let path = self.path(holder);
            let file = File::create(&path)?;
            file.lock()?;
            *own = Some((path, file));
        }
        Ok(())
    }

    pub(super) fn is_present(&self, holder: i64) -> Result<bool, Fault> {
        Ok(is_locked(&self.path(holder))?)
    }

    /// Removes the files of holders that were killed. One that stays does no harm.
    pub(super) fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if age > Some(SETTLED) && matches!(is_locked(&entry.path()), Ok(false)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Ok(Err(TryLockError::Error(error))) | Err(error) => Err(error),
    }
}

impl Drop for LockFiles {
    fn drop(&mut self) {
        if let Some((path, _)) = locked(&self.own).take() {
            let _ = fs::remove_file(path);
        }
    }
}

/// For PostgreSQL, an advisory lock on a connection of its own.
///
/// The server frees the lock when the connection closes or falls silent. The holder then takes it
/// again as soon as it can, and keeps those of its leases that nobody took in between.
pub(super) struct Heartbeat(JoinHandle<()>);

const BEAT: Duration = Duration::from_secs(3);
const SILENCE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(100);

impl Heartbeat {
    pub(super) async fn start(address: Address, holder: i64) -> Result<Self, Fault> {
        let mut held = Held::take(&address, holder).await?;
        Ok(Self(tokio::spawn(async move {
            loop {
                held.beat().await;
                held = loop {
                    match Held::take(&address, holder).await {
                        Ok(held) => break held,
                        Err(_) => tokio::time::sleep(RETRY).await,
                    }
                };
            }
        })))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Held {
    client: Client,
    connection: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Held {
    async fn take(address: &Address, holder: i64) -> Result<Self, Fault> {
        let take = async {
            let (client, connection) = address.config.connect(address.tls.clone()).await?;
            let held = Self { client, connection: tokio::spawn(connection) };
            let silence = SILENCE.as_millis();
            let sql =
                format!("set idle_session_timeout = {silence}; select pg_advisory_lock({holder})");
            held.client.batch_execute(&sql).await?;
            Ok(held)
        };
        tokio::time::timeout(SILENCE, take)
            .await
            .unwrap_or_else(|_| Err(super::postgres::no_answer()))
    }

    /// Returns when the connection is lost.
    async fn beat(mut self) {
        while tokio::time::timeout(BEAT, &mut self.connection).await.is_err() {
            let answer = tokio::time::timeout(SILENCE, self.client.batch_execute("select")).await;
            if !matches!(answer, Ok(Ok(()))) {
                return;
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.connection.abort();
    }
}
