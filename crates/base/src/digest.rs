//! SHA-256 digests, as text.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// The digest of some bytes, as 64 lower-case hex digits.
pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    let mut hex = String::with_capacity(64);
    for byte in Sha256::digest(bytes) {
        hex.extend(
            [byte >> 4, byte & 15].map(|it| char::from(b"0123456789abcdef"[usize::from(it)])),
        );
    }
    hex
}

/// The digest as files and results show it, after `sha256:`.
pub fn labelled(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex(bytes))
}

/// The labelled digest of a value, whatever the order of its members.
pub fn of_value(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    labelled(sorted.to_string())
}
