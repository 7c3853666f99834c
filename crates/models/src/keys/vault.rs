//! Reads a secret from version 2 of Vault's key-value engine.

use std::path::Path;

use reqwest::header::HeaderValue;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{LARGEST_SECRET, read_file, tidy};
use crate::error::root_cause;
use crate::{Endpoint, Environment, http};

/// The fields of the secret at `path`, which begins with the mount.
pub(super) async fn read(path: &str, environment: &Environment) -> Result<Value, String> {
    let address = environment.var("VAULT_ADDR").ok_or("`VAULT_ADDR` is not set")?;
    let address: Endpoint = address.parse().map_err(|_| "`VAULT_ADDR` is not an address")?;
    // A path that already holds `/data/` is the API's own, which also serves a nested mount.
    let path = if path.contains("/data/") { path.into() } else { path.replacen('/', "/data/", 1) };
    let client = http::client(&address).map_err(|error| error.to_string())?;
    let mut request = client
        .get(address.join(&format!("/v1/{path}")))
        .header("x-vault-token", token(environment).await?);
    if let Some(namespace) = environment.var("VAULT_NAMESPACE") {
        request = request.header("x-vault-namespace", namespace);
    }
    let response = request.send().await.map_err(|error| {
        format!("cannot reach Vault at {address}: {}", root_cause(&error.without_url()))
    })?;
    match response.status().as_u16() {
        200 => {}
        403 => return Err("Vault denies this token access".into()),
        404 => return Err("Vault has no such secret, or it was deleted".into()),
        503 => return Err("Vault is sealed or down".into()),
        status => return Err(format!("Vault answered {status}")),
    }
    let body = http::read_some(response, LARGEST_SECRET).await;
    let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let fields = body.pointer_mut("/data/data").map(Value::take);
    fields.ok_or_else(|| "the answer is not that of a key-value engine of version 2".into())
}

/// The file is read each time, since Vault Agent renews the token in it.
async fn token(environment: &Environment) -> Result<HeaderValue, String> {
    let text = match (environment.var("VAULT_TOKEN"), environment.var("VAULT_TOKEN_FILE")) {
        (Some(token), _) => Ok(token.to_owned()),
        (None, Some(path)) => read_file(Path::new(path)).await,
        (None, None) => return Err("neither `VAULT_TOKEN` nor `VAULT_TOKEN_FILE` is set".into()),
    };
    let token = text.and_then(|text| tidy(&text)).map_err(|why| format!("Vault's token: {why}"))?;
    let mut header = HeaderValue::from_str(token.expose_secret()).map_err(|e| e.to_string())?;
    header.set_sensitive(true);
    Ok(header)
}
