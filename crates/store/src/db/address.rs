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
    pub(super) tls: MakeRustlsConnect,
    pub(super) pool_size: usize,
    /// Host, port and database, and never the password.
    pub(super) location: String,
}

impl Address {
    pub(super) fn parse(url: &str, root: &Path) -> Result<Self> {
        let url = Url::parse(url, root)?;
        let mut config = url.config().clone();
        let given = config.get_options().unwrap_or_default();
        let schema = url.schema().unwrap_or(DEFAULT_SCHEMA);
        // The last setting wins: the URL's own outrank ours, except where safety rests on them.
        let options = format!(
            "-c statement_timeout=30s -c idle_in_transaction_session_timeout=15s -c synchronous_commit=on \
             {given} -c default_transaction_isolation=read\\ committed -c search_path={schema}"
        );
        config.options(options);
        let pool_size = url.pool_size().unwrap_or(DEFAULT_POOL_SIZE);
        Ok(Self { config, tls: url.tls()?, pool_size, location: url.location() })
    }
}
