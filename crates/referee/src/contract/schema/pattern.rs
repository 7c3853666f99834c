//! A schema does not say whether its patterns are JavaScript's or pydantic's, so there are two readings.
//!
//! These functions only respell a pattern. The validator compiles and runs it, within its limits.

use std::fmt::Write;

/// A pattern that JavaScript takes without the `u` flag, in the strict form that JSON Schema asks for.
pub(super) fn from_javascript(pattern: &str) -> String {
    let (mut strict, mut rest) = (String::new(), pattern);
    let (mut in_class, mut after_set) = (false, false);
    while let Some(first) = rest.chars().next() {
        let (token, mut after) = rest.split_at(token_length(rest));
        match first {
            '\\' => after = escape(token, after, &mut strict),
            // Beside a set such as `\w`, a hyphen makes no range.
            '-' if in_class && (after_set || is_set(after)) => strict.push_str(r"\-"),
            '[' if !in_class => match empty_class(after) {
                Some((class, beyond)) => {
                    strict.push_str(class);
                    after = beyond;
                }
                None => {
                    strict.push('[');
                    in_class = true;
                }
            },
            '{' if !in_class && is_count(after) => {
                let (count, beyond) = after.split_once('}').unwrap_or_default();
                strict.extend(["{", count, "}"]);
                after = beyond;
            }
            '{' | '}' | ']' if !in_class => strict.extend(['\\', first]),
            _ => {
                strict.push(first);
                in_class &= first != ']';
            }
        }
        (rest, after_set) = (after, is_set(token));
    }
    strict
}

/// A pattern for the engine that pydantic uses too, but with `\d` held to 0 to 9.
pub(super) fn with_plain_digits(pattern: &str) -> String {
    let (mut plain, mut rest) = (String::new(), pattern);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        plain.push_str(if token == r"\d" { "[0-9]" } else { token });
        rest = after;
    }
    plain
}

/// The bytes of the first character or escape, such as `\.` or `\p{L}`.
fn token_length(text: &str) -> usize {
    let bytes = |count| text.chars().take(count).map(char::len_utf8).sum();
    match text.as_bytes() {
        [b'\\', b'p' | b'P' | b'u' | b'x', b'{', ..] => {
            text.find('}').map_or(text.len(), |end| end + 1)
        }
        [b'\\', ..] => bytes(2),
        _ => bytes(1),
    }
}

fn is_set(text: &str) -> bool {
    matches!(text.as_bytes(), [b'\\', b'd' | b'D' | b'w' | b'W' | b's' | b'S', ..])
}

/// Whether a count such as `2}` or `2,5}` follows a brace. Otherwise the brace stands for itself.
fn is_count(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}')
}

/// What `[^]` or `[]` means, and the text after it. Elsewhere `[^]]` is one class, so it is left alone.
fn empty_class(inside: &str) -> Option<(&'static str, &str)> {
    let any = inside.strip_prefix("^]").map(|after| (r"[\s\S]", after));
    let (class, after) = any.or(inside.strip_prefix(']').map(|after| (r"[^\s\S]", after)))?;
    let closes_later = after.find(['[', ']']).is_some_and(|at| after[at..].starts_with(']'));
    (!closes_later).then_some((class, after))
}

/// Writes an escape, and gives the text after all of it.
fn escape<'a>(token: &str, after: &'a str, strict: &mut String) -> &'a str {
    let unit = |digits: Option<&str>| u16::from_str_radix(digits?, 16).ok();
    if token == r"\u" {
        if after.get(..11).is_some_and(|range| range.eq_ignore_ascii_case(r"D800-\uDFFF")) {
            strict.push_str(r"\u{10000}-\u{10FFFF}");
            return &after[11..];
        }
        if let (Some(high @ 0xD800..0xDC00), Some(r"\u"), Some(low)) =
            (unit(after.get(..4)), after.get(4..6), unit(after.get(6..10)))
            && let Some(Ok(whole)) = char::decode_utf16([high, low]).next()
        {
            let _ = write!(strict, r"\u{{{:X}}}", u32::from(whole));
            return &after[10..];
        }
    }
    // JavaScript lets a backslash stand before any character, and then it means nothing.
    let is_idle = token[1..].starts_with(|c: char| !c.is_ascii() || c == '<' || c == '>');
    strict.push_str(if is_idle { &token[1..] } else { token });
    after
}
