//! The settings of the store's connections to PostgreSQL.

use std::path::Path;

use remitrun_connect::postgres::Url;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::Result;

const DEFAULT_SCHEMA: &str = "remit";
const DEFAULT_POOL_SIZE: usize = 10;

#[derive(Clone)]
pub(super) struct Address {
    pub(super) config: Config,
    /// Statements for each new session. PgBouncer refuses settings that come with the login.
    pub(super) settings: String,
    pub(super) tls: MakeRustlsConnect,
    pub(super) pool_size: usize,
    /// Host, port and database, and never the password.
    pub(super) location: String,
}

impl Address {
    pub(super) fn parse(url: &str, root: &Path) -> Result<Self> {
        let url = Url::parse(url, root)?;
        let schema = url.schema().unwrap_or(DEFAULT_SCHEMA);
        // The URL's own `options` outrank the first four. The server's own way to compress a run's state
        // takes a tenth of its time, so a faster one is chosen where it is on offer.
        // Safety rests on the last two.
        let settings = format!(
            "select set_config(name, value, false) from (values
                ('statement_timeout', '30s'),
                ('idle_in_transaction_session_timeout', '15s'),
                ('synchronous_commit', 'on'),
                ('default_toast_compression', 'lz4')
            ) as ours (name, value) join pg_settings using (name)
            where source <> 'client' and (enumvals is null or value = any(enumvals));
            set default_transaction_isolation = 'read committed';
            select set_config('search_path', '{schema}', false)"
        );
        let pool_size = url.pool_size().unwrap_or(DEFAULT_POOL_SIZE);
        Ok(Self {
            config: url.config().clone(),
            settings,
            tls: url.tls()?,
            pool_size,
            location: url.location(),
        })
    }
}
