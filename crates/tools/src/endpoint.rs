//! A server reached over HTTP, for the `http` and `mcp` back ends: its clients and its secrets.

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response};
use url::{Host, Url};

use crate::call::{Effect, MAX_REPLY_BYTES, TIMED_OUT, quoting, redact, root_cause, too_large};
use crate::{Error, Failure};

const MAX_REDIRECTS: usize = 5;

/// Shorter than the five seconds after which many servers close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A write that never got a connection has plainly failed, but only this limit can tell.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A path segment this long is taken for a token, as in the URL of a webhook.
const SHORTEST_PATH_SECRET: usize = 20;

pub(crate) struct Endpoint {
    url: Url,
    headers: HeaderMap,
    secrets: Vec<String>,
    reads: OnceLock<Result<Client, Error>>,
    writes: OnceLock<Result<Client, Error>>,
}

impl Endpoint {
    pub(crate) fn new(url: &str) -> Result<Self, Error> {
        let help = "write it in full, as in `https://api.example.com/orders`";
        let url = Url::parse(url).map_err(|error| {
            Error::new(format!("the URL is not valid: {error}")).with_help(help)
        })?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(
                Error::new("the URL must start with `http://` or `https://`").with_help(help)
            );
        }
        let values =
            url.query().unwrap_or_default().split('&').filter_map(|p| p.splitn(2, '=').last());
        let segments = url.path().split('/').filter(|s| s.len() >= SHORTEST_PATH_SECRET);
        let secrets = (values.chain(segments).chain(url.password()).chain([url.username()]))
            .flat_map(|text| [text.into(), percent_decode_str(text).decode_utf8_lossy().into()])
            .collect();
        let (reads, writes) = Default::default();
        Ok(Self { url, headers: HeaderMap::new(), secrets, reads, writes })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn add_header(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let header = header_name(name)?;
        let text = text.trim();
        let mut value = HeaderValue::try_from(text).map_err(|_| {
            Error::new(format!("the header `{name}` holds a line break or a control character"))
        })?;
        value.set_sensitive(true);
        if !matches!(header.as_str(), "accept" | "content-type" | "user-agent") {
            self.add_secrets(text);
        }
        self.headers.try_append(header, value).map_err(|_| Error::new("too many headers"))?;
        Ok(())
    }

    pub(crate) fn add_secrets(&mut self, text: &str) {
        self.secrets.extend(text.split([' ', ';']).map(str::to_owned));
    }

    pub(crate) fn secrets(&self) -> &[String] {
        &self.secrets
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Starts a request, with `defaults` for the headers that the project does not set.
    pub(crate) fn request(
        &self,
        method: Method,
        url: Url,
        mut defaults: HeaderMap,
        effect: Effect,
    ) -> Result<RequestBuilder, Error> {
        defaults.extend(self.headers.clone());
        Ok(self.client(effect)?.request(method, url).headers(defaults))
    }

    pub(crate) fn client(&self, effect: Effect) -> Result<&Client, Error> {
        let cell = if effect == Effect::Write { &self.writes } else { &self.reads };
        cell.get_or_init(|| self.new_client(effect)).as_ref().map_err(Error::clone)
    }

    fn new_client(&self, effect: Effect) -> Result<Client, Error> {
        let mut builder = Client::builder()
            .user_agent(concat!("remit/", env!("CARGO_PKG_VERSION")))
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .referer(false);
        builder = if effect == Effect::Write {
            // A kept connection may be closed just as a write goes out on it. That would leave a
            // doubt which only a person can settle, so each write has a connection of its own.
            builder.redirect(Policy::none()).pool_max_idle_per_host(0)
        } else {
            builder.redirect(same_origin(&self.url)).pool_idle_timeout(IDLE_TIMEOUT)
        };
        builder = if self.url.scheme() == "https" {
            let mut config = remitrun_connect::tls::system()?;
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            builder.tls_backend_preconfigured(config)
        } else {
            builder.tls_certs_only([])
        };
        if is_loopback(&self.url) {
            builder = builder.no_proxy();
        }
        let failed = |error| Error::new(format!("cannot set up HTTP: {}", root_cause(&error)));
        builder.build().map_err(failed)
    }

    /// The failure that a status other than 2xx stands for.
    pub(crate) fn refusal(
        &self,
        status: reqwest::StatusCode,
        body: &[u8],
        effect: Effect,
    ) -> Failure {
        let text = if status.is_redirection() {
            // The body would name the new address.
            format!("the server answered {status}, and the redirect was not followed")
        } else {
            let said = self.redact(&String::from_utf8_lossy(body));
            quoting(&format!("the server answered {status}"), &said)
        };
        if status.is_client_error() { Failure::Failed(text) } else { Failure::lost(effect, text) }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        redact(text, &self.secrets)
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

pub(crate) fn header_name(name: &str) -> Result<HeaderName, Error> {
    HeaderName::try_from(name)
        .map_err(|_| Error::new(format!("`{}` is not a header name", name.escape_debug())))
}

/// Another origin must not be handed this one's headers, nor speak for it.
fn same_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        if attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The failure that an exchange which broke off stands for.
pub(crate) fn broken(error: reqwest::Error, effect: Effect) -> Failure {
    let error = error.without_url();
    if error.is_connect() || error.is_builder() {
        Failure::Failed(format!("cannot connect to the server: {}", root_cause(&error)))
    } else if error.is_timeout() {
        Failure::lost(effect, TIMED_OUT)
    } else {
        Failure::lost(effect, format!("the connection was lost: {}", root_cause(&error)))
    }
}

/// Reads a whole body, up to the limit.
pub(crate) async fn body(mut response: Response, effect: Effect) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| broken(error, effect))? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(Failure::lost(effect, too_large()));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
