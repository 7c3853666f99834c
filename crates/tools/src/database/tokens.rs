//! Just enough of SQL's lexical rules to find parameters and the ends of statements.
//!
//! This gives clear messages. What a statement may do is for the database to enforce.

use super::Dialect;

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) start: usize,
    pub(super) text: &'a str,
}

impl<'a> Token<'a> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// The name in `:name`.
    pub(super) fn parameter(&self) -> Option<&'a str> {
        self.text.strip_prefix(':').filter(|name| name.starts_with(starts_name))
    }
}

/// The tokens of `sql`, without spaces and comments.
pub(super) fn tokens(sql: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = sql[offset..].trim_start();
            let start = sql.len() - rest.len();
            let text = &rest[..token_length(rest, dialect)?];
            offset = start + text.len();
            if !text.starts_with("--") && !text.starts_with("/*") {
                return Some(Token { start, text });
            }
        }
    })
}

/// The statements of a script, each as its tokens without the closing semicolon.
pub(super) fn statements(sql: &str, dialect: Dialect) -> impl Iterator<Item = Vec<Token<'_>>> {
    let mut tokens = tokens(sql, dialect);
    std::iter::from_fn(move || {
        let mut statement = Vec::new();
        for token in tokens.by_ref() {
            if !token.is(";") || (dialect == Dialect::Sqlite && is_open_trigger(&statement)) {
                statement.push(token);
            } else if !statement.is_empty() {
                break;
            }
        }
        Some(statement).filter(|statement| !statement.is_empty())
    })
}

/// The body of a SQLite trigger holds semicolons, and ends at `; END`.
fn is_open_trigger(statement: &[Token<'_>]) -> bool {
    let [create, rest @ ..] = statement else { return false };
    let kind = rest.iter().find(|token| !token.is("temp") && !token.is("temporary"));
    create.is("create")
        && kind.is_some_and(|kind| kind.is("trigger"))
        && !matches!(rest, [.., before, last] if before.is(";") && last.is("end"))
}

fn token_length(text: &str, dialect: Dialect) -> Option<usize> {
    let postgres = dialect == Dialect::Postgres;
    let through = |from: usize, end: &str| {
        text[from..].find(end).map_or(text.len(), |found| from + found + end.len())
    };
    let name_from = |from: usize| {
        let is_part = |c: char| starts_name(c) || c.is_ascii_digit() || c == '$';
        text[from..].find(|c| !is_part(c)).map_or(text.len(), |found| from + found)
    };
    let mut chars = text.chars();
    Some(match (chars.next()?, chars.next()) {
        ('-', Some('-')) => through(2, "\n"),
        ('/', Some('*')) if postgres => nested_comment_length(text),
        ('/', Some('*')) => through(2, "*/"),
        ('\'' | '"', _) => through(1, &text[..1]),
        ('`', _) if !postgres => through(1, "`"),
        ('[', _) if !postgres => through(1, "]"),
        ('e' | 'E', Some('\'')) if postgres => escaped_string_length(text),
        ('$', _) if postgres => dollar_tag(text).map_or(name_from(1), |t| through(t.len(), t)),
        (':', Some(':')) => 2,
        (':' | '@', Some(next)) if starts_name(next) => name_from(1),
        (first, _) if starts_name(first) || first.is_ascii_digit() || first == '$' => name_from(0),
        (other, _) => other.len_utf8(),
    })
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// The `$tag$` that opens a dollar-quoted string.
fn dollar_tag(text: &str) -> Option<&str> {
    let (name, _) = text[1..].split_once('$')?;
    let is_name =
        name.starts_with(starts_name) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    (name.is_empty() || is_name).then(|| &text[..name.len() + 2])
}

fn nested_comment_length(text: &str) -> usize {
    let (mut depth, mut offset) = (0, 0);
    while let Some(pair) = text.as_bytes().get(offset..offset + 2) {
        let step = i32::from(pair == b"/*") - i32::from(pair == b"*/");
        offset += if step == 0 { 1 } else { 2 };
        depth += step;
        if depth == 0 {
            return offset;
        }
    }
    text.len()
}

fn escaped_string_length(text: &str) -> usize {
    let mut offset = 2;
    while let Some(rest) = text.as_bytes().get(offset..) {
        match rest {
            [b'\\', ..] | [b'\'', b'\'', ..] => offset += 2,
            [b'\'', ..] => return offset + 1,
            _ => offset += 1,
        }
    }
    text.len()
}
