//! Reads a secret from version 2 of Vault's key-value engine.

use std::io;
use std::path::Path;

use remitrun_connect::tls::{self, HostCheck};
use reqwest::header::{HeaderValue, LOCATION};
use reqwest::{Client, Response};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{LARGEST_SECRET, SecretError, read_file, tidy};
use crate::error::root_cause;
use crate::{Endpoint, Environment, http};

/// Why Vault gave no secret. No message holds the token.
#[derive(Debug, thiserror::Error)]
pub(super) enum VaultError {
    #[error("`VAULT_ADDR` is not set")]
    NoAddress,
    #[error("`VAULT_ADDR` is not an address")]
    BadAddress,
    #[error("neither `VAULT_TOKEN` nor `VAULT_TOKEN_FILE` is set")]
    NoToken,
    #[error("Vault's token: {0}")]
    BadToken(Box<SecretError>),
    #[error("no certificate in PEM form can be read from `{0}`")]
    NoCertificate(&'static str),
    #[error(transparent)]
    Tls(#[from] remitrun_connect::Error),
    #[error("cannot reach Vault at {address}: {cause}")]
    Unreachable { address: String, cause: String },
    #[error("Vault redirects from HTTPS to HTTP, which would expose the token")]
    Downgrade,
    #[error("Vault denies this token access")]
    Denied,
    #[error("Vault has no such secret, or it was deleted")]
    NotFound,
    #[error("Vault is sealed or down")]
    Sealed,
    #[error("Vault answered {0}")]
    Status(u16),
    #[error("the answer is not that of a key-value engine of version 2")]
    WrongEngine,
}

/// The fields of the secret at `path`, which begins with the mount.
pub(super) async fn read(path: &str, environment: &Environment) -> Result<Value, VaultError> {
    let address = environment.var("VAULT_ADDR").ok_or(VaultError::NoAddress)?;
    let address: Endpoint = address.parse().map_err(|_| VaultError::BadAddress)?;
    // A path that already holds `/data/` is the API's own, which also serves a nested mount.
    let path = if path.contains("/data/") { path.into() } else { path.replacen('/', "/data/", 1) };
    let mut response = get(&Endpoint(address.join(&format!("/v1/{path}"))), environment).await?;
    // A standby points to the active node. Like Vault's own client, this follows one redirect.
    if let Some(active) = redirect(&response) {
        if address.is_https() && !active.is_https() {
            return Err(VaultError::Downgrade);
        }
        response = get(&active, environment).await?;
    }
    match response.status().as_u16() {
        200 => {}
        403 => return Err(VaultError::Denied),
        404 => return Err(VaultError::NotFound),
        503 => return Err(VaultError::Sealed),
        status => return Err(VaultError::Status(status)),
    }
    let body = http::read_some(response, LARGEST_SECRET).await;
    let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
    body.pointer_mut("/data/data").map(Value::take).ok_or(VaultError::WrongEngine)
}

async fn get(secret: &Endpoint, environment: &Environment) -> Result<Response, VaultError> {
    let unreachable = |error: reqwest::Error| VaultError::Unreachable {
        address: secret.0.origin().ascii_serialization(),
        cause: root_cause(&error.without_url()),
    };
    let mut builder = http::builder(secret);
    if secret.is_https()
        && let Some((variable, pem)) = authorities(environment).await
    {
        let settings = tls::from_pem(&pem.unwrap_or_default(), HostCheck::AlternativeNames)?;
        builder =
            builder.tls_backend_preconfigured(settings.ok_or(VaultError::NoCertificate(variable))?);
    }
    let client: Client = builder.build().map_err(unreachable)?;
    let mut request =
        client.get(secret.0.clone()).header("x-vault-token", token(environment).await?);
    if let Some(namespace) = environment.var("VAULT_NAMESPACE") {
        request = request.header("x-vault-namespace", namespace);
    }
    request.send().await.map_err(unreachable)
}

fn redirect(response: &Response) -> Option<Endpoint> {
    let is_redirect = matches!(response.status().as_u16(), 301 | 302 | 307 | 308);
    let location = response.headers().get(LOCATION).filter(|_| is_redirect)?.to_str().ok()?;
    response.url().join(location).ok()?.as_str().parse().ok()
}

/// The first variable that names certificates to trust in place of the system's, and their PEM text.
async fn authorities(environment: &Environment) -> Option<(&'static str, io::Result<Vec<u8>>)> {
    if let Some(file) = environment.var("VAULT_CACERT") {
        Some(("VAULT_CACERT", tokio::fs::read(file).await))
    } else if let Some(text) = environment.var("VAULT_CACERT_BYTES") {
        Some(("VAULT_CACERT_BYTES", Ok(text.into())))
    } else {
        Some(("VAULT_CAPATH", read_folder(environment.var("VAULT_CAPATH")?).await))
    }
}

async fn read_folder(folder: &str) -> io::Result<Vec<u8>> {
    let (mut entries, mut text) = (tokio::fs::read_dir(folder).await?, Vec::new());
    while let Some(entry) = entries.next_entry().await? {
        // A folder that Kubernetes mounts also holds folders of its own, which cannot be read.
        text.extend(tokio::fs::read(entry.path()).await.unwrap_or_default());
        text.push(b'\n');
    }
    Ok(text)
}

/// The file is read each time, since Vault Agent renews the token in it.
async fn token(environment: &Environment) -> Result<HeaderValue, VaultError> {
    let text = match (environment.var("VAULT_TOKEN"), environment.var("VAULT_TOKEN_FILE")) {
        (Some(token), _) => Ok(token.to_owned()),
        (None, Some(path)) => read_file(Path::new(path)).await,
        (None, None) => return Err(VaultError::NoToken),
    };
    let token =
        text.and_then(|text| tidy(&text)).map_err(|why| VaultError::BadToken(why.into()))?;
    let mut header = HeaderValue::from_str(token.expose_secret())
        .map_err(|_| VaultError::BadToken(SecretError::Unfit.into()))?;
    header.set_sensitive(true);
    Ok(header)
}
