//! The keys of `remit.yaml` that hold for the whole project.

use std::path::Path;
use std::time::Duration;

use jiff::tz::TimeZone;
use remitrun_base::spelling::nearest;
use remitrun_models::Usd;
use remitrun_store::{Payer, Period};

use super::values::{some_words, span, with_nearest_file, words};
use crate::files::{Node, Problem, Reader, quoted};

const DEFAULT_STORE: &str = "sqlite:.remit/remit.db";
const DEFAULT_RETENTION: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Settings {
    pub(super) store_url: String,
    pub(super) retention: Duration,
    pub(super) timezone: TimeZone,
    pub(super) spend: Vec<Spend>,
    pub(super) webhook: Option<Webhook>,
    pub(super) auth: Option<Auth>,
}

/// A cap on what is spent on live models.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// The cap.
    pub usd: Usd,
    /// How often it starts afresh.
    pub per: Period,
    /// Who has it each to themselves. With none, it is the whole project's.
    pub by: Option<Payer>,
}

/// Where the server reports new pauses and unknown writes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Webhook {
    /// An HTTP URL.
    pub url: String,
    /// The variable of the server's environment that holds the signing secret.
    pub secret_variable: String,
}

/// Which JWTs the server accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Auth {
    /// The key set: an HTTP URL, or an absolute path.
    pub jwks: String,
    /// What `iss` must be.
    pub issuer: String,
    /// `aud` must hold one of these.
    pub audience: Vec<String>,
    /// Which claims name the actor.
    pub claims: Claims,
    /// The server's address as MCP clients see it, with no final `/`. By default each request tells.
    pub url: Option<String>,
    /// The OAuth scopes that an MCP client is told to ask the issuer for.
    pub scopes: Vec<String>,
}

/// The claim of a JWT that gives each member of the actor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    /// By default `sub`.
    pub id: String,
    /// By default `roles`.
    pub roles: String,
    /// By default none.
    pub tenant: Option<String>,
}

impl Settings {
    pub(super) fn read(
        reader: &mut Reader,
        file: &Node,
        root: &Path,
        store_override: Option<String>,
    ) -> Self {
        Self {
            store_url: store(reader, file, root, store_override).unwrap_or_default(),
            retention: file
                .get("retention")
                .and_then(|node| span(reader, node))
                .unwrap_or(DEFAULT_RETENTION),
            timezone: file
                .get("timezone")
                .and_then(|node| timezone(reader, node))
                .unwrap_or(TimeZone::UTC),
            spend: file.get("spend").map(|node| caps(reader, node)).unwrap_or_default(),
            webhook: file.get("webhook").and_then(|node| webhook(reader, node)),
            auth: file.get("auth").and_then(|node| auth(reader, node, root)),
        }
    }
}

fn store(
    reader: &mut Reader,
    file: &Node,
    root: &Path,
    store_override: Option<String>,
) -> Option<String> {
    // The URL is not repeated, since it may hold a password.
    let (message, help) = (
        "the store's URL is of no known kind",
        "write `sqlite:PATH` or `postgres://USER@HOST/DATABASE`",
    );
    let stated = match file.get("store") {
        Some(node) => {
            let url = store_url(&reader.text(node)?, root);
            reader.keep(url.ok_or_else(|| node.problem(message).help(help)))
        }
        None => store_url(DEFAULT_STORE, root),
    };
    match store_override.filter(|url| !url.is_empty()) {
        Some(url) => reader.keep(
            store_url(&url, root).ok_or_else(|| Problem::new("REMIT_STORE", message).help(help)),
        ),
        None => stated,
    }
}

fn store_url(url: &str, root: &Path) -> Option<String> {
    if url.starts_with("postgres://")
        || url.starts_with("postgresql://")
        || url == "sqlite::memory:"
    {
        return Some(url.to_owned());
    }
    let path = url.strip_prefix("sqlite://").or_else(|| url.strip_prefix("sqlite:"))?;
    (!path.is_empty()).then(|| format!("sqlite:{}", root.join(path).display()))
}

fn timezone(reader: &mut Reader, node: &Node) -> Option<TimeZone> {
    let name = reader.text(node)?;
    reader.keep(TimeZone::get(&name).map_err(|_| {
        let zones: Vec<_> = jiff::tz::db().available().map(|zone| zone.to_string()).collect();
        let near = nearest(&name, zones.iter().map(String::as_str));
        let help = near.map_or_else(
            || "name an IANA zone, such as `Europe/Oslo`".into(),
            |near| format!("did you mean `{near}`?"),
        );
        node.problem(format!("unknown time zone {}", quoted(node.written()))).help(help)
    }))
}

/// One cap, or a list of them.
fn caps(reader: &mut Reader, node: &Node) -> Vec<Spend> {
    let mut caps: Vec<Spend> = Vec::new();
    for node in if node.items().is_empty() { std::slice::from_ref(node) } else { node.items() } {
        let Some(cap) = spend(reader, node) else { continue };
        if cap.by.is_none() && caps.iter().any(|earlier| earlier.by.is_none()) {
            let problem = node.problem("the whole project has a cap already");
            reader.report(problem.help("give this one `by: actor` or `by: tenant`"));
        }
        caps.push(cap);
    }
    caps
}

fn spend(reader: &mut Reader, node: &Node) -> Option<Spend> {
    reader.keys(node, &["usd", "per", "by"]).then_some(())?;
    let periods = [("day", Period::Day), ("month", Period::Month), ("total", Period::Total)];
    let usd = reader.required(node, "usd").and_then(|usd| reader.from_text(usd));
    let per = reader.required(node, "per").and_then(|per| reader.choice(per, "period", &periods));
    let payers = [("actor", Some(Payer::Actor)), ("tenant", Some(Payer::Tenant)), ("all", None)];
    let by = node.get("by").map_or(Some(None), |by| reader.choice(by, "payer", &payers));
    Some(Spend { usd: usd?, per: per?, by: by? })
}

fn webhook(reader: &mut Reader, node: &Node) -> Option<Webhook> {
    reader.keys(node, &["url", "secret"]).then_some(())?;
    let url = reader.required(node, "url").and_then(|node| {
        let url = words(reader, node)?;
        let is_http = url.starts_with("https://") || url.starts_with("http://");
        // The URL is not repeated, since it may hold a token.
        reader.keep(
            is_http
                .then_some(url)
                .ok_or_else(|| node.problem("this must be an `https://` or `http://` URL")),
        )
    });
    let secret = reader.required(node, "secret")?;
    if !secret.is_map() {
        let problem = node.problem("the webhook's secret does not belong in this file");
        return reader
            .keep(Err(problem.help("name its variable, as in `secret: { env: WEBHOOK_SECRET }`")));
    }
    reader.keys(secret, &["env"]);
    let variable = reader.required(secret, "env").and_then(|name| words(reader, name));
    Some(Webhook { url: url?, secret_variable: variable? })
}

fn auth(reader: &mut Reader, node: &Node, root: &Path) -> Option<Auth> {
    reader.keys(node, &["jwks", "issuer", "audience", "claims", "url", "scopes"]).then_some(())?;
    let jwks = reader.required(node, "jwks").and_then(|jwks| key_set(reader, jwks, root));
    let issuer = reader.required(node, "issuer").and_then(|issuer| words(reader, issuer));
    let audience = reader
        .required(node, "audience")
        .map(|audience| some_words(reader, audience, "an audience"));
    let claims =
        node.get("claims").filter(|claims| reader.keys(claims, &["id", "roles", "tenant"]));
    let mut claim = |member| claims?.get(member).and_then(|name| words(reader, name));
    let claims = Claims {
        id: claim("id").unwrap_or_else(|| "sub".into()),
        roles: claim("roles").unwrap_or_else(|| "roles".into()),
        tenant: claim("tenant"),
    };
    let url = node.get("url").and_then(|url| public_url(reader, url));
    let scopes = node.get("scopes").map(|it| scopes(reader, it)).unwrap_or_default();
    Some(Auth { jwks: jwks?, issuer: issuer?, audience: audience?, claims, url, scopes })
}

fn public_url(reader: &mut Reader, node: &Node) -> Option<String> {
    let text = words(reader, node)?;
    let url = text.trim_end_matches('/');
    let is_plain = |rest: &str| is_quotable(rest) && !rest.contains(['?', '#', '@']);
    let is_sound =
        url.strip_prefix("https://").or(url.strip_prefix("http://")).is_some_and(is_plain);
    let wrong = || node.expected("the server's address, such as `https://remit.example.com`");
    reader.keep(is_sound.then(|| url.to_owned()).ok_or_else(wrong))
}

/// A list, or words with spaces between them, as OAuth itself writes scopes.
fn scopes(reader: &mut Reader, node: &Node) -> Vec<String> {
    let mut scopes = Vec::new();
    for item in reader.one_or_more(node) {
        let text = words(reader, item).unwrap_or_default();
        if !text.split_whitespace().all(is_quotable) {
            reader.report(item.expected("a scope in ASCII, with no quotation mark or backslash"));
        }
        scopes.extend(text.split_whitespace().map(str::to_owned));
    }
    scopes
}

/// Whether the text can stand between the quotation marks of an HTTP header as it is.
fn is_quotable(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\\'))
}

fn key_set(reader: &mut Reader, node: &Node, root: &Path) -> Option<String> {
    let place = words(reader, node)?;
    if let Some(rest) = place.strip_prefix("http://") {
        let host = rest.split(['/', ':']).next().unwrap_or_default();
        if !["127.0.0.1", "localhost"].contains(&host) && !rest.starts_with("[::1]") {
            let warning = node.problem("the keys are fetched over plain HTTP");
            reader.warn(
                warning.help("whoever can alter that traffic can forge tokens; use `https://`"),
            );
        }
        return Some(place);
    }
    if place.starts_with("https://") {
        return Some(place);
    }
    let name =
        place.strip_prefix("file://").or_else(|| place.strip_prefix("file:")).unwrap_or(&place);
    let missing =
        || with_nearest_file(node.expected("an `https://` URL or a file that exists"), root, name);
    reader.keep(
        root.join(name)
            .is_file()
            .then(|| root.join(name).display().to_string())
            .ok_or_else(missing),
    )
}
