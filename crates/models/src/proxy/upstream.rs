//! Sends a request on to a provider, with the project's key.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use secrecy::{ExposeSecret, SecretString};

use crate::error::hide;
use crate::keys::Source;
use crate::live::{broken, with_key};
use crate::{Api, Endpoint, Environment, ModelError, Provider, http};

/// The headers of a client that reach the provider. They switch features on, and hold no credential.
const SENT_ON: [&str; 3] = ["anthropic-beta", "anthropic-version", "openai-beta"];
/// The headers of a provider that reach the client. The SDKs decide by the last three whether to retry.
const PASSED_BACK: [&str; 6] = [
    "content-type",
    "request-id",
    "x-request-id",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
];
const LARGEST_ERROR: usize = 64 << 10;

/// A provider, spoken to in the API that a client has used.
pub struct Upstream<'a> {
    provider: &'a Provider,
    api: Api,
    key: Source,
    environment: &'a Environment,
}

/// A provider's response, whose body is still arriving.
pub struct Incoming {
    /// The HTTP status.
    pub status: u16,
    /// The headers that a client may be given.
    pub headers: Vec<(&'static str, String)>,
    body: Body,
    secrets: Vec<SecretString>,
}

enum Body {
    Arriving(Box<Response>, Endpoint),
    Whole(Option<Bytes>),
}

impl<'a> Upstream<'a> {
    /// Refuses in stub mode, and if no source for the key is named.
    pub fn new(
        provider: &'a Provider,
        api: Api,
        environment: &'a Environment,
    ) -> Result<Self, ModelError> {
        crate::live::refuse_in_stub_mode(provider, "…", environment)?;
        Ok(Self {
            provider,
            api,
            key: provider.key.source(&provider.name, environment)?,
            environment,
        })
    }

    /// Sends one request. `headers` are the client's, of which few are sent on.
    pub async fn send(&self, body: Vec<u8>, headers: &HeaderMap) -> Result<Incoming, ModelError> {
        let Self { provider, api, environment, .. } = *self;
        let fetched: Option<Arc<SecretString>> = match &self.key {
            Source::Managed(cache) => Some(cache.get(None, environment).await?),
            Source::None | Source::Fixed(_) => None,
        };
        let key = if let Source::Fixed(key) = &self.key { Some(key) } else { fetched.as_deref() };
        let mut sent = HeaderMap::new();
        sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for name in SENT_ON {
            headers.get_all(name).iter().for_each(|value| _ = sent.append(name, value.clone()));
        }
        if api == Api::AnthropicMessages {
            sent.entry("anthropic-version").or_insert(HeaderValue::from_static("2023-06-01"));
        }
        let request =
            http::client(&provider.url)?.post(provider.url.join(api.path())).headers(sent);
        let request = request.headers(provider.headers.0.clone()).body(body);
        let request = with_key(request, key, provider.header_of_key_in(api).as_ref())?;
        let response = request.send().await.map_err(|error| broken(&provider.url, error))?;
        let mut incoming = Incoming::of(response, &provider.url);
        if let (401, Source::Managed(cache), Some(refused)) = (incoming.status, &self.key, &fetched)
        {
            // The key may have been rotated, and the next request should have the new one.
            let _ = cache.get(Some(refused), environment).await;
        }
        let own =
            key.map(SecretString::expose_secret).into_iter().chain(provider.headers.secrets());
        let secrets = own.map(str::to_owned).chain(provider.url.secrets());
        incoming.secrets = secrets.filter(|it| !it.is_empty()).map(SecretString::from).collect();
        if incoming.status >= 300 {
            incoming.read_error().await;
        }
        Ok(incoming)
    }
}

impl Incoming {
    fn of(response: Response, from: &Endpoint) -> Self {
        let header = |name| Some((name, response.headers().get(name)?.to_str().ok()?.to_owned()));
        let (status, headers) =
            (response.status().as_u16(), PASSED_BACK.into_iter().filter_map(header).collect());
        Self {
            status,
            headers,
            body: Body::Arriving(Box::new(response), from.clone()),
            secrets: Vec::new(),
        }
    }

    /// A response that is whole already, as a script's is.
    pub fn whole(status: u16, headers: Vec<(&'static str, String)>, body: String) -> Self {
        Self { status, headers, body: Body::Whole(Some(body.into())), secrets: Vec::new() }
    }

    /// Sends a request as it is, with the client's own key. `path` follows the endpoint's, and may have a query.
    pub async fn relay(
        to: &Endpoint,
        method: Method,
        (path, query): (&str, Option<&str>),
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<(Self, HeaderMap), ModelError> {
        let mut url = to.join(path);
        let queries: Vec<_> = url.query().into_iter().chain(query).map(str::to_owned).collect();
        url.set_query(Some(queries.join("&")).filter(|it| !it.is_empty()).as_deref());
        let request = http::client(to)?.request(method, url).headers(headers).body(body);
        let response = request.send().await.map_err(|error| broken(to, error))?;
        let headers = response.headers().clone();
        Ok((Self::of(response, to), headers))
    }

    /// The next piece of the body.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, ModelError> {
        match &mut self.body {
            Body::Whole(body) => Ok(body.take()),
            Body::Arriving(response, from) => {
                response.chunk().await.map_err(|error| broken(from, error))
            }
        }
    }

    /// The words of an error without the key. A provider may repeat it there, and the client must not learn it.
    pub fn scrubbed(&self, words: &[u8]) -> String {
        let words = String::from_utf8_lossy(words).into_owned();
        self.secrets.iter().fold(words, |words, it| hide(&words, it.expose_secret(), LARGEST_ERROR))
    }

    async fn read_error(&mut self) {
        if let Body::Arriving(response, _) = std::mem::replace(&mut self.body, Body::Whole(None)) {
            let body = self.scrubbed(&http::read_some(*response, LARGEST_ERROR).await);
            self.body = Body::Whole(Some(body.into()));
        }
    }
}
