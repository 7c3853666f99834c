//! Writing to a terminal, a pipe or a file.
//!
//! Colour is dropped where it is not wanted, and a closed pipe is an error, never a panic.

/// Writes a line to standard output.
macro_rules! out {
    () => { out!("") };
    ($($format:tt)+) => { $crate::output::write_line(format_args!($($format)+)) };
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
macro_rules! note {
    ($($format:tt)+) => { $crate::output::write_note(format_args!($($format)+)) };
}

pub(crate) mod file;
mod table;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub(crate) use table::Table;

pub(crate) fn write_line(line: fmt::Arguments<'_>) -> io::Result<()> {
    anstream::stdout().write_all(format!("{line}\n").as_bytes())
}

pub(crate) fn write_note(line: fmt::Arguments<'_>) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes a value as one line of JSON.
pub(crate) fn json_line(value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// Writes a value as JSON that is indented, unless one line is asked for.
pub(crate) fn json(value: &impl Serialize, one_line: bool) -> io::Result<()> {
    if one_line { json_line(value) } else { io::stdout().write_all(indented(value)?.as_bytes()) }
}

pub(crate) fn indented(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// Others' text, with its lines kept and every other control character spelt out.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") {
        return spell_out(&text.replace("\r\n", "\n"), &['\n', '\t']).into_owned().into();
    }
    spell_out(text, &['\n', '\t'])
}

/// Others' text on one line, so that it cannot pass for a line of ours.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    spell_out(text, &[])
}

/// As [`line`], and cut to at most `width` characters.
pub(crate) fn clip(text: &str, width: usize) -> String {
    let text = line(text);
    if text.chars().nth(width).is_none() {
        return text.into_owned();
    }
    text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

fn spell_out<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let harmful = |c: char| (c.is_control() || reorders(c)) && !kept.contains(&c);
    if !text.contains(harmful) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        if harmful(c) { spelt.extend(c.escape_default()) } else { spelt.push(c) }
    }
    spelt.into()
}

/// Such as `1 run` and `2 runs`.
pub(crate) fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(crate) fn good(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default(), text)
}

pub(crate) fn warn(text: impl Display) -> String {
    paint(AnsiColor::Yellow.on_default(), text)
}

pub(crate) fn bad(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default().bold(), text)
}

pub(crate) fn bold(text: impl Display) -> String {
    paint(Style::new().bold(), text)
}

pub(crate) fn dim(text: impl Display) -> String {
    paint(Style::new().dimmed(), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(text("a\u{1b}[2J\r\nb\rc\u{202e}"), "a\\u{1b}[2J\nb\\rc\\u{202e}");
        assert_eq!(line("naïve\n\u{9b}"), "naïve\\n\\u{9b}");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("äöüß", 4), "äöüß");
        assert_eq!(clip("äöüßx", 4), "äöü…");
    }
}
