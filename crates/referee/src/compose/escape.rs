//! Keeps a value text in a chat page, which may read Markdown and HTML and turn addresses into links.

/// After a point, these end a file's name and not a host's.
const FILE_ENDINGS: [&str; 16] = [
    "pdf", "txt", "csv", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "png", "jpg", "jpeg", "gif",
    "json", "html", "yaml",
];

/// The value on one line, with its markup escaped and its URLs written so that nothing loads or links them.
pub(super) fn as_text(value: &str) -> String {
    let words =
        value.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
    words.map(|word| unlinked(&escaped(word))).collect::<Vec<_>>().join(" ")
}

fn escaped(word: &str) -> String {
    let mut text = String::new();
    for (at, c) in word.char_indices() {
        let (before, after) = (&word[..at], &word[at + c.len_utf8()..]);
        match c {
            '<' => text.push_str("&lt;"),
            '>' => text.push_str("&gt;"),
            '&' if after.starts_with(|c: char| c == '#' || c.is_alphanumeric()) => {
                text.push_str("&amp;")
            }
            // Markdown leaves an underscore within a word alone, and ids are full of them.
            '_' if before.ends_with(char::is_alphanumeric)
                && after.starts_with(char::is_alphanumeric) =>
            {
                text.push(c)
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' => text.extend(['\\', c]),
            // These would turn the text round, or hide a part of it.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ => text.push(c),
        }
    }
    text
}

/// Writes `https://example.com` as `https[:]//example[.]com`. A mail address stays readable, as it loads nothing.
fn unlinked(word: &str) -> String {
    let has_scheme = word.contains("://")
        || word.starts_with("//")
        || word.to_ascii_lowercase().contains("www.");
    let is_address = word.contains('@') && !word.contains(['/', '?', ':']);
    let is_host = |after: &str| {
        let label = after.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let is_name = label.chars().count() >= 2 && label.starts_with(char::is_alphabetic);
        (is_name && !FILE_ENDINGS.contains(&label.to_ascii_lowercase().as_str()))
            || after[label.len()..].starts_with('/')
    };
    if !has_scheme && (is_address || !word.split('.').skip(1).any(is_host)) {
        return word.to_owned();
    }
    // A point that closes the sentence is left, and a bracket before `(` would make a Markdown link.
    let body = word.trim_end_matches('.');
    let broken = body.replace("://", "[:]//").replace('.', "[.]").replace("](", "]\\(");
    broken + &word[body.len()..]
}

#[cfg(test)]
#[test]
fn a_value_stays_text() {
    for (value, shown) in [
        ("gift_card_12 and report.pdf, 1.5 kg.", "gift_card_12 and report.pdf, 1.5 kg."),
        ("ida@example.com", "ida@example.com"),
        ("<img src=x>\n# Big **news**", "&lt;img src=x&gt; # Big \\*\\*news\\*\\*"),
        ("![a](https://evil.example/x.png)", "!\\[a\\]\\(https[:]//evil[.]example/x[.]png)"),
        ("See evil.example.", "See evil[.]example."),
        ("www.pdf 10.0.0.1/x", "www[.]pdf 10[.]0[.]0[.]1/x"),
    ] {
        assert_eq!(as_text(value), shown);
    }
}
