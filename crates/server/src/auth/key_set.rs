//! The issuer's public keys: fetched, kept, and fetched again as they rotate.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::problem::Problem;

/// After this the set is fetched again, so a key that was withdrawn stops working.
const FRESH: Duration = Duration::from_secs(300);
/// How long the last set serves while the issuer cannot be reached.
const USABLE: Duration = Duration::from_secs(3600);
/// How often it is tried meanwhile.
const RETRY: Duration = Duration::from_secs(30);
/// The least time between two fetches, however many unknown keys are named.
const PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1 << 20;

pub(super) struct KeySet {
    /// A URL or a path.
    place: String,
    known: Mutex<Option<Arc<Keys>>>,
    /// When the last fetch ended. It is locked while one is under way.
    tried: tokio::sync::Mutex<Option<Instant>>,
}

pub(super) struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    fetched: Instant,
}

impl KeySet {
    pub(super) fn new(place: String) -> Self {
        Self { place, known: Mutex::default(), tried: tokio::sync::Mutex::default() }
    }

    pub(super) async fn current(&self) -> Result<Arc<Keys>, Problem> {
        // One request waits for the issuer, and the others go on with the old keys.
        let is_due =
            || self.tried.try_lock().is_ok_and(|it| it.is_none_or(|last| last.elapsed() > RETRY));
        match self.known() {
            Some(keys) if keys.fetched.elapsed() < FRESH || !is_due() => Ok(keys),
            _ => self.refreshed().await,
        }
    }

    /// The set as it is now. Requests that wait together share one fetch.
    pub(super) async fn refreshed(&self) -> Result<Arc<Keys>, Problem> {
        let asked = Instant::now();
        let mut tried = self.tried.lock().await;
        if tried.is_none_or(|last| last < asked) {
            if let Some(last) = *tried {
                tokio::time::sleep_until((last + PAUSE).into()).await;
            }
            // In case the client hangs up, and this fetch never ends.
            *tried = Some(Instant::now());
            match self.fetch().await {
                Ok(keys) => {
                    *self.known.lock().unwrap_or_else(PoisonError::into_inner) = Some(keys.into());
                }
                Err(error) => tracing::error!(error, "the key set `auth.jwks` cannot be read"),
            }
            *tried = Some(Instant::now());
        }
        self.known().ok_or_else(|| Problem::unavailable("the issuer's keys cannot be read"))
    }

    fn known(&self) -> Option<Arc<Keys>> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.clone().filter(|keys| keys.fetched.elapsed() < USABLE)
    }

    async fn fetch(&self) -> Result<Keys, String> {
        let bytes = if self.place.starts_with("https://") || self.place.starts_with("http://") {
            download(&self.place).await.map_err(|error| error.without_url().to_string())?
        } else {
            read(&self.place).await.map_err(|error| error.to_string())?
        };
        if bytes.len() > MAX_BYTES {
            return Err(format!("it has more than {MAX_BYTES} bytes"));
        }
        Keys::parse(&remitrun_base::text::decode(&bytes).map_err(|error| error.to_string())?)
    }
}

async fn read(path: &str) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = tokio::fs::File::open(path).await?;
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

async fn download(url: &str) -> reqwest::Result<Vec<u8>> {
    let client = reqwest::Client::builder().timeout(TIMEOUT).https_only(url.starts_with("https"));
    let mut response = client.build()?.get(url).send().await?.error_for_status()?;
    let mut bytes = Vec::new();
    while bytes.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

impl Keys {
    /// Keys of a kind that is not known here, or not for signatures, are left out.
    fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Listed {
            keys: Vec<Value>,
        }

        let listed: Listed =
            remitrun_base::json::from_str(json).map_err(|error| error.to_string())?;
        let keys = listed.keys.into_iter().filter_map(|json| {
            let jwk: Jwk = serde_json::from_value(json).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature))
                .then_some((jwk, key))
        });
        Ok(Self { keys: keys.collect(), fetched: Instant::now() })
    }

    /// The keys that may have signed a token with this header.
    pub(super) fn fitting(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |(jwk, key): &&(Jwk, DecodingKey)| {
            let (id, algorithm) = (&jwk.common.key_id, jwk.common.key_algorithm);
            key.family() == header.alg.family()
                && (id.is_none() || header.kid.is_none() || *id == header.kid)
                && algorithm.is_none_or(|algorithm| json!(algorithm) == json!(header.alg))
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }
}
