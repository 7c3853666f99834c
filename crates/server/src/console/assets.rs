//! The page's files, and the headers that confine it.

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::get;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "base.css",
    "parts.css",
    "pages.css",
    "main.js",
    "api.js",
    "dom.js",
    "words.js",
    "parts.js",
    "forms.js",
    "codes.js",
    "steps.js",
    "marks.js",
    "consent.js",
    "reading.js",
    "paged.js",
    "charts.js",
    "lab/page.js",
    "lab/setup.js",
    "lab/attempt.js",
    "lab/composer.js",
    "lab/compare.js",
    "lab/tour.js",
    "lab/cases.js",
    "lab/saving.js",
    "console/overview.js",
    "console/runs.js",
    "console/run.js",
    "console/conversations.js",
    "console/shadow.js",
    "console/inbox.js",
    "console/reports.js",
    "console/rules.js",
];

/// With trusted types and no policy, the browser refuses to parse any string as markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) fn routes<S: Clone + Send + Sync + 'static>(prefix: &str) -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, content)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("{prefix}/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
    })
}

pub(super) async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
