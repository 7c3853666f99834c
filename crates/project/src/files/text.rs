//! Text as people's editors save it, and as a terminal may be shown it.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use remitrun_base::text::decode;

use super::Problem;

const MAX_MEBIBYTES: u64 = 16;

/// Reads a text file of at most 16 MiB, as [`decode`] does. Errors call it `name`.
pub fn read_text(path: &Path, name: &str) -> Result<String, Problem> {
    let unreadable = |error| Problem::new(name, format!("cannot read the file: {}", cause(&error)));
    let limit = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Problem::new(name, format!("the file is larger than {MAX_MEBIBYTES} MiB")));
    }
    decode(&bytes).map_err(|error| Problem::new(name, error.to_string()).help("save it as UTF-8"))
}

/// Whether a terminal would obey the character, or reorder the line for it.
pub fn drives_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Others' text with an escape for each character that [drives a terminal](drives_terminal) and is not `kept`.
pub fn spell_out<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let harmful = |c: char| drives_terminal(c) && !kept.contains(&c);
    if !text.contains(harmful) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        if harmful(c) { spelt.extend(c.escape_default()) } else { spelt.push(c) }
    }
    spelt.into()
}

/// Why a file operation failed, in a few lowercase words.
pub(crate) fn cause(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "it does not exist".into(),
        ErrorKind::IsADirectory => "it is a folder".into(),
        ErrorKind::NotADirectory => "it is not a folder".into(),
        _ => error.to_string().to_lowercase(),
    }
}
