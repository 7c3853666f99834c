//! Keeps web pages away from a server that trusts whoever reaches it on loopback.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};

use crate::problem::Problem;

/// Refuses a request that a page of another origin made, or one whose name was pointed at loopback.
pub(crate) fn only_local(headers: &HeaderMap) -> Result<(), Problem> {
    let text = |name: HeaderName| headers.get(name).map(|it| it.to_str().unwrap_or_default());
    let refuse = |detail| Err(Problem::new(StatusCode::FORBIDDEN, detail));
    let host = text(header::HOST);
    if !host.is_none_or(is_loopback) {
        return refuse("without authentication, `Host` must be `localhost` or a loopback address");
    }
    if text(header::ORIGIN).is_some_and(|it| host.is_none() || it.strip_prefix("http://") != host) {
        return refuse("without authentication, requests from other origins are refused");
    }
    Ok(())
}

/// Whether a page that is not itself served from loopback made this request.
///
/// A browser states the `Origin` of every POST, even from a page whose name was pointed at loopback.
pub(crate) fn is_from_another_site(headers: &HeaderMap) -> bool {
    headers.get(header::ORIGIN).is_some_and(|origin| {
        let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        !origin.is_some_and(|(_, host)| is_loopback(host))
    })
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
    })
}
