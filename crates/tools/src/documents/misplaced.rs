//! Finds metadata that stands where it is not read, such as front matter below a heading.
//!
//! Its author believes that it counts. If it would retire the document, the document is left out,
//! since to serve it as current is the worse mistake. Any other key gets a note.

use super::metadata::{Description, KEYS, RETIRING_WORDS};
use super::{Doubt, Problem};

/// Reports the first misplaced key of each gravity in a document's body.
///
/// `first_line` is where the body begins in the file, if its lines are the file's own.
pub(super) fn report(body: &str, first_line: Option<usize>, description: &mut Description) {
    for (at, key, value) in members(body) {
        let retiring = retiring_key(key, value);
        if !retiring.or(KEYS.contains(&key).then_some(key)).is_some_and(|it| description.lacks(it))
        {
            continue;
        }
        let message = format!(
            "`{key}` is not read here; put it between `---` lines at the very top of a text file, \
             or in a `.yaml` file beside the document"
        );
        let line = first_line.map(|first| first + at);
        let problem = Problem { line, ..Problem::new(&description.metadata.file, message) };
        match retiring {
            Some(_) => return description.fail(problem),
            None => description.note(Doubt::MisplacedMetadata, problem),
        }
    }
}

/// If a member says that the document may not be current, the key that would say so properly.
fn retiring_key(key: &str, value: &str) -> Option<&'static str> {
    let (key, value) = (key.to_lowercase(), value.to_lowercase());
    let word = value.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())?;
    let is_date = word.starts_with(|c: char| c.is_ascii_digit());
    match key.replace(['_', '-'], "").as_str() {
        "status" if word == "archived" => Some("status"),
        "validuntil" if is_date => Some("valid_until"),
        "validfrom" if is_date => Some("valid_from"),
        flag if RETIRING_WORDS.contains(&flag) && word == "true" => Some("status"),
        _ => None,
    }
}

/// The lines of the form `key: value` that look like front matter, each with its index.
///
/// They stand before the prose, straight after a rule across the page, or in a comment. A block of
/// code is an example, unless the document opens with it.
fn members(body: &str) -> Vec<(usize, &str, &str)> {
    let mut found = Vec::new();
    // A plain title cannot be told from prose, so one line of prose does not end the head.
    let mut prose_lines = 0;
    let (mut after_rule, mut in_comment, mut in_code) = (false, false, false);
    let opening = body.lines().position(|line| !line.trim().is_empty());
    for (at, indented) in body.lines().enumerate() {
        let line = indented.trim();
        if line.starts_with("```") || (line.starts_with("~~~") && line.matches('~').count() == 3) {
            in_code = !in_code;
            if Some(at) != opening {
                (prose_lines, after_rule) = (2, false);
            }
            continue;
        }
        if in_code && prose_lines > 1 {
            continue;
        }
        in_comment |= line.starts_with("<!--");
        let words = line.trim_start_matches("<!--").trim_end_matches("-->").trim();
        if is_rule(words) {
            after_rule = true;
        } else if let Some((key, value)) = member(words) {
            found
                .extend((prose_lines <= 1 || after_rule || in_comment).then_some((at, key, value)));
        } else if indented.starts_with(char::is_alphanumeric) && !in_comment {
            (prose_lines, after_rule) = (prose_lines + 1, false);
        }
        in_comment &= !line.contains("-->");
    }
    found
}

/// Three dashes, or what people and their editors make of them.
fn is_rule(line: &str) -> bool {
    line.starts_with("---") || (!line.is_empty() && line.chars().all(|c| "-–—+*_=~; ".contains(c)))
}

/// The key and value of a line of YAML, TOML or JSON.
fn member(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '='])?;
    let key = key.trim_matches(|c: char| c.is_whitespace() || "{\"'*".contains(c));
    let is_word = key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    (is_word && !key.is_empty()).then_some((key, value))
}
