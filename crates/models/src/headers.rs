//! The further headers that a provider is sent.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::SettingError;

/// The headers that describe the message itself.
const OWN: [&str; 7] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
];
/// A shorter value is not hidden in errors, where it would match ordinary words and numbers.
const SHORTEST_SECRET: usize = 4;

/// The name of a header that a project may set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header(pub(crate) HeaderName);

impl std::str::FromStr for Header {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        // The text is not repeated, since it may be a whole line with a key in it.
        let name = HeaderName::try_from(text).map_err(|_| {
            SettingError("a header's name has letters, digits and `-`, as in `api-key`".into())
        })?;
        if OWN.contains(&name.as_str()) {
            return Err(SettingError(format!("the header `{name}` is set by Remit")));
        }
        Ok(Self(name))
    }
}

/// Headers for every request. Any value may be a secret, so none is ever printed.
#[derive(Clone, Debug, Default)]
pub struct Headers(pub(crate) HeaderMap);

impl Headers {
    /// Adds a header. One whose value is empty is not sent.
    pub fn add(&mut self, Header(name): Header, value: &str) -> Result<(), SettingError> {
        let mut value = HeaderValue::from_str(value.trim()).map_err(|_| {
            SettingError(format!("the header `{name}` holds a line break or a control character"))
        })?;
        value.set_sensitive(true);
        if !value.is_empty() && self.0.try_insert(&name, value).map_or(true, |old| old.is_some()) {
            return Err(SettingError(format!("the header `{name}` is given twice")));
        }
        Ok(())
    }

    /// The values to hide if a provider repeats them in an error.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let values = self.0.values().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
        // A server may repeat a credential without its scheme, such as `Bearer`.
        let parts = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
        parts.filter(|value| value.len() >= SHORTEST_SECRET)
    }
}
