//! Text as people's editors save it, and as a terminal may be shown it.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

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
    decode(&bytes).map_err(|message| Problem::new(name, message).help("save it as UTF-8"))
}

/// Decodes UTF-8 or UTF-16, drops a byte order mark, and makes every line end a line feed.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    // With no mark, the first character is ASCII, so its zero byte gives the order away.
    let text: Cow<'_, str> = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => return Err("the file is UTF-32 or not text".into()),
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes)?.into(),
        [0xfe, 0xff, ..] | [0, _, ..] => utf16(bytes, u16::from_be_bytes)?.into(),
        _ => str::from_utf8(bytes).map(Cow::from).map_err(|error| {
            let valid = bytes.iter().take(error.valid_up_to());
            format!("line {} is not valid UTF-8", valid.filter(|byte| **byte == b'\n').count() + 1)
        })?,
    };
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| "the file begins as UTF-16 but is not valid UTF-16".into())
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
