//! Markdown and plain text. Their text is the file's own, so offsets point into the file.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Block, Outline};

pub(super) fn markdown(text: String, body: usize) -> Outline {
    let mut blocks = Vec::<Block>::new();
    let mut depth = 0_usize;
    let options = Options::ENABLE_TABLES | Options::ENABLE_HEADING_ATTRIBUTES;
    for (event, range) in Parser::new_ext(&text[body..], options).into_offset_iter() {
        if depth == 0 {
            let heading = match &event {
                Event::Start(Tag::Heading { level, .. }) => Some((*level as u8, String::new())),
                _ => None,
            };
            let start = (body + range.start).max(blocks.last().map_or(0, |block| block.range.end));
            blocks.push(Block { range: start..start.max(body + range.end), heading, page: None });
        }
        match (event, blocks.last_mut().and_then(|block| block.heading.as_mut())) {
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            (Event::Text(words) | Event::Code(words), Some((_, heading))) => {
                heading.push_str(&words)
            }
            (Event::SoftBreak, Some((_, heading))) => heading.push(' '),
            _ => {}
        }
    }
    blocks.retain(|block| !is_comment(text[block.range.clone()].trim()));
    Outline { text, blocks, title: None }
}

/// No reader of the page sees a comment, so it is no evidence.
fn is_comment(block: &str) -> bool {
    block.starts_with("<!--") && block.split_once("-->").is_some_and(|(_, after)| after.is_empty())
}

/// Blank lines part the paragraphs. A line with `===` or `---` under it is a heading.
pub(super) fn plain(text: String, body: usize) -> Outline {
    let mut blocks = Vec::<Block>::new();
    let (mut at, mut lines_in_block) = (body, 0);
    for line in text[body..].split_inclusive('\n') {
        let range = at..at + line.len();
        at = range.end;
        let is_rule = |mark| line.trim().len() >= 3 && line.trim().chars().all(|c| c == mark);
        match blocks.last_mut() {
            _ if line.trim().is_empty() => lines_in_block = 0,
            Some(block) if lines_in_block == 1 && (is_rule('=') || is_rule('-')) => {
                block.heading =
                    Some((if is_rule('=') { 1 } else { 2 }, text[block.range.clone()].to_owned()));
                (block.range.end, lines_in_block) = (at, 0);
            }
            Some(block) if lines_in_block > 0 => {
                (block.range.end, lines_in_block) = (at, lines_in_block + 1)
            }
            _ => {
                blocks.push(Block { range, heading: None, page: None });
                lines_in_block = 1;
            }
        }
    }
    Outline { text, blocks, title: None }
}
