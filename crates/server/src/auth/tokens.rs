//! Checks a JWT, and reads the actor from its claims.

use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::{AlgorithmFamily, Validation};
use remitrun_project::Auth;
use remitrun_runtime::Actor;
use serde_json::Value;

use super::key_set::KeySet;
use crate::problem::Problem;

/// How far the issuer's clock may differ from ours, in seconds.
const LEEWAY: f64 = 5.0;

/// The tokens that a project accepts.
pub(crate) struct Tokens {
    auth: Auth,
    keys: KeySet,
}

impl Tokens {
    pub(crate) fn new(auth: Auth) -> Self {
        Self { keys: KeySet::new(auth.jwks.clone()), auth }
    }

    pub(crate) fn auth(&self) -> &Auth {
        &self.auth
    }

    pub(super) async fn actor(&self, token: &str) -> Result<Actor, Problem> {
        let claims = self.verify(token).await?;
        let names = &self.auth.claims;
        let required =
            |name: &String| claim(&claims, name).and_then(word).ok_or_else(|| lacks(name));
        let mut actor = Actor::new(required(&names.id)?);
        actor.tenant = names.tenant.as_ref().map(required).transpose()?;
        actor.roles = match claim(&claims, &names.roles) {
            Some(Value::Array(roles)) => roles.iter().filter_map(word).collect(),
            Some(Value::String(roles)) => roles.split_whitespace().map(str::to_owned).collect(),
            _ => Vec::new(),
        };
        Ok(actor)
    }

    async fn verify(&self, token: &str) -> Result<Value, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| {
            Problem::unauthorized("the credential is neither a service key nor a signed token")
        })?;
        // A key set is public, so a secret in it would let anyone sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Problem::unauthorized("the token is not signed with a public key"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud"]);
        validation.set_issuer(&[&self.auth.issuer]);
        validation.set_audience(&self.auth.audience);
        validation.validate_exp = false;

        let verify = |keys: &super::key_set::Keys| {
            let decode = |key| jsonwebtoken::decode::<Value>(token, key, &validation);
            let mut results = keys.fitting(&header).map(decode);
            results.find(|result| !result.as_ref().is_err_and(|it| is_forged(it.kind())))
        };
        let mut verified = verify(&*self.keys.current().await?);
        if verified.is_none() {
            // The issuer may have begun to sign with a new key.
            verified = verify(&*self.keys.refreshed().await?);
        }
        let unsigned = || Problem::unauthorized("no key of the issuer has signed the token");
        let claims = verified.ok_or_else(unsigned)?.map_err(|error| refusal(&error))?.claims;
        check_times(&claims).map(|()| claims)
    }
}

/// A time may have a fraction, which the library cannot read once `serde_json` keeps every digit.
fn check_times(claims: &Value) -> Result<(), Problem> {
    let now = jsonwebtoken::get_current_timestamp() as f64;
    if claims["exp"].as_f64().ok_or_else(|| lacks("exp"))? < now - LEEWAY {
        return Err(Problem::unauthorized("the token has expired"));
    }
    match claims["nbf"].as_f64() {
        Some(start) if start > now + LEEWAY => {
            Err(Problem::unauthorized("the token is not valid yet"))
        }
        None if !claims["nbf"].is_null() => Err(Problem::unauthorized("the token is malformed")),
        _ => Ok(()),
    }
}

fn is_forged(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm)
}

fn refusal(error: &Error) -> Problem {
    Problem::unauthorized(match error.kind() {
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::MissingRequiredClaim(name) => return lacks(name),
        _ => "the token is malformed",
    })
}

fn lacks(claim: &str) -> Problem {
    Problem::unauthorized(format!("the token lacks the claim `{claim}`"))
}

/// The claim with this very name, which may be a URL, or else the one at this dotted path.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |value, member| value.get(member)))
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        // A fraction may have been rounded, and two ids with it.
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        _ => None,
    }
}
