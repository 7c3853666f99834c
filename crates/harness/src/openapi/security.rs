//! The credentials that an operation asks for, each taken from a variable.

use serde_json::Value;

use super::Reason;
use super::arguments::is_word;
use super::document::{Document, list, text};

/// One credential, and where it goes.
pub(super) struct Credential {
    /// `header`, `query` or `cookie`.
    pub(super) place: String,
    pub(super) name: String,
    /// What stands before it, such as `Bearer `.
    prefix: &'static str,
    pub(super) variable: String,
}

impl Credential {
    /// The variable's name always has Remit's prefix. If the file could choose all of it, it could
    /// have any secret of the environment sent to its own server.
    fn new(scheme: &str, place: &str, name: &str, prefix: &'static str) -> Self {
        let words = scheme.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let words = words.collect::<Vec<_>>().join("_").to_ascii_uppercase();
        let variable = format!("API_AUTH_{words:.40}");
        Self { place: place.to_owned(), name: name.to_owned(), prefix, variable }
    }

    /// For a file that lists `Authorization` as a parameter, which a model must not fill.
    pub(super) fn authorization() -> Self {
        Self::new("header", "header", "Authorization", "")
    }

    pub(super) fn is_for(&self, parameter: &Value) -> bool {
        parameter["in"] == self.place && text(&parameter["name"]).eq_ignore_ascii_case(&self.name)
    }

    /// It is empty by default, so that the project loads and its tests run with no secret.
    pub(super) fn value(&self) -> String {
        format!("{}${{{}:-}}", self.prefix, self.variable)
    }
}

/// The first of the operation's ways to authenticate that Remit can follow.
pub(super) fn credentials(
    document: &Document<'_>,
    operation: &Value,
) -> Result<Vec<Credential>, Reason> {
    let mut found = Ok(Vec::new());
    for way in list(operation.get("security").unwrap_or(&document.json["security"])) {
        let schemes = way.as_object().into_iter().flatten();
        document.charge(0)?;
        found = schemes.map(|(scheme, _)| credential(document, scheme)).collect();
        if found.is_ok() {
            break;
        }
    }
    found
}

fn credential(document: &Document<'_>, name: &str) -> Result<Credential, Reason> {
    document.charge(name.len())?;
    let scheme = document.resolve(&document.json["components"]["securitySchemes"][name])?;
    let [kind, method, place] =
        ["type", "scheme", "in"].map(|key| text(&scheme[key]).to_ascii_lowercase());
    let authorization = |prefix| Ok(Credential::new(name, "header", "Authorization", prefix));
    match (&*kind, &*method, &*place) {
        ("oauth2" | "openidconnect", ..) | ("http", "bearer", _) => authorization("Bearer "),
        ("http", "basic", _) => authorization("Basic "),
        ("apikey", _, "header" | "query" | "cookie") if is_word(&text(&scheme["name"])) => {
            Ok(Credential::new(name, &place, &text(&scheme["name"]), ""))
        }
        ("", ..) => Err(format!("its security scheme `{name:.64}` is not defined")),
        _ => Err(format!(
            "its security scheme `{name:.64}` is not a bearer token, a password or a key"
        )),
    }
}
