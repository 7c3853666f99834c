//! Fuzz targets for the parsers that this crate keeps to itself.
//!
//! Each module's `run` takes any bytes, and panics if a property does not hold. It returns whether
//! the parser accepted them.
#![expect(clippy::unwrap_used, reason = "these are tests")]

pub mod spellings;
pub mod templates;

/// The text before the first ` | `, and after it.
pub fn halves(data: &[u8]) -> Option<(&str, &str)> {
    let text = std::str::from_utf8(data).ok()?;
    Some(text.split_once(" | ").unwrap_or((text, "")))
}
