//! Where a test keeps its store.

use std::time::{Duration, Instant};

use remitrun_store::Store;
use tempfile::TempDir;

pub(crate) struct Place {
    pub(crate) url: String,
    pub(crate) root: TempDir,
    pub(crate) schema: String,
    server: Option<String>,
}

impl Place {
    pub(crate) fn sqlite() -> Self {
        let (url, root) = ("sqlite:.remit/remit.db".to_owned(), TempDir::new().unwrap());
        Self { url, root, schema: String::new(), server: None }
    }

    pub(crate) fn postgres() -> Self {
        Self::on_server(remitrun_testkit::provided("REMIT_TEST_POSTGRES"))
    }

    pub(crate) fn on_server(server: String) -> Self {
        let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
        let url =
            format!("{server}{}schema={schema}", if server.contains('?') { '&' } else { '?' });
        Self { url, root: TempDir::new().unwrap(), schema, server: Some(server) }
    }

    /// Each store that this gives is a worker of its own, like another process.
    pub(crate) async fn open(&self) -> Store {
        Store::open(&self.url, self.root.path()).await.unwrap()
    }

    /// Makes the store's tables by a script of migrations, as an earlier version would have.
    pub(crate) async fn create(&self, script: &str) {
        let serial_key = if self.server.is_some() {
            self.sql(&format!("create schema {}", self.schema)).await;
            "bigint generated always as identity primary key"
        } else {
            std::fs::create_dir(self.root.path().join(".remit")).unwrap();
            "integer primary key"
        };
        let script = script.replace("SERIAL_KEY", serial_key);
        self.sql(&script.replace("GIVEN_KEY", "bigint primary key")).await;
    }

    /// Runs SQL behind the store's back.
    pub(crate) async fn sql(&self, sql: &str) {
        let Some(server) = &self.server else {
            let file = self.root.path().join(".remit/remit.db");
            return rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap();
        };
        let (client, connection) =
            tokio_postgres::connect(server, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("set search_path = {}; {sql}", self.schema)).await.unwrap();
    }
}

/// Waits for something that another task or the server is about to bring about.
pub(crate) async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(60) {
        if let Some(found) = attempt().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it did not happen within a minute");
}
