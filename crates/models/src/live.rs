//! A real model, one attempt at a time. The caller reserves, sends and settles.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::error::{Objection, root_cause};
use crate::keys::Source;
use crate::prepared::Form;
use crate::wire::{Decoder, Dialect, Strictness, Toolbox};
use crate::{
    Api, Endpoint, Environment, ErrorKind, Header, Headers, ModelError, Prepared, Prompt, Provider,
    Reply, ToolDefinition, http,
};

const KEPT_TOOLBOXES: usize = 64;
const LARGEST_ERROR: usize = 64 << 10;
const LONGEST_ATTEMPT: Duration = Duration::from_secs(24 * 3600);
/// How long to wait for a finished stream to close, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(100);

type Listener<'a> = dyn FnMut(&str) + Send + 'a;

/// One model at one provider.
pub struct LiveModel {
    endpoint: Endpoint,
    url: Url,
    dialect: Dialect,
    key: Source,
    key_header: Option<Header>,
    headers: Headers,
    environment: Environment,
    toolboxes: RwLock<Vec<Arc<Toolbox>>>,
}

impl LiveModel {
    /// Refuses in stub mode, and if no source for the key is named. Nothing is read or sent yet.
    pub fn new(
        provider: &Provider,
        model: &str,
        environment: &Environment,
    ) -> Result<Self, ModelError> {
        refuse_in_stub_mode(provider, model, environment)?;
        if let Some(name) = provider.options.keys().find(|name| provider.reserves(name)) {
            let message =
                format!("the `options` of provider `{}` cannot set `{name}`", provider.name);
            return Err(
                ModelError::unsent(ErrorKind::Rejected, message).with_help("Remit sets it itself")
            );
        }
        Ok(Self {
            key: provider.key.source(&provider.name, environment)?,
            key_header: provider.header_of_key(),
            headers: provider.headers.clone(),
            endpoint: provider.url.clone(),
            url: provider.url.join(provider.api.path()),
            dialect: Dialect::new(provider, model),
            environment: environment.clone(),
            toolboxes: RwLock::default(),
        })
    }

    /// Writes the request.
    pub fn prepare(&self, prompt: &Prompt<'_>) -> Prepared {
        // A change of `strict` would invalidate the reasoning so far, so a conversation in which it
        // was refused stays without it, whichever process goes on with it.
        let last = prompt.messages.iter().rev().find_map(|it| self.dialect.origin_of(it));
        let was_refused = last.is_some_and(|origin| origin.refused_strict)
            || self.kept(prompt.tools, Strictness::Refused).is_some();
        let is_refused = was_refused && prompt.format.is_none();
        let strictness = if is_refused { Strictness::Refused } else { self.dialect.strictness };
        let toolbox = self.kept(prompt.tools, strictness).unwrap_or_else(|| {
            self.keep(Arc::new(Toolbox::new(self.dialect.api, strictness, prompt.tools)))
        });
        Prepared::new(&self.dialect, prompt, toolbox)
    }

    fn kept(&self, tools: &[ToolDefinition], strictness: Strictness) -> Option<Arc<Toolbox>> {
        let kept = self.toolboxes.read().unwrap_or_else(PoisonError::into_inner);
        kept.iter().find(|it| it.strictness == strictness && it.tools == tools).cloned()
    }

    fn keep(&self, toolbox: Arc<Toolbox>) -> Arc<Toolbox> {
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
        self.send_heard(prepared, time_left, &mut |_| {}).await
    }

    /// The same, and tells `listener` of a streamed reply's words as they arrive.
    pub async fn send_heard(
        &self,
        prepared: &Prepared,
        time_left: Duration,
        listener: &mut Listener<'_>,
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
        let mut error = match self.ask(prepared, key, deadline, listener).await {
            Ok(reply) => return Ok(reply),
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
        let secrets = in_address.iter().map(String::as_str).chain(self.headers.secrets());
        Err(error.scrubbed(key.map(SecretString::expose_secret).into_iter().chain(secrets)))
    }

    /// Sends the request. If the provider objects to a part that a run can do without, sends it
    /// once more without that part. An objection costs nothing, so both are one attempt.
    async fn ask(
        &self,
        prepared: &Prepared,
        key: Option<&SecretString>,
        deadline: Instant,
        listener: &mut Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let first = &prepared.first;
        let error =
            match self.exchange(self.request(prepared, first, key)?, deadline, listener).await {
                Ok(reply) => return Ok(prepared.restore(&self.dialect, first, reply)),
                Err(error) => error,
            };
        let toolbox = match error.objection {
            Some(Objection::StrictSchemas) => {
                Arc::new(Toolbox::new(self.dialect.api, Strictness::Refused, &first.toolbox.tools))
            }
            Some(Objection::SignedReasoning) => first.toolbox.clone(),
            None => return Err(error),
        };
        let plainer = prepared.plainer(&self.dialect, toolbox);
        if plainer.body == first.body {
            return Err(error);
        }
        let reply =
            self.exchange(self.request(prepared, &plainer, key)?, deadline, listener).await?;
        if error.objection == Some(Objection::StrictSchemas) && prepared.prompt().format.is_none() {
            self.keep(plainer.toolbox.clone());
        }
        Ok(prepared.restore(&self.dialect, &plainer, reply))
    }

    fn request(
        &self,
        prepared: &Prepared,
        form: &Form,
        key: Option<&SecretString>,
    ) -> Result<RequestBuilder, ModelError> {
        let mut request = http::client(&self.endpoint)?
            .post(self.url.clone())
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
            .body(form.body.clone());
        if self.dialect.api == Api::AnthropicMessages {
            request = request.header("anthropic-version", "2023-06-01");
        }
        // These replace any header of the same name.
        request = request.headers(self.headers.0.clone());
        request = with_key(request, key, self.key_header.as_ref())?;
        // A stand-in server picks its script and turn by these headers. It never uses TLS, so they
        // are left out over HTTPS, where a hosted provider would see them.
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
        listener: &mut Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let too_late =
            |_| ModelError::sent(ErrorKind::Timeout, "the time ran out before the model replied");
        let sent = timeout_at(deadline, request.send()).await.map_err(too_late)?;
        let mut response = sent.map_err(|error| broken(&self.endpoint, error))?;
        if !response.status().is_success() {
            return Err(refusal(response, deadline).await);
        }
        let mut decoder = Decoder::new(self.dialect.api);
        while !decoder.is_complete() {
            let chunk = timeout_at(deadline, response.chunk()).await.map_err(too_late)?;
            let Some(chunk) = chunk.map_err(|error| broken(&self.endpoint, error))? else {
                return decoder.finish();
            };
            decoder.push(&chunk)?;
            listener(&decoder.take_words());
        }
        let _ = timeout_at(
            deadline.min(Instant::now() + LINGER),
            http::read_some(response, LARGEST_ERROR),
        )
        .await;
        decoder.finish()
    }
}

pub(crate) fn broken(address: &Endpoint, error: reqwest::Error) -> ModelError {
    let was_never_sent = error.is_connect() || error.is_builder();
    let cause = root_cause(&error.without_url());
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

pub(crate) fn refuse_in_stub_mode(
    provider: &Provider,
    model: &str,
    environment: &Environment,
) -> Result<(), ModelError> {
    if !environment.stub_mode() {
        return Ok(());
    }
    let message =
        format!("`{}/{model}` is a live model, which `REMIT_STUB` forbids", provider.name);
    Err(ModelError::unsent(ErrorKind::StubMode, message)
        .with_help("unset `REMIT_STUB` to use live models"))
}

pub(crate) fn with_key(
    request: RequestBuilder,
    key: Option<&SecretString>,
    header: Option<&Header>,
) -> Result<RequestBuilder, ModelError> {
    let (Some(key), Some(Header(name))) = (key, header) else { return Ok(request) };
    let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
    let value = HeaderValue::try_from(format!("{scheme}{}", key.expose_secret()));
    let mut value = value
        .map_err(|_| ModelError::unsent(ErrorKind::Credential, "the key cannot go in a header"))?;
    value.set_sensitive(true);
    Ok(request.header(name, value))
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
    ModelError { wait, ..ModelError::from_status(status, &body, should_retry) }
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
