//! The two sides that a ruleset runs on.

use serde_json::Value;

/// Where a manifest is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// In a form, for early feedback. Its manifest leaves out the server's rules and secrets.
    Client,
    /// Where the decision counts.
    Server,
}

impl Channel {
    /// The channel called `server` or `client`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Client, Self::Server].into_iter().find(|channel| channel.name() == name)
    }

    /// `server` or `client`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
        }
    }

    /// Whether the rule is enabled and enforced here.
    pub(crate) fn runs(self, rule: &Value) -> bool {
        let other = if self == Self::Server { Self::Client } else { Self::Server };
        rule["enabled"] != false && rule["enforcement"] != other.name()
    }
}
