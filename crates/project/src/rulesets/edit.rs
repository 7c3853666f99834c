//! Adds to a ruleset's text, and leaves its comments and layout as they are.

use serde_json::{Value, json};

use super::file::{File, is_json};
use crate::files::to_yaml;

impl File {
    /// The file with the elements or members of `addition` put into the container at `path`.
    ///
    /// `None` if the layout is too unusual: the new text is read back, and must mean just that.
    pub(super) fn extended(&self, path: &[&str], addition: &Value) -> Option<Self> {
        let mut wanted = self.value().clone();
        match (path.iter().try_fold(&mut wanted, member)?, addition) {
            (Value::Array(items), Value::Array(more)) => items.extend(more.clone()),
            (Value::Object(members), Value::Object(more)) => members.extend(more.clone()),
            (absent, _) => *absent = addition.clone(),
        }
        let text = if is_json(&self.path) {
            format!("{wanted:#}\n")
        } else {
            self.yaml_with(path, addition)?
        };
        Self::parse(&self.path, text).ok().filter(|file| *file.value() == wanted)
    }

    fn yaml_with(&self, path: &[&str], addition: &Value) -> Option<String> {
        let Some((key, parents)) = path.split_last() else {
            return Some(format!("{}\n\n{}", self.text.trim_end(), to_yaml(addition)));
        };
        let pointer: String = path.iter().map(|key| format!("/{key}")).collect();
        let Some((line, column)) = self.document.position(&pointer) else {
            return self.yaml_with(parents, &json!({ *key: addition }));
        };
        let mut lines = self.text.split_inclusive('\n');
        let line_start: usize = lines.by_ref().take(line - 1).map(str::len).sum();
        let key_start = line_start + self.text[line_start..].char_indices().nth(column - 1)?.0;
        let value_start = key_start + self.text[key_start..].find(':')? + 1;
        let end = line_start + lines.next()?.len() + section_length(lines, column - 1);
        let section = self.text.get(value_start..end)?;
        let first = section.lines().find(|line| is_content(line))?;

        let is_empty =
            self.value().pointer(&pointer).is_some_and(|it| *it == json!([]) || *it == json!({}));
        let inline = addition.to_string();
        let (inline, comma) = (&inline[1..inline.len() - 1], if is_empty { "" } else { ", " });
        let section = match first.trim_start().chars().next()? {
            '[' if first.trim() == "[]" => {
                format!(
                    "{}\n{}",
                    section.replacen("[]", "", 1).trim_end(),
                    indented(addition, column + 1)
                )
            }
            '[' => {
                let (items, close) = section.split_at(section.rfind(']')?);
                format!("{}{comma}{inline}{close}", items.trim_end().trim_end_matches(','))
            }
            '{' => section.replacen('{', &format!("{{ {inline}{comma}"), 1),
            _ => {
                let gap = if addition.is_array() && section.contains("\n\n") { "\n" } else { "" };
                format!(
                    "{}\n{gap}{}",
                    section.trim_end_matches('\n'),
                    indented(addition, indent_of(first))
                )
            }
        };
        Some([&self.text[..value_start], &section, &self.text[end..]].concat())
    }
}

fn member<'a>(value: &'a mut Value, key: &&str) -> Option<&'a mut Value> {
    (value.is_object() || value.is_null()).then(|| &mut value[key])
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The bytes of the lines that belong to a key with this indent. Comments after them do not.
fn section_length<'a>(lines: impl Iterator<Item = &'a str>, indent: usize) -> usize {
    let (mut seen, mut length) = (0, 0);
    for line in lines {
        seen += line.len();
        if is_content(line) {
            let continues =
                ["- ", "-\n", "]", "}"].iter().any(|mark| line.trim_start().starts_with(mark));
            if indent_of(line) < indent + usize::from(!continues) {
                break;
            }
            length = seen;
        }
    }
    length
}

fn indented(value: &Value, indent: usize) -> String {
    to_yaml(value).lines().map(|line| format!("{:indent$}{line}\n", "")).collect()
}
