//! The `http` back end.

use std::fmt;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value};
use url::Url;

use crate::call::plain;
use crate::endpoint::{Endpoint, body, broken};
use crate::{Call, Error, Failure};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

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
    timeout: Duration,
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
        Ok(Self { method, parts: url, endpoint, timeout: DEFAULT_TIMEOUT })
    }

    /// Adds a header to every request. Its value is treated as a secret.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        self.endpoint.add_header(name, value)?;
        Ok(self)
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
        let request = self.request(call)?.timeout(call.time_limit(Some(self.timeout)));
        let response = request.send().await.map_err(|error| broken(error, call.effect()))?;
        let status = response.status();
        let body = body(response, call.effect()).await;
        if status.is_success() {
            call.result(&body?)
        } else {
            Err(self.endpoint.refusal(status, &body.unwrap_or_default(), call.effect()))
        }
    }

    fn request(&self, call: Call<'_>) -> Result<RequestBuilder, Failure> {
        let mut url = self.url(call.arguments)?;
        let others = call.arguments.iter().filter(|(name, _)| !self.has_hole_for(name));
        let mut json = None;
        if self.is_get() {
            for (name, value) in others {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                for value in values.iter().filter(|value| !value.is_null()) {
                    url.query_pairs_mut().append_pair(name, &plain(value));
                }
            }
        } else {
            let others: Map<_, _> = others.map(|(k, v)| (k.clone(), v.clone())).collect();
            // Some servers refuse a DELETE that has a body.
            json = Some(others).filter(|body| !body.is_empty() || self.method != Method::DELETE);
        }
        let accept = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        let mut request = self.endpoint.request(self.method.clone(), url, accept, call.effect())?;
        if let Some(key) = call.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        Ok(match json {
            Some(json) => request.json(&json),
            None => request,
        })
    }

    fn has_hole_for(&self, name: &str) -> bool {
        self.parts.iter().any(|part| matches!(part, UrlPart::Hole(path) if *path == [name]))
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

fn argument<'a>(arguments: &'a Map<String, Value>, path: &[String]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    let found = rest.iter().try_fold(arguments.get(first)?, |value, key| match value {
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
