//! The HTTP clients that models and secret stores share.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, redirect, retry};

use crate::error::root_cause;
use crate::{Endpoint, ErrorKind, ModelError};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The client for `endpoint`, built on first use. It follows no redirect and repeats no request.
pub(crate) fn client(endpoint: &Endpoint) -> Result<&'static Client, ModelError> {
    static CLIENTS: [[OnceLock<Client>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let slot = &CLIENTS[usize::from(endpoint.is_https())][usize::from(endpoint.is_loopback())];
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    let client = builder(endpoint).build().map_err(|error| {
        let message = format!("cannot set up HTTP: {}", root_cause(&error));
        ModelError::unsent(ErrorKind::Connection, message)
    })?;
    Ok(slot.get_or_init(|| client))
}

/// The settings of that client, for a caller that must add to them.
pub(crate) fn builder(endpoint: &Endpoint) -> ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(concat!("remit/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIME);
    if !endpoint.is_https() {
        // Loading the system's certificates takes longer than a whole run against a local server.
        builder = builder.tls_certs_only([]);
    }
    if endpoint.is_loopback() {
        builder = builder.no_proxy();
    }
    builder
}

/// As much of a body as arrives, up to about `limit` bytes.
pub(crate) async fn read_some(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}
