//! Reads the arguments of a finishing call.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::json::{MAX_DEPTH, clip, depth, leaves, listed, plain};
use crate::vet::{Checked, Rejection};
use crate::{Code, Contract, Field};

/// More would cost much to check, and prove no more.
const MAX_CLAIMS: usize = 256;

/// An answer whose fields fit the contract.
pub(crate) struct Answer<'c> {
    pub(crate) text: String,
    pub(crate) fields: Map<String, Value>,
    /// Only those on fields that are given and are not prose.
    pub(super) claims: Vec<Claimed>,
    pub(super) declared: &'c IndexMap<String, Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a claim `{ field, source, quote }`")]
pub(super) struct Claimed {
    pub(super) field: String,
    pub(super) source: String,
    pub(super) quote: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object `{ text, fields, claims }`")]
struct Arguments {
    text: Option<String>,
    fields: Option<Map<String, Value>>,
    claims: Option<Vec<Claimed>>,
}

impl<'c> Answer<'c> {
    pub(crate) fn read(
        contract: &Contract,
        declared: &'c IndexMap<String, Field>,
        arguments: &Value,
    ) -> Result<Self, Rejection> {
        if !arguments.is_object() || depth(arguments) > MAX_DEPTH {
            return Err(bad("the arguments must be one whole JSON object"));
        }
        let Arguments { text, fields, claims } =
            Arguments::deserialize(arguments).map_err(|error| bad(&error.to_string()))?;
        let text = text
            .or_else(|| contract.reply.as_ref().map(|_| String::new()))
            .ok_or_else(|| bad("`text` is missing"))?;
        let (mut fields, mut claims) = (fields.unwrap_or_default(), claims.unwrap_or_default());
        if claims.len() > MAX_CLAIMS {
            return Err(bad(&format!("it has more than {MAX_CLAIMS} claims")));
        }
        let mut names = fields.keys().chain(claims.iter().map(|claim| &claim.field));
        if let Some(name) = names.find(|name| !declared.contains_key(*name)) {
            return Err(bad(&format!(
                "there is no field `{}`, only {}",
                clip(name, 100),
                listed(declared.keys())
            )));
        }
        for (name, field) in declared {
            let Some(value) = fields.get_mut(name) else { continue };
            field.schema.drop_null_options(value);
            match field.schema.check(value) {
                // Null is how a model in strict mode leaves a field out.
                checked if value.is_null() && (field.optional || checked.is_err()) => {
                    drop(fields.shift_remove(name))
                }
                checked => checked.map_err(|why| bad(&format!("in the field `{name}`, {why}")))?,
            }
        }
        claims.retain(|claim| {
            fields.contains_key(&claim.field)
                && declared.get(&claim.field).is_some_and(|field| !field.prose)
        });
        Ok(Self { text, fields, claims, declared })
    }

    /// The fields that need a claim.
    pub(crate) fn checked_fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.fields
            .iter()
            .filter(|(name, _)| self.declared.get(*name).is_some_and(|field| !field.prose))
    }

    pub(crate) fn is_bare(&self) -> bool {
        self.fields.is_empty() && self.claims.is_empty() && !self.text.trim().is_empty()
    }

    /// The `text` and the `prose` fields, each on lines of its own.
    pub(crate) fn free_text(&self) -> String {
        let is_prose = |name: &String| self.declared.get(name).is_some_and(|field| field.prose);
        let prose = self.fields.iter().filter(|(name, _)| is_prose(name));
        let prose = prose.flat_map(|(_, value)| leaves(value)).map(plain);
        [self.text.clone()].into_iter().chain(prose).collect::<Vec<_>>().join("\n\n")
    }

    pub(crate) fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    pub(crate) fn check_complete(&self) -> Checked {
        let missing = self
            .declared
            .iter()
            .filter(|(name, field)| !field.optional && !self.fields.contains_key(*name));
        match listed(missing.map(|(name, _)| name)) {
            names if names.is_empty() => Ok(()),
            names => Err(bad(&format!("`fields` lacks {names}"))),
        }
    }
}

/// The `text` of a finishing call whose other arguments do not count.
pub(crate) fn words_of(arguments: &Value) -> Result<String, Rejection> {
    arguments["text"].as_str().map(str::to_owned).ok_or_else(|| bad("it needs `text`, a string"))
}

fn bad(why: &str) -> Rejection {
    Rejection::new(
        Code::BadArguments,
        format!("The call does not fit: {}. Correct it and make it again.", clip(why, 500)),
    )
}
