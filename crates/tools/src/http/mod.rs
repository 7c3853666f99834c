//! The `http` back end.

mod header;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Map, Value};
use url::Url;
use url::form_urlencoded::Serializer;

use self::header::Header;
pub use self::header::{HeaderPart, may_have_holes};
use crate::call::{plain, redact};
use crate::endpoint::{Endpoint, body, broken};
use crate::{Call, Error, Failure};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// Everything but the unreserved characters of RFC 3986.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A piece of a URL template.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum UrlPart {
    /// Text that stands as it is.
    Text(String),
    /// The path of an argument: `{args.a.b}` is `["a", "b"]`.
    Hole(Vec<String>),
}

/// A tool that is one HTTP request.
pub struct Http {
    method: Method,
    parts: Vec<UrlPart>,
    endpoint: Endpoint,
    /// The headers that have holes. The endpoint has the others.
    headers: Vec<Header>,
    /// Names in the query, each with the argument that it takes.
    query: Vec<(String, String)>,
    /// The argument that is the whole body.
    body: Option<String>,
    is_form: bool,
    timeout: Duration,
}

/// The request that a call makes.
pub struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Value>,
}

impl Outgoing {
    /// The method, in capitals.
    pub fn method(&self) -> &str {
        self.method.as_str()
    }

    /// The whole URL.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The URL from its path on.
    pub fn path_and_query(&self) -> &str {
        &self.url[url::Position::BeforePath..]
    }

    /// Each header's name, in lower case, and its value.
    pub fn headers(&self) -> impl Iterator<Item = (&str, String)> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        self.headers.iter().map(move |(name, value)| (name.as_str(), text(value)))
    }

    /// The body, if there is one.
    pub fn body(&self) -> Option<&Value> {
        self.body.as_ref()
    }
}

impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Outgoing({} {})", self.method, self.url.origin().ascii_serialization())
    }
}

impl Http {
    /// Checks the method and the URL. No connection is made until the first call.
    pub fn new(method: &str, url: Vec<UrlPart>) -> Result<Self, Error> {
        let known = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
        let Some(method) = known.into_iter().find(|m| m.as_str().eq_ignore_ascii_case(method))
        else {
            return Err(Error::new(format!("unknown HTTP method `{method}`"))
                .with_help("use GET, POST, PUT, PATCH or DELETE"));
        };
        let filled_with = |filling| -> String {
            let pieces = url.iter().map(|part| match part {
                UrlPart::Text(text) => text.as_str(),
                UrlPart::Hole(_) => filling,
            });
            pieces.collect()
        };
        let authority = |filling| {
            let url = Url::parse(&filled_with(filling)).ok()?;
            Some(url[..url::Position::BeforePath].to_owned())
        };
        if authority("1") != authority("2") {
            return Err(Error::new("an argument cannot choose the URL's scheme, host or port")
                .with_help("put holes in the path or the query, after a `/` or a `?`"));
        }
        let endpoint = Endpoint::new(&filled_with("1"))?;
        if endpoint.url().fragment().is_some() {
            return Err(Error::new("the URL has a `#`, and what follows it would never be sent")
                .with_help("write it as `%23`"));
        }
        let (headers, query, body, is_form) = Default::default();
        Ok(Self {
            method,
            parts: url,
            endpoint,
            headers,
            query,
            body,
            is_form,
            timeout: DEFAULT_TIMEOUT,
        })
    }

    /// Adds a header to every request. Its value is treated as a secret.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        self.endpoint.add_header(name, value)?;
        Ok(self)
    }

    /// Adds a header that each call fills in. Its fixed text is treated as a secret.
    pub fn header_with_holes(mut self, name: &str, parts: Vec<HeaderPart>) -> Result<Self, Error> {
        let header = Header::new(name, parts)?;
        header.texts().for_each(|text| self.endpoint.add_secrets(text));
        self.headers.push(header);
        Ok(self)
    }

    /// Sends an argument in the query under this name, whatever the method.
    #[must_use]
    pub fn query(mut self, name: &str, argument: &str) -> Self {
        self.query.push((name.to_owned(), argument.to_owned()));
        self
    }

    /// Makes one argument the whole body. The others then go in the query.
    #[must_use]
    pub fn body(self, argument: &str) -> Self {
        Self { body: Some(argument.to_owned()), ..self }
    }

    /// Sends the body as a URL-encoded form, in place of JSON.
    #[must_use]
    pub fn form(self) -> Self {
        Self { is_form: true, ..self }
    }

    /// Whether a header takes the actor's token.
    pub fn needs_token(&self) -> bool {
        self.headers.iter().any(|header| header.parts.contains(&HeaderPart::Token))
    }

    /// Sets the time limit of a call, in place of 30 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether the method is GET.
    pub fn is_get(&self) -> bool {
        self.method == Method::GET
    }

    /// Sends the request once, and gives the JSON body of the reply.
    pub async fn call(&self, call: Call<'_>) -> Result<Value, Failure> {
        let Outgoing { method, url, headers, body: json } = self.outgoing(&call)?;
        let mut request =
            self.endpoint.client(call.effect())?.request(method, url).headers(headers);
        if let Some(json) = json {
            request = request.body(match json.as_object().filter(|_| self.is_form) {
                Some(members) => {
                    Serializer::new(String::new()).extend_pairs(pairs(members)).finish()
                }
                None => json.to_string(),
            });
        }
        let request = request.timeout(call.time_limit(Some(self.timeout)));
        let response = request.send().await.map_err(|error| broken(error, call.effect()))?;
        let status = response.status();
        let body = body(response, call.effect()).await.map(|body| self.without_token(body, &call));
        if status.is_success() {
            call.result(&body?)
        } else {
            Err(self.endpoint.refusal(status, &body.unwrap_or_default(), call.effect()))
        }
    }

    /// The request that a call makes, or why it makes none. Nothing is sent.
    pub fn outgoing(&self, call: &Call<'_>) -> Result<Outgoing, Failure> {
        let mut url = self.url(call.arguments)?;
        let others = call.arguments.iter().filter(|(name, _)| !self.has_place_for(name));
        let named =
            self.query.iter().filter_map(|(name, it)| Some((name, call.arguments.get(it)?)));
        let mut query: Vec<_> = named.collect();
        let body = if self.is_get() || self.body.is_some() {
            query.extend(others);
            self.body.as_ref().and_then(|name| call.arguments.get(name)).cloned()
        } else {
            let others: Map<_, _> = others.map(|(k, v)| (k.clone(), v.clone())).collect();
            // Some servers refuse a DELETE that has a body.
            (!others.is_empty() || self.method != Method::DELETE).then_some(others.into())
        };
        for (name, value) in pairs(query) {
            url.query_pairs_mut().append_pair(name, &value);
        }
        if self.is_form && body.as_ref().is_some_and(|body| !body.is_object()) {
            return Err(Failure::Failed("the body of a form must be an object".to_owned()));
        }
        let headers = self.headers_of(call, body.is_some())?;
        Ok(Outgoing { method: self.method.clone(), url, headers, body })
    }

    fn headers_of(&self, call: &Call<'_>, has_body: bool) -> Result<HeaderMap, Failure> {
        let mut headers = self.endpoint.headers().clone();
        let too_many = |_| Failure::Failed("there are too many headers".to_owned());
        for header in &self.headers {
            if let Some(value) = header.fill(call)? {
                headers.try_append(&header.name, value).map_err(too_many)?;
            }
        }
        if let Some(key) = call.idempotency_key.and_then(|key| key.parse().ok()) {
            headers.try_append("idempotency-key", key).map_err(too_many)?;
        }
        let content = has_body.then_some((CONTENT_TYPE, if self.is_form { FORM } else { JSON }));
        for (name, kind) in content.into_iter().chain([(ACCEPT, JSON)]) {
            if !headers.contains_key(&name) {
                headers.try_append(name, HeaderValue::from_static(kind)).map_err(too_many)?;
            }
        }
        Ok(headers)
    }

    /// A service may quote the token back, and what it says is stored and shown to the model.
    fn without_token(&self, body: Vec<u8>, call: &Call<'_>) -> Vec<u8> {
        let Some(token) = call.token.filter(|_| self.needs_token()) else { return body };
        // JSON may write `/` with a backslash.
        let spellings = [token.to_owned(), token.replace('/', "\\/")];
        match String::from_utf8_lossy(&body) {
            text if spellings.iter().any(|it| text.contains(it)) => {
                redact(&text, &spellings).into()
            }
            _ => body,
        }
    }

    /// The secrets in its URL and its headers.
    pub fn secrets(&self) -> &[String] {
        self.endpoint.secrets()
    }

    /// Whether the URL, a header, `query` or `body` takes this argument.
    fn has_place_for(&self, name: &str) -> bool {
        let mut in_headers = self.headers.iter().flat_map(|header| &header.parts);
        self.parts.iter().any(|part| matches!(part, UrlPart::Hole(path) if *path == [name]))
            || in_headers.any(|part| matches!(part, HeaderPart::Argument(path) if *path == [name]))
            || self.query.iter().map(|(_, it)| it).chain(&self.body).any(|it| it == name)
    }

    fn url(&self, arguments: &Map<String, Value>) -> Result<Url, Failure> {
        let mut url = String::new();
        let mut in_path = Vec::new();
        for part in &self.parts {
            match part {
                UrlPart::Text(text) => url.push_str(text),
                UrlPart::Hole(path) => {
                    let value = argument(arguments, path).map(plain).unwrap_or_default();
                    if !url.contains('?') {
                        in_path.push((path, url.len(), value.is_empty()));
                    }
                    url.extend(utf8_percent_encode(&value, ENCODED));
                }
            }
        }
        // Each of these would reach another resource than the one that the template names.
        for (path, offset, empty) in in_path {
            if empty || is_dots(segment_at(&url, offset)) {
                let name = path.join(".");
                return Err(Failure::Failed(format!("`{name}` cannot be empty, `.` or `..`")));
            }
        }
        Url::parse(&url).map_err(|error| Failure::Failed(format!("the URL is not valid: {error}")))
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Http({} {:?})", self.method, self.endpoint)
    }
}

/// Members as a query or a form has them: a list repeats its name, and null is left out.
fn pairs<'a>(
    members: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> impl Iterator<Item = (&'a String, Cow<'a, str>)> {
    members.into_iter().flat_map(|(name, value)| {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        values.iter().filter(|value| !value.is_null()).map(move |value| (name, plain(value)))
    })
}

fn argument<'a>(arguments: &'a Map<String, Value>, path: &[String]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    below(arguments.get(first)?, rest)
}

fn below<'a>(start: &'a Value, path: &[String]) -> Option<&'a Value> {
    let found = path.iter().try_fold(start, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    });
    found.filter(|value| !value.is_null())
}

fn segment_at(url: &str, offset: usize) -> &str {
    let start = url[..offset].rfind(['/', '\\']).map_or(0, |slash| slash + 1);
    url[start..].split(['/', '\\', '?']).next().unwrap_or_default()
}

fn is_dots(segment: &str) -> bool {
    matches!(&*percent_encoding::percent_decode_str(segment).decode_utf8_lossy(), "." | "..")
}
