//! Writes YAML that a person would be content to have typed.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::Path;

use serde_json::Value;

/// A list or a map that fits in this many columns is written on one line.
const WIDTH: usize = 100;

/// Replaces a file in one step, so that a reader or a crash never meets half of it.
pub fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let draft = path.with_file_name(format!(".{name}.{}", uuid::Uuid::new_v4().simple()));
    let written = std::fs::File::create_new(&draft).and_then(|mut file| {
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        std::fs::rename(&draft, path)
    });
    if written.is_err() {
        let _ = std::fs::remove_file(&draft);
    }
    written
}

/// The value as YAML, which reads back as the same value.
pub fn to_yaml(value: &Value) -> String {
    let mut yaml = String::new();
    block(value, 0, &mut yaml);
    yaml
}

/// Writes one member or element a line. The first line is already indented.
fn block(value: &Value, indent: usize, yaml: &mut String) {
    let margin = |index: usize| " ".repeat(if index == 0 { 0 } else { indent });
    match value {
        Value::Object(members) if !members.is_empty() => {
            for (index, (key, value)) in members.iter().enumerate() {
                let key = scalar(key, Context::Block);
                let _ = write!(yaml, "{}{key}:", margin(index));
                match line(value, indent + key.len() + 2) {
                    Some(line) => yaml.extend([" ", &line, "\n"]),
                    None => {
                        yaml.extend(["\n", &" ".repeat(indent + 2)]);
                        block(value, indent + 2, yaml);
                    }
                }
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                yaml.extend([&margin(index), "- "]);
                match line(item, indent + 2)
                    .filter(|_| !item.as_object().is_some_and(|it| it.values().any(is_nested)))
                {
                    Some(line) => yaml.extend([&line, "\n"]),
                    None => block(item, indent + 2, yaml),
                }
            }
        }
        _ => yaml.extend([&flow(value), "\n"]),
    }
}

fn is_nested(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

/// The value on one line, unless it is a list or a map that would run past the width.
fn line(value: &Value, column: usize) -> Option<String> {
    match value {
        Value::String(text) => Some(scalar(text, Context::Block)),
        _ => Some(flow(value))
            .filter(|line| !is_nested(value) || line.len() == 2 || column + line.len() <= WIDTH),
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, Context::Flow),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) if !members.is_empty() => {
            let members = members
                .iter()
                .map(|(key, value)| format!("{}: {}", scalar(key, Context::Flow), flow(value)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    Flow,
}

/// Text with no quotes where no reader of YAML 1.1 or 1.2 could take it for anything else.
fn scalar(text: &str, context: Context) -> String {
    let words = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_safe = |c: char| {
        c.is_alphanumeric()
            || " _-./@'()$%!".contains(c)
            || (context == Context::Block && ",?".contains(c))
    };
    let is_plain =
        text.starts_with(char::is_alphabetic) && !text.ends_with(' ') && text.chars().all(is_safe);
    if is_plain && !words.iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return text.to_owned();
    }
    // JSON leaves these as they are, and YAML does not allow them bare.
    let needs_escape = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let escape =
        |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    Value::from(text).to_string().chars().map(escape).collect()
}
