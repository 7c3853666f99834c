//! The pool of connections that a PostgreSQL URL stands for.

use deadpool_postgres::{Manager, Pool};
use remitrun_connect::postgres::Url;

use crate::Error;

const DEFAULT_POOL_SIZE: usize = 16;

pub(super) fn pool(url: &Url) -> Result<Pool, Error> {
    let size = url.pool_size().unwrap_or(DEFAULT_POOL_SIZE);
    let pool = Pool::builder(Manager::new(url.config().clone(), url.tls()?)).max_size(size).build();
    pool.map_err(|error| Error::new(error.to_string()))
}
