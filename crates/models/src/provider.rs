//! Where a model is served, and how it is spoken to.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::{Host, Url};

use crate::{Environment, Header, Headers, Key, ModelError, PriceTable, Pricing, SettingError};

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Api {
    /// Anthropic's Messages API.
    AnthropicMessages,
    /// OpenAI's Responses API.
    OpenaiResponses,
    /// OpenAI's Chat Completions API, which most other servers imitate.
    OpenaiChat,
}

impl Api {
    /// Every API, in the order of [`Self::NAMES`].
    pub const ALL: [Self; 3] = [Self::AnthropicMessages, Self::OpenaiResponses, Self::OpenaiChat];
    /// What a project calls them.
    pub const NAMES: [&str; 3] = ["anthropic-messages", "openai-responses", "openai-chat"];

    /// What follows the version in its address.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::AnthropicMessages => "/messages",
            Self::OpenaiResponses => "/responses",
            Self::OpenaiChat => "/chat/completions",
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Api {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        Self::ALL.into_iter().find(|api| Self::NAMES[*api as usize] == text).ok_or_else(|| {
            SettingError(format!("`{text}` is not one of `{}`", Self::NAMES.join("`, `")))
        })
    }
}

/// A provider's base address. It prints without its query and password, where keys turn up.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint(pub(crate) Url);

impl Endpoint {
    /// This address with `path` after its own.
    pub(crate) fn join(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.0.path().trim_end_matches('/')));
        url
    }

    /// The same, with `/v1` if it has no path. Anthropic's SDKs are given their address without it.
    #[must_use]
    pub fn with_version(self) -> Self {
        if self.0.path() == "/" { Self(self.join("/v1")) } else { self }
    }

    pub(crate) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(crate) fn is_openai(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default();
        host.ends_with(".openai.com") || host.ends_with(".azure.com")
    }

    /// The parts that may be keys, as written and as a server would read them.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let pairs = self.0.query().unwrap_or_default().split('&');
        let written = pairs.filter_map(|pair| pair.rsplit('=').next()).chain(self.0.password());
        let read = self.0.query_pairs().map(|(_, value)| value.into_owned());
        written.map(str::to_owned).chain(read).filter(|part| part.len() >= 6).collect()
    }
}

impl FromStr for Endpoint {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        // The text is not repeated, since it may hold a key.
        url.map(Self).ok_or_else(|| {
            SettingError("this is not an address such as `https://api.example.com/v1`".into())
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.origin().ascii_serialization(), self.0.path())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One entry of a project's `providers`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Provider {
    /// What stands before the slash in a contract's `model`.
    pub name: String,
    /// The wire format.
    pub api: Api,
    /// The base address, which ends at the version.
    pub url: Endpoint,
    /// Where the key comes from.
    pub key: Key,
    /// The header that carries the key alone, where it is not the API's usual one.
    pub key_header: Option<Header>,
    /// Further headers for every request.
    pub headers: Headers,
    /// The variables that fill those headers. Like the key's, they are kept from tools' commands.
    pub header_variables: Vec<String>,
    /// What its models cost.
    pub prices: Pricing,
    /// Where its published prices are looked up.
    pub price_table: PriceTable,
    /// Ask for streamed replies.
    pub stream: bool,
    /// Its models need one call at a time and a schema-only last turn.
    pub small_model: bool,
    /// Whether to ask for strict tools. By default, wherever they are known to work.
    pub strict: Option<bool>,
    /// The request member that caps the output, where the usual one is ignored or refused.
    pub output_cap: Option<String>,
    /// The context window of its models in tokens, in place of the published one.
    pub context_window: Option<u64>,
    /// Further members for every request, such as `temperature`.
    pub options: Map<String, Value>,
}

impl Provider {
    /// The providers that a project need not declare.
    pub const BUILT_IN: [&str; 2] = ["anthropic", "openai"];

    /// A provider with no key, at published prices.
    pub fn new(name: impl Into<String>, api: Api, url: Endpoint) -> Self {
        Self {
            name: name.into(),
            api,
            url,
            key: Key::default(),
            key_header: None,
            headers: Headers::default(),
            header_variables: Vec::new(),
            prices: Pricing::Published,
            price_table: PriceTable::default(),
            stream: false,
            small_model: false,
            strict: None,
            output_cap: None,
            context_window: None,
            options: Map::new(),
        }
    }

    /// One of [`Self::BUILT_IN`].
    pub fn built_in(name: &str) -> Option<Self> {
        let (api, url, variable) = match name {
            "anthropic" => {
                (Api::AnthropicMessages, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY")
            }
            "openai" => (Api::OpenaiResponses, "https://api.openai.com/v1", "OPENAI_API_KEY"),
            _ => return None,
        };
        let key = Key { env: Some(variable.into()), ..Key::default() };
        Some(Self { key, ..Self::new(name, api, url.parse().ok()?) })
    }

    /// Whether Remit sets this member of a request itself, so that `options` cannot.
    pub fn reserves(&self, member: &str) -> bool {
        crate::wire::OWN_MEMBERS.contains(&member) || self.output_cap.as_deref() == Some(member)
    }

    /// The header that carries the key, if there is a key.
    pub fn header_of_key(&self) -> Option<Header> {
        self.header_of_key_in(self.api)
    }

    pub(crate) fn header_of_key_in(&self, api: Api) -> Option<Header> {
        let usual = match api {
            Api::AnthropicMessages => "x-api-key",
            Api::OpenaiResponses | Api::OpenaiChat => "authorization",
        };
        self.key_header.clone().or_else(|| usual.parse().ok()).filter(|_| !self.key.is_none())
    }

    /// Checks that a model can call tools over this provider's API.
    pub fn check_tools(&self, model: &str) -> Result<(), SettingError> {
        // A gateway may translate to Responses. Its user says so by choosing the effort.
        let is_gateway = !self.url.is_openai() && self.options.contains_key("reasoning_effort");
        if self.api == Api::OpenaiChat && crate::wire::always_reasons(model) && !is_gateway {
            return Err(SettingError(format!(
                "`{model}` cannot call tools over `openai-chat`, only over the Responses API"
            )));
        }
        Ok(())
    }

    /// Checks that a source for the key is named and allowed here. No secret is read.
    pub fn credential(&self, environment: &Environment) -> Result<(), ModelError> {
        self.key.source(&self.name, environment).map(drop)
    }
}
