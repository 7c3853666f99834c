//! The bound on how many values one file or message of JSON or YAML may hold.

/// A short value takes far more memory than its text, so size alone is no bound.
pub const MAX_VALUES: usize = 1_000_000;

/// Whether the text is past the bound. It counts `,`, `[` and `{`, so no value has to be built.
pub fn has_too_many(text: &[u8]) -> bool {
    let marks = || text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    text.len() > MAX_VALUES && marks() > MAX_VALUES
}
