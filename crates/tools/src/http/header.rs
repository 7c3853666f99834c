//! Headers with holes. What fills a hole stays one value of one header.

use reqwest::header::{COOKIE, HeaderName, HeaderValue};
use serde_json::Value;

use super::{argument, below};
use crate::call::plain;
use crate::endpoint::header_name;
use crate::{Call, Error, Failure};

/// Many servers refuse a longer header.
const MAX_BYTES: usize = 8 << 10;

/// The headers by which a server or a proxy decides where a request goes, what it does or where it
/// ends. So do all that begin with `x-forwarded-`, `x-original-` or `proxy-`.
const ROUTING: &str = "host forwarded x-host x-rewrite-url destination x-http-host-override \
    x-http-method x-http-method-override x-method-override content-length transfer-encoding \
    connection upgrade te trailer expect idempotency-key";

/// A piece of a header's value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeaderPart {
    /// Text that stands as it is.
    Text(String),
    /// The path of an argument: `{args.a.b}` is `["a", "b"]`.
    Argument(Vec<String>),
    /// The path of a member of the actor.
    Actor(Vec<String>),
    /// The actor's bearer token.
    Token,
}

/// Whether a header of this name may have holes.
pub fn may_have_holes(header: &str) -> bool {
    // Some servers read `_` in a name as `-`.
    let name = header.to_ascii_lowercase().replace('_', "-");
    header_name(header).is_ok()
        && !ROUTING.split(' ').any(|routing| routing == name)
        && !["x-forwarded-", "x-original-", "proxy-"].iter().any(|start| name.starts_with(start))
}

pub(super) struct Header {
    pub(super) name: HeaderName,
    pub(super) parts: Vec<HeaderPart>,
    /// Whether its own text is made of several members, to which a value must not add one.
    has_members: bool,
}

impl Header {
    pub(super) fn new(name: &str, parts: Vec<HeaderPart>) -> Result<Self, Error> {
        let header = header_name(name)?;
        if !may_have_holes(name) {
            let message = format!("the header `{name}` steers the request, so it may have no hole");
            return Err(Error::new(message).with_help("write it as fixed text"));
        }
        let mut made = Self { has_members: header == COOKIE, name: header, parts };
        let has_members = made.texts().any(|text| text.contains([',', ';', '=', '"']));
        made.has_members |= has_members;
        if made.texts().any(|text| text.contains(char::is_control)) {
            let message = format!("the header `{name}` holds a line break or a control character");
            return Err(Error::new(message));
        }
        Ok(made)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            HeaderPart::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The value for one call. If an argument that it needs is left out, so is the header.
    pub(super) fn fill(&self, call: &Call<'_>) -> Result<Option<HeaderValue>, Failure> {
        let name = &self.name;
        let lacks = |what: &str| Failure::Failed(format!("the header `{name}` needs {what}"));
        let mut filled = String::new();
        for part in &self.parts {
            filled += &match part {
                HeaderPart::Text(text) => text.clone(),
                HeaderPart::Argument(path) => match argument(call.arguments, path) {
                    Some(value) => self.text_of(value, &path.join("."))?,
                    // The model must not be able to drop the header that says whom the call is for.
                    None if self
                        .parts
                        .iter()
                        .any(|it| matches!(it, HeaderPart::Actor(_) | HeaderPart::Token)) =>
                    {
                        return Err(lacks(&format!("the argument `{}`", path.join("."))));
                    }
                    None => return Ok(None),
                },
                HeaderPart::Actor(path) => {
                    let hole = format!("actor.{}", path.join("."));
                    let value = below(call.actor, path)
                        .ok_or_else(|| lacks(&format!("`{hole}`, which the request lacks")))?;
                    self.text_of(value, &hole)?
                }
                HeaderPart::Token => {
                    let token = call.token.ok_or_else(|| lacks("the actor's own token"))?;
                    self.text_of(&token.into(), "token")?
                }
            };
        }
        let mut value = (HeaderValue::from_bytes(filled.as_bytes()).ok())
            .filter(|value| value.len() <= MAX_BYTES)
            .ok_or_else(|| lacks(&format!("text of at most {MAX_BYTES} bytes")))?;
        value.set_sensitive(true);
        Ok(Some(value))
    }

    /// A list is written with commas. Nothing is escaped, since no server would know to undo it.
    fn text_of(&self, value: &Value, hole: &str) -> Result<String, Failure> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts: Vec<_> = items.iter().map(plain).collect();
        let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let fault = texts.iter().find_map(|text| match &**text {
            text if text.contains(is_break) => Some("a line break or a control character"),
            // A server drops those, and would take ` ann` for `ann`.
            text if text.trim() != text => Some("a space at its start or end"),
            text if self.has_members && text.contains([',', ';', '"', '\\', ' ']) => {
                Some("a comma, a semicolon, a quote, a backslash or a space")
            }
            text if value.is_array() && text.contains(',') => Some("an element with a comma"),
            _ => None,
        });
        match fault {
            Some(fault) => {
                Err(Failure::Failed(format!("`{hole}` goes in a header, and cannot have {fault}")))
            }
            None => Ok(texts.join(",")),
        }
    }
}
