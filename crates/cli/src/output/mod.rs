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
use remitrun_project::files::{drives_terminal, spell_out};
use serde::Serialize;

use crate::error::Status;

pub(crate) use table::Table;

pub(crate) fn write_line(line: fmt::Arguments<'_>) -> io::Result<()> {
    anstream::stdout().write_all(format!("{line}\n").as_bytes())
}

pub(crate) fn write_note(line: fmt::Arguments<'_>) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes the help, or what is wrong with the arguments, which that quotes as they came.
pub(crate) fn usage(error: &clap::Error) -> Status {
    if std::env::args_os().any(|argument| argument.to_string_lossy().contains(drives_terminal))
        && error.use_stderr()
    {
        note!("{}", text(error.render().to_string().trim_end()));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { Status::USAGE } else { Status::OK }
}

/// Writes a value as one line of JSON.
pub(crate) fn json_line(value: &impl Serialize) -> io::Result<()> {
    write_json(&(serde_json::to_string(value)? + "\n"))
}

/// JSON needs no escape for the control characters past ASCII, but a terminal obeys them.
fn write_json(json: &str) -> io::Result<()> {
    let is_bare = |c: char| !c.is_ascii() && drives_terminal(c);
    if json.is_ascii() || !json.contains(is_bare) {
        return io::stdout().write_all(json.as_bytes());
    }
    let escape = |c| if is_bare(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    io::stdout().write_all(json.chars().map(escape).collect::<String>().as_bytes())
}

/// Writes a value as JSON that is indented, unless one line is asked for.
pub(crate) fn json(value: &impl Serialize, one_line: bool) -> io::Result<()> {
    if one_line { json_line(value) } else { write_json(&indented(value)?) }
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
