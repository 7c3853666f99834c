//! Walks an entity's JSON Schema, to see whether a path can exist.

use serde_json::Value;

use crate::json::{Object, View};
use crate::token;
use remitrun_base::spelling::suggestion;

/// More `$ref`s in a row than this are taken for a loop.
const MAX_REFS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Schema<'a> {
    document: &'a Value,
    node: &'a Value,
}

pub(super) enum Miss<'a> {
    /// No such property, and the nearest one.
    Unknown(Option<String>),
    /// A `$ref` inside the schema that leads nowhere.
    Dangling(&'a str),
}

impl<'a> Schema<'a> {
    /// The schema that `file#/pointer` names, or why there is none.
    pub(super) fn find(reference: &str, documents: &'a Object) -> Result<Self, String> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let document =
            documents.get(file).ok_or_else(|| format!("the file `{file}` was not found"))?;
        if !pointer.starts_with('/') {
            return Err(format!("`{reference}` has no `#/…` part"));
        }
        let node = document
            .pointer(pointer)
            .ok_or_else(|| format!("`{file}` has nothing at `{pointer}`"))?;
        Ok(Self { document, node })
    }

    fn followed(self, mut node: &'a Value) -> Result<&'a Value, Miss<'a>> {
        for _ in 0..MAX_REFS {
            let Some(pointer) = node["$ref"].text().strip_prefix('#') else { return Ok(node) };
            node = self.document.pointer(pointer).ok_or(Miss::Dangling(node["$ref"].text()))?;
        }
        Err(Miss::Dangling(node["$ref"].text()))
    }

    pub(super) fn walk<'s>(self, segments: impl Iterator<Item = &'s str>) -> Result<(), Miss<'a>> {
        let mut node = self.node;
        for segment in segments {
            node = self.followed(node)?;
            if node["type"] == "array" || node.get("items").is_some() {
                node = self.followed(&node["items"])?;
                if token::is_digits(segment) {
                    continue;
                }
            }
            let Some(properties) = node["properties"].as_object() else { return Ok(()) };
            node = properties
                .get(segment)
                .ok_or_else(|| Miss::Unknown(suggestion(segment, properties.keys())))?;
        }
        Ok(())
    }
}
