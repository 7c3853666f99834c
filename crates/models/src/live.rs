//! A real model, one attempt at a time. The caller reserves, sends and settles.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::error::root_cause;
use crate::keys::Source;
use crate::wire::{Decoder, Dialect, Toolbox, drop_nulls};
use crate::{
    Api, Endpoint, Environment, ErrorKind, ModelError, Prompt, Provider, Reply, ToolDefinition,
    Usage, http,
};

/// Tokens that a provider adds to ours, such as its own instructions for using tools.
const HIDDEN_TOKENS: u64 = 1024;
const KEPT_TOOLBOXES: usize = 64;
const LARGEST_ERROR: usize = 64 << 10;
const LONGEST_ATTEMPT: Duration = Duration::from_secs(24 * 3600);
/// How long to wait for a finished stream to close, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(100);

/// One model at one provider.
pub struct LiveModel {
    endpoint: Endpoint,
    url: Url,
    dialect: Dialect,
    key: Source,
    environment: Environment,
    toolboxes: RwLock<Vec<Arc<Toolbox>>>,
}

/// A request that is ready to be sent, once or several times.
pub struct Prepared {
    body: Bytes,
    toolbox: Arc<Toolbox>,
    output_tokens: u64,
    /// The format, where its optional members were made nullable.
    nullable_format: Option<Value>,
    assistant: Option<HeaderValue>,
    attempts: AtomicU32,
    has_refetched_key: AtomicBool,
}

impl Prepared {
    /// The most that one attempt can use. No token is shorter than a byte.
    pub fn worst_case(&self) -> Usage {
        Usage::new(self.body.len() as u64 + HIDDEN_TOKENS, self.output_tokens)
    }

    fn restore(&self, mut reply: Reply) -> Reply {
        reply.calls.iter_mut().for_each(|call| self.toolbox.restore(call));
        // Some servers label a call that they cut as a whole one.
        let reached_cap = reply.usage.is_some_and(|usage| usage.output >= self.output_tokens);
        reply.cut_off |= !reply.calls.is_empty() && (reached_cap || reply.refusal.is_some());
        if let Some(schema) = &self.nullable_format
            && let Ok(mut value) = remitrun_base::json::from_str(&reply.text)
        {
            drop_nulls(&mut value, schema);
            reply.text = value.to_string();
        }
        reply
    }
}

impl LiveModel {
    /// Refuses in stub mode, and if no source for the key is named. Nothing is read or sent yet.
    pub fn new(
        provider: &Provider,
        model: &str,
        environment: &Environment,
    ) -> Result<Self, ModelError> {
        if environment.stub_mode() {
            let message =
                format!("`{}/{model}` is a live model, which `REMIT_STUB` forbids", provider.name);
            return Err(ModelError::unsent(ErrorKind::StubMode, message)
                .with_help("unset `REMIT_STUB` to use live models"));
        }
        if let Some(name) = provider.options.keys().find(|name| provider.reserves(name)) {
            let message =
                format!("the `options` of provider `{}` cannot set `{name}`", provider.name);
            return Err(
                ModelError::unsent(ErrorKind::Rejected, message).with_help("Remit sets it itself")
            );
        }
        Ok(Self {
            key: provider.key.source(&provider.name, environment)?,
            endpoint: provider.url.clone(),
            url: provider.url.join(provider.api.path()),
            dialect: Dialect::new(provider, model),
            environment: environment.clone(),
            toolboxes: RwLock::default(),
        })
    }

    /// Writes the request.
    pub fn prepare(&self, prompt: &Prompt<'_>) -> Prepared {
        let toolbox = self.toolbox(prompt.tools);
        let makes_nullable = self.dialect.strict && self.dialect.api != Api::AnthropicMessages;
        Prepared {
            body: self.dialect.request(prompt, &toolbox).into(),
            toolbox,
            output_tokens: prompt.output_tokens,
            nullable_format: prompt.format.filter(|_| makes_nullable).cloned(),
            assistant: prompt.assistant.and_then(|name| name.parse().ok()),
            attempts: AtomicU32::new(0),
            has_refetched_key: AtomicBool::new(false),
        }
    }

    fn toolbox(&self, tools: &[ToolDefinition]) -> Arc<Toolbox> {
        let kept = self.toolboxes.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(toolbox) = kept.iter().find(|toolbox| toolbox.tools == tools) {
            return toolbox.clone();
        }
        drop(kept);
        let toolbox = Arc::new(Toolbox::new(&self.dialect, tools));
        let mut kept = self.toolboxes.write().unwrap_or_else(PoisonError::into_inner);
        kept.insert(0, toolbox.clone());
        kept.truncate(KEPT_TOOLBOXES);
        toolbox
    }

    /// Makes one attempt, which takes no longer than `time_left`.
    pub async fn send(
        &self,
        prepared: &Prepared,
        time_left: Duration,
    ) -> Result<Reply, ModelError> {
        let deadline = Instant::now() + time_left.min(LONGEST_ATTEMPT);
        let too_late = || {
            ModelError::unsent(ErrorKind::Timeout, "the time ran out before the model was asked")
        };
        if time_left.is_zero() {
            return Err(too_late());
        }
        let fetched;
        let (key, managed) = match &self.key {
            Source::None => (None, None),
            Source::Fixed(key) => (Some(key), None),
            Source::Managed(cache) => {
                fetched = timeout_at(deadline, cache.get(None, &self.environment))
                    .await
                    .map_err(|_| too_late())??;
                (Some(&*fetched), Some((cache, &fetched)))
            }
        };
        let mut error = match self.exchange(self.request(prepared, key)?, deadline).await {
            Ok(reply) => return Ok(prepared.restore(reply)),
            Err(error) => error,
        };
        if let Some((cache, refused)) = managed
            && error.kind == ErrorKind::Unauthorized
        {
            // The key may have been rotated. Another attempt is of use only if it was.
            let may_refetch = !prepared.has_refetched_key.swap(true, Ordering::Relaxed);
            error.is_transient = may_refetch
                && match timeout_at(deadline, cache.get(Some(refused), &self.environment)).await {
                    Ok(fresh) => fresh?.expose_secret() != refused.expose_secret(),
                    Err(_) => false,
                };
            error.wait = Some(Duration::ZERO);
        }
        let in_address = self.endpoint.secrets();
        Err(error.scrubbed(
            in_address.iter().map(String::as_str).chain(key.map(SecretString::expose_secret)),
        ))
    }

    fn request(
        &self,
        prepared: &Prepared,
        key: Option<&SecretString>,
    ) -> Result<RequestBuilder, ModelError> {
        let mut request = http::client(&self.endpoint)?
            .post(self.url.clone())
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
            .body(prepared.body.clone());
        let is_anthropic = self.dialect.api == Api::AnthropicMessages;
        if is_anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = key.map(SecretString::expose_secret) {
            let (name, scheme) = if is_anthropic {
                (HeaderName::from_static("x-api-key"), "")
            } else {
                (AUTHORIZATION, "Bearer ")
            };
            let mut value = HeaderValue::try_from(format!("{scheme}{key}")).map_err(|_| {
                ModelError::unsent(ErrorKind::Credential, "the key cannot go in a header")
            })?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        // A stand-in server picks its turn by these. It has no TLS, so a hosted provider is not told.
        let retries = prepared.attempts.fetch_add(1, Ordering::Relaxed);
        if !self.endpoint.is_https() {
            if let Some(assistant) = &prepared.assistant {
                request = request.header("remit-assistant", assistant);
            }
            if retries > 0 {
                request = request.header("remit-retry-count", retries);
            }
        }
        Ok(request)
    }

    async fn exchange(
        &self,
        request: RequestBuilder,
        deadline: Instant,
    ) -> Result<Reply, ModelError> {
        let too_late =
            |_| ModelError::sent(ErrorKind::Timeout, "the time ran out before the model replied");
        let sent = timeout_at(deadline, request.send()).await.map_err(too_late)?;
        let mut response = sent.map_err(|error| self.broken(error))?;
        if !response.status().is_success() {
            return Err(refusal(response, deadline).await);
        }
        let mut decoder = Decoder::new(self.dialect.api);
        while !decoder.is_complete() {
            let chunk = timeout_at(deadline, response.chunk()).await.map_err(too_late)?;
            let Some(chunk) = chunk.map_err(|error| self.broken(error))? else {
                return decoder.finish();
            };
            decoder.push(&chunk)?;
        }
        let _ = timeout_at(
            deadline.min(Instant::now() + LINGER),
            http::read_some(response, LARGEST_ERROR),
        )
        .await;
        decoder.finish()
    }

    fn broken(&self, error: reqwest::Error) -> ModelError {
        let was_never_sent = error.is_connect() || error.is_builder();
        let (address, cause) = (&self.endpoint, root_cause(&error.without_url()));
        if !was_never_sent {
            let message = format!("the connection to {address} broke: {cause}");
            return ModelError::sent(ErrorKind::Connection, message);
        }
        let is_transient = !cause.contains("certificate");
        let help = if is_transient {
            "check the provider's `url`, and that its server is running"
        } else {
            "check the provider's `url`, and that this system trusts its certificate's authority"
        };
        let message = format!("cannot connect to {address}: {cause}");
        ModelError { is_transient, ..ModelError::unsent(ErrorKind::Connection, message) }
            .with_help(help)
    }
}

/// Reads a response with an error status.
async fn refusal(response: Response, deadline: Instant) -> ModelError {
    let (status, wait) = (response.status().as_u16(), asked_wait(response.headers()));
    let should_retry: Option<bool> =
        header(response.headers(), "x-should-retry").and_then(|text| text.parse().ok());
    let body =
        timeout_at(deadline, http::read_some(response, LARGEST_ERROR)).await.unwrap_or_default();
    let body = remitrun_base::json::from_slice(&body).unwrap_or_else(|_| {
        // A proxy's page of HTML says no more than its status.
        if body.trim_ascii_start().starts_with(b"<") {
            Value::Null
        } else {
            String::from_utf8_lossy(&body).into()
        }
    });
    let error = ModelError::from_status(status, &body);
    ModelError { is_transient: should_retry.unwrap_or(error.is_transient), wait, ..error }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number =
        |name| header(headers, name)?.parse::<f64>().ok().filter(|number| !number.is_nan());
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header(headers, "retry-after")?).ok()?;
        Some(date.timestamp().duration_since(Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or_else(|| number("retry-after"))
        .or_else(until_date)?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_ATTEMPT.as_secs_f64())))
}

impl fmt::Debug for LiveModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveModel")
            .field("api", &self.dialect.api)
            .field("url", &self.endpoint)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}
