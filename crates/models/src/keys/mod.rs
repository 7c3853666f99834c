//! Where a provider's key comes from.

#[cfg(feature = "aws")]
mod aws;
mod cache;
mod error;
mod vault;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use serde_json::Value;
use tokio::io::AsyncReadExt;

pub(crate) use self::cache::{Cache, Caches};
use self::error::SecretError;
use crate::{Environment, ErrorKind, ModelError, SettingError};

const LARGEST_SECRET: usize = 64 << 10;
const NO_AWS: &str = "this build lacks the `aws` feature";

/// A provider's `key`. The default names no source, and is `key: none`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// The variable that is tried first, except when deployed.
    pub env: Option<String>,
    /// The secret that holds the key.
    pub secret: Option<Secret>,
    /// How long a fetched secret is kept.
    pub ttl: Duration,
}

impl Default for Key {
    fn default() -> Self {
        Self { env: None, secret: None, ttl: Duration::from_secs(300) }
    }
}

/// The source that applies in one environment.
pub(crate) enum Source {
    None,
    Fixed(SecretString),
    Managed(Arc<Cache>),
}

impl Key {
    /// Whether the provider needs no key.
    pub fn is_none(&self) -> bool {
        self.env.is_none() && self.secret.is_none()
    }

    pub(crate) fn source(
        &self,
        provider: &str,
        environment: &Environment,
    ) -> Result<Source, ModelError> {
        let refuse = |why: String, help| {
            let message = format!("provider `{provider}` has no usable key: {why}");
            Err(ModelError::unsent(ErrorKind::NoCredential, message).with_help(help))
        };
        let managed = |secret: &Secret| match secret.0 {
            Place::Aws { .. } if !cfg!(feature = "aws") => refuse(
                format!("it is in `{secret}`, and {NO_AWS}"),
                "install remit without `--no-default-features`, or name a `vault:` or `file:` secret",
            ),
            _ => Ok(Source::Managed(environment.caches.of(secret, self.ttl))),
        };
        let Some(variable) = &self.env else {
            return self.secret.as_ref().map_or(Ok(Source::None), managed);
        };
        let in_a_store = "name a secret in the provider's `key`, as in `{ secret: \"aws:NAME\" }`, \
                          and keep the key out of the environment";
        match (environment.var(variable), &self.secret, environment.deployed()) {
            (Some(_), _, true) => refuse(
                format!(
                    "`{variable}` is set, and a key in the environment is refused when deployed"
                ),
                in_a_store,
            ),
            (Some(text), _, false) => match tidy(text) {
                Ok(key) => Ok(Source::Fixed(key)),
                Err(why) => refuse(format!("in `{variable}`, {why}"), "set it to the key alone"),
            },
            (None, Some(secret), _) => managed(secret),
            (None, None, true) => refuse("when deployed it needs a `secret`".into(), in_a_store),
            (None, None, false) => refuse(
                format!("`{variable}` is not set"),
                "set that variable, or name a `secret` in the provider's `key`",
            ),
        }
    }
}

/// The name of a secret, never its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Secret(Place);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Place {
    Aws { name: String, field: Option<String> },
    Vault { path: String, field: String },
    File(PathBuf),
}

impl Secret {
    /// Reads `aws:NAME`, `aws:NAME#FIELD`, `vault:PATH#FIELD` or `file:PATH`, the last relative to `root`.
    pub fn parse(text: &str, root: &Path) -> Result<Self, SettingError> {
        let (store, rest) = text.split_once(':').unwrap_or_default();
        let (name, field) = rest.split_once('#').unwrap_or((rest, ""));
        let field = (!field.is_empty()).then(|| field.to_owned());
        match (store, field) {
            ("file", _) if !rest.is_empty() => Ok(Self(Place::File(root.join(rest)))),
            ("aws", field) if !name.is_empty() => Ok(Self(Place::Aws { name: name.into(), field })),
            ("vault", Some(field)) if name.trim_matches('/').contains('/') => {
                Ok(Self(Place::Vault { path: name.trim_matches('/').into(), field }))
            }
            // The text is not repeated, since it may be the key itself.
            _ => Err(SettingError(
                "a secret is named `aws:NAME`, `vault:MOUNT/PATH#FIELD` or `file:PATH`".into(),
            )),
        }
    }

    async fn fetch(&self, environment: &Environment) -> Result<SecretString, SecretError> {
        let text = match &self.0 {
            Place::File(path) => read_file(path).await?,
            Place::Vault { path, field } => member(&vault::read(path, environment).await?, field)?,
            #[cfg(feature = "aws")]
            Place::Aws { name, field } => {
                aws::pick(Box::pin(aws::read(name, environment)).await?, field.as_deref())?
            }
            #[cfg(not(feature = "aws"))]
            Place::Aws { .. } => return Err(SecretError::Store(NO_AWS)),
        };
        tidy(&text)
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Aws { name, field: None } => write!(f, "aws:{name}"),
            Place::Aws { name, field: Some(field) } => write!(f, "aws:{name}#{field}"),
            Place::Vault { path, field } => write!(f, "vault:{path}#{field}"),
            Place::File(path) => write!(f, "file:{}", path.display()),
        }
    }
}

async fn read_file(path: &Path) -> Result<String, SecretError> {
    let mut bytes = Vec::new();
    let file = tokio::fs::File::open(path).await?;
    let read = file.take(LARGEST_SECRET as u64 + 1).read_to_end(&mut bytes).await;
    if read? > LARGEST_SECRET {
        return Err(SecretError::TooLarge);
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or(SecretError::NotUtf8)
}

fn member(secret: &Value, field: &str) -> Result<String, SecretError> {
    let text = secret[field].as_str().map(str::to_owned);
    text.ok_or_else(|| SecretError::NoField(field.into()))
}

/// Removes the byte order mark and white space that editors add, and checks that the key can go
/// in a header.
fn tidy(text: &str) -> Result<SecretString, SecretError> {
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(SecretError::Empty),
        key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key.into()),
        _ => Err(SecretError::Unfit),
    }
}
