//! Writes JSON straight to bytes, with no tree in between.

use serde::Serialize;

pub(super) struct Out(Vec<u8>);

impl Out {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    /// Writes text that is already JSON. Anything from outside goes through [`Self::json`].
    pub(super) fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    pub(super) fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        // Strings, numbers and JSON values cannot fail to be written to memory.
        let _ = serde_json::to_writer(&mut self.0, value);
        self
    }

    /// Begins an element of a list.
    pub(super) fn item(&mut self) -> &mut Self {
        if matches!(self.0.last(), Some(b'[' | b'{')) { self } else { self.raw(",") }
    }

    /// Begins a member of an object.
    pub(super) fn member(&mut self, name: &str) -> &mut Self {
        self.item().json(name).raw(":")
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}
