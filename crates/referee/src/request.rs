//! What the host asks for, and what it authorizes.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_rules::Resolution;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One message to one assistant. It makes one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a request `{ assistant, message, … }`")]
#[non_exhaustive]
pub struct Request {
    /// The assistant's name.
    pub assistant: String,
    /// The user's words.
    pub message: String,
    /// The values of the contract's `input` fields.
    #[serde(default, deserialize_with = "null_as_default")]
    pub input: Map<String, Value>,
    /// Who asks, as the host has established it.
    #[serde(default, deserialize_with = "null_as_default")]
    pub actor: Actor,
    /// Writes that the host authorizes in advance.
    #[serde(default, deserialize_with = "null_as_default")]
    pub grants: Vec<Grant>,
    /// Whether every write is ruled out, granted or not.
    #[serde(default, deserialize_with = "null_as_default")]
    pub read_only: bool,
    /// Runs that name one conversation share history and sources.
    #[serde(default)]
    pub conversation: Option<String>,
    /// A request that repeats a key gets that run's result, or resumes it.
    #[serde(default)]
    pub key: Option<String>,
    /// The language of the rules' messages, such as `de-CH`.
    #[serde(default)]
    pub locale: Option<String>,
    /// The time that dates evidence, rules and prices. By default the real one.
    #[serde(default)]
    pub now: Option<Timestamp>,
    /// Whether another model wrote the message, which then gives no value an origin and confirms nothing.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_hearsay: bool,
}

impl Request {
    /// A message from nobody in particular, with no grants.
    pub fn new(assistant: impl Into<String>, message: impl Into<String>) -> Self {
        Self { assistant: assistant.into(), message: message.into(), ..Self::default() }
    }

    /// Says who asks.
    #[must_use]
    pub fn actor(mut self, actor: Actor) -> Self {
        self.actor = actor;
        self
    }

    /// Sets one input field.
    #[must_use]
    pub fn input(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.input.insert(name.into(), value.into());
        self
    }

    /// Authorizes one write.
    #[must_use]
    pub fn grant(mut self, grant: Grant) -> Self {
        self.grants.push(grant);
        self
    }

    /// Names the conversation that the message belongs to.
    #[must_use]
    pub fn conversation(mut self, name: impl Into<String>) -> Self {
        self.conversation = Some(name.into());
        self
    }

    /// Makes the request safe to repeat.
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }
}

/// Who a run is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an actor `{ id, roles, tenant }`")]
#[non_exhaustive]
pub struct Actor {
    /// The actor's id.
    pub id: Option<String>,
    /// The roles that the actor has.
    #[serde(deserialize_with = "null_as_default")]
    pub roles: Vec<String>,
    /// The organisation that the actor belongs to.
    pub tenant: Option<String>,
    #[serde(skip)]
    token: Token,
}

/// A credential. It is no part of who an actor is, and it is never shown or saved.
#[derive(Clone, Default, Eq)]
struct Token(Option<Arc<str>>);

impl PartialEq for Token {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Actor {
    /// An actor with no roles and no tenant.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..Self::default() }
    }

    /// Adds a role.
    #[must_use]
    pub fn role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    /// Sets the tenant.
    #[must_use]
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.tenant = Some(tenant.into());
        self
    }

    /// Sets the actor's own bearer token, which fills `{token}` in the headers of `http` tools.
    /// It is never stored, so the answer to a pause needs it again.
    #[must_use]
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.token = Token(Some(token.as_ref().into()));
        self
    }

    /// The token, if this actor has one and is that person.
    #[doc(hidden)]
    pub fn token_as(&self, person: &Self) -> Option<Arc<str>> {
        self.token.0.clone().filter(|_| self.is(person))
    }

    /// Whether both are one person, whatever roles each has now.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.tenant == other.tenant
    }
}

/// The host's authorization of one write. In JSON, an object or just the tool's name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grant {
    /// The tool's name.
    pub tool: String,
    /// The write must have exactly these values for these arguments.
    pub arguments: Map<String, Value>,
    /// Findings that the host resolves for this write.
    pub resolutions: Vec<Resolution>,
}

impl Grant {
    /// Covers one call of the tool, with any arguments.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), arguments: Map::new(), resolutions: Vec::new() }
    }

    /// Narrows the grant to a call with this argument.
    #[must_use]
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.arguments.insert(name.into(), value.into());
        self
    }
}

// By hand, since an untagged enum would hide which member is misspelt.
impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Members {
            tool: String,
            #[serde(default, deserialize_with = "null_as_default")]
            arguments: Map<String, Value>,
            #[serde(default, deserialize_with = "null_as_default")]
            resolutions: Vec<Resolution>,
        }

        struct NameOrMembers;

        impl<'de> Visitor<'de> for NameOrMembers {
            type Value = Grant;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a tool's name or `{ tool, arguments, resolutions }`")
            }

            fn visit_str<E: de::Error>(self, tool: &str) -> Result<Grant, E> {
                Ok(Grant::new(tool))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Grant, A::Error> {
                let Members { tool, arguments, resolutions } =
                    Members::deserialize(de::value::MapAccessDeserializer::new(map))?;
                Ok(Grant { tool, arguments, resolutions })
            }
        }

        deserializer.deserialize_any(NameOrMembers)
    }
}

/// A person's answer to a pause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "ConsentJson", into = "ConsentJson")]
#[non_exhaustive]
pub struct Consent {
    /// Whether the writes may be made.
    pub confirm: bool,
    /// Findings that the person resolves.
    pub resolutions: Vec<Resolution>,
    /// Who answers: the run's actor, or an approver. Left out, the host vouches that it is the actor.
    pub actor: Option<Actor>,
    /// The roles that the actor has now, which may be none. Left out, they are those of `actor` if
    /// it has any, and otherwise those of the request. In JSON this is `actor.roles`.
    pub roles: Option<Vec<String>>,
    /// The operator who answers in the actor's place, for the log.
    #[doc(hidden)]
    pub by: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an answer `{ confirm, resolutions, actor }`")]
struct ConsentJson {
    confirm: bool,
    #[serde(default, deserialize_with = "null_as_default")]
    resolutions: Vec<Resolution>,
    actor: Option<Answerer>,
}

/// An actor whose roles may be left unsaid, which is not the same as having none.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an actor `{ id, roles, tenant }`")]
struct Answerer {
    id: Option<String>,
    roles: Option<Vec<String>>,
    tenant: Option<String>,
}

impl From<ConsentJson> for Consent {
    fn from(ConsentJson { confirm, resolutions, actor }: ConsentJson) -> Self {
        let roles = actor.as_ref().and_then(|actor| actor.roles.clone());
        let actor = actor.map(|it| Actor {
            id: it.id,
            roles: it.roles.unwrap_or_default(),
            tenant: it.tenant,
            token: Token::default(),
        });
        Self { confirm, resolutions, actor, roles, by: None }
    }
}

impl From<Consent> for ConsentJson {
    fn from(consent: Consent) -> Self {
        let roles = consent.given_roles().cloned();
        let actor = consent.actor.map(|Actor { id, tenant, .. }| Answerer { id, roles, tenant });
        Self { confirm: consent.confirm, resolutions: consent.resolutions, actor }
    }
}

impl Consent {
    /// Lets the writes go ahead.
    pub fn yes() -> Self {
        Self { confirm: true, resolutions: Vec::new(), actor: None, roles: None, by: None }
    }

    /// Refuses the writes.
    pub fn no() -> Self {
        Self { confirm: false, ..Self::yes() }
    }

    /// Who answers, with the roles that they have now.
    pub(crate) fn person(&self) -> Option<Actor> {
        let roles = self.given_roles().cloned().unwrap_or_default();
        self.actor.clone().map(|actor| Actor { roles, ..actor })
    }

    /// The roles that take the place of the request's, if the answer gives any.
    pub(crate) fn given_roles(&self) -> Option<&Vec<String>> {
        let actors = self.actor.as_ref().map(|actor| &actor.roles);
        self.roles.as_ref().or(actors.filter(|roles| !roles.is_empty()))
    }
}

/// Clients in many languages write an absent member as null.
fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
