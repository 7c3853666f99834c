//! The file as a whole: its version, its references, and a bound on the work that it can cause.

use std::cell::Cell;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Reason;

/// A longer chain of references is taken for a loop.
const MAX_HOPS: usize = 32;
/// How many bytes may be taken from the file in all. References let a small file give any number.
const MAX_WORK: usize = 128 << 20;

pub(super) struct Document<'a> {
    pub(super) json: &'a Value,
    work: Cell<usize>,
}

impl<'a> Document<'a> {
    pub(super) fn new(json: &'a Value) -> Result<Self, Reason> {
        match text(&json["openapi"]) {
            version if version.split('.').next() == Some("3") => {
                Ok(Self { json, work: Cell::new(0) })
            }
            _ if json.get("swagger").is_some() => {
                Err("it is Swagger 2; convert it to OpenAPI 3 first".to_owned())
            }
            version => Err(format!("its `openapi` is `{version:.20}`, and Remit reads version 3")),
        }
    }

    /// What one `$ref` points at.
    pub(super) fn target(&self, reference: &str) -> Result<&'a Value, Reason> {
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(format!(
                "`{reference:.100}` is in another file; bundle them into one first"
            ));
        };
        let found = self.json.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        found.ok_or_else(|| format!("`{reference:.100}` leads nowhere"))
    }

    /// The value itself, or what its chain of references ends in.
    pub(super) fn resolve(&self, mut value: &'a Value) -> Result<&'a Value, Reason> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            self.charge(reference.len())?;
            value = self.target(reference)?;
        }
        Err("one of its references leads back to itself".to_owned())
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<(), Reason> {
        // Even the smallest step costs something.
        self.work.set(self.work.get().saturating_add(bytes + 32));
        match self.work.get() {
            ..=MAX_WORK => Ok(()),
            _ => Err(format!("the file's references come to more than {} MiB", MAX_WORK >> 20)),
        }
    }

    pub(super) fn work(&self) -> usize {
        self.work.get()
    }
}

/// Text, or a number that YAML has made of it.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
