//! Who must have supplied a tool's arguments.

use super::Path;
use crate::Pattern;
use crate::named::named;

named! {
    /// Where the values of an argument must come from.
    Mark {
        /// The user's own words, the host's input or actor, or a grant that names the value.
        User = "user",
        /// Any of those, a trusted path of a source, or the `allow` list.
        Trusted = "trusted",
        /// The value is free text, and each link in it must be trusted.
        Links = "links",
    }
}

named! {
    /// What becomes of a write with a value that lacks its origin.
    WhenUntraced {
        /// A person is shown the value, and asked.
        Pause = "pause",
        /// It is rejected.
        Reject = "reject",
    }
}

/// One entry of a tool's `origin`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Marked {
    /// A path into the arguments.
    pub path: Path,
    /// Where its values must come from.
    pub mark: Mark,
    /// Values that are trusted wherever they come from.
    pub allow: Vec<Pattern>,
}

impl Marked {
    /// An entry with no `allow` list.
    pub fn new(path: Path, mark: Mark) -> Self {
        Self { path, mark, allow: Vec::new() }
    }
}
