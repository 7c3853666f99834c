//! The words that a reader of an HTML page sees. No tree is built, so depth costs nothing.

use std::cell::RefCell;

use encoding_rs::{Encoding, UTF_8};
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};

use super::Outline;
use super::flow::Flow;

/// Not shown, struck out, or the same on every page.
const UNSEEN: &[&str] = &[
    "script", "style", "template", "noscript", "iframe", "svg", "nav", "select", "del", "s",
    "strike", "rt",
];
const PARAGRAPHS: &[&str] = &[
    "p",
    "div",
    "section",
    "article",
    "main",
    "header",
    "footer",
    "aside",
    "blockquote",
    "ul",
    "ol",
    "dl",
    "hr",
    "figure",
    "figcaption",
    "details",
    "summary",
    "address",
    "form",
    "caption",
    "center",
];
const EMPTY: &[&str] = &[
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
];
/// Their end tag may be left out.
const SELF_ENDING: &[&str] = &["p", "li", "dt", "dd", "tr", "td", "th"];

/// The legacy encoding that the page names near its start. Many claim UTF-8 and are not.
pub(super) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_ascii_lowercase();
    let name = start.split_once("charset=")?.1.trim_start_matches(['"', '\'', ' ']);
    let name = name.split(['"', '\'', ' ', ';', '>', '/']).next()?;
    let named = Encoding::for_label_no_replacement(name.as_bytes())?.output_encoding();
    (named != UTF_8).then_some(named)
}

pub(super) fn read(html: &str) -> Outline {
    let tokenizer = Tokenizer::new(Sink::default(), TokenizerOpts::default());
    let input = BufferQueue::default();
    input.push_back(html.into());
    // It would pause only if the sink asked it to.
    let _ = tokenizer.feed(&input);
    tokenizer.end();
    tokenizer.sink.0.take().flow.finish()
}

#[derive(Default)]
struct Sink(RefCell<Page>);

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut page = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(text) => page.text(&text),
            Token::TagToken(tag) => {
                page.tag(&tag);
                match &*tag.name {
                    _ if tag.kind == TagKind::EndTag || tag.self_closing => {}
                    "script" => return TokenSinkResult::RawData(RawKind::ScriptData),
                    "style" => return TokenSinkResult::RawData(RawKind::Rawtext),
                    "title" | "textarea" => return TokenSinkResult::RawData(RawKind::Rcdata),
                    _ => {}
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

#[derive(Default)]
struct Page {
    flow: Flow,
    /// The element being passed over, and how many of that name are open.
    unseen: Option<(String, usize)>,
    in_title: bool,
    keeps_spaces: bool,
}

impl Page {
    fn text(&mut self, text: &str) {
        if self.unseen.is_some() {
            return;
        }
        if self.in_title {
            self.flow.outline.title.get_or_insert_default().push_str(text);
        } else if self.keeps_spaces {
            self.flow.words.push_str(text);
        } else {
            text.chars().for_each(|c| {
                if c.is_ascii_whitespace() { self.flow.space() } else { self.flow.push(c) }
            });
        }
    }

    fn tag(&mut self, tag: &Tag) {
        let (name, opens) = (&*tag.name, tag.kind == TagKind::StartTag);
        if self.passes_over(tag) {
            return;
        }
        match (name, opens) {
            ("title", _) => self.in_title = opens && !tag.self_closing,
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => {
                self.flow.end_paragraph();
                self.flow.level = name[1..].parse().ok().filter(|_| opens);
            }
            ("pre", _) => {
                self.flow.end_paragraph();
                self.keeps_spaces = opens;
            }
            ("table", true) => self.flow.begin_table(),
            ("table", false) => self.flow.end_table(),
            ("tr", true) => self.flow.begin_row(),
            ("td" | "th", true) => self.flow.begin_cell(),
            ("br" | "li" | "dt" | "dd", true) if self.flow.tables > 0 => self.flow.space(),
            ("br" | "li" | "dt" | "dd", true) => self.flow.end_line(),
            ("sup", _) => self.flow.is_raised = opens,
            _ if PARAGRAPHS.contains(&name) => self.flow.end_paragraph(),
            _ => {}
        }
    }

    fn passes_over(&mut self, tag: &Tag) -> bool {
        let name = &*tag.name;
        let opens = tag.kind == TagKind::StartTag && !tag.self_closing && !EMPTY.contains(&name);
        match &mut self.unseen {
            Some((unseen, _))
                if SELF_ENDING.contains(&unseen.as_str()) && ends_implicitly(unseen, tag) =>
            {
                self.unseen = None
            }
            Some((unseen, open)) => {
                if unseen == name {
                    *open = *open + usize::from(opens) - usize::from(tag.kind == TagKind::EndTag);
                }
                self.unseen.take_if(|(_, open)| *open == 0);
                return true;
            }
            None => {}
        }
        if opens && (UNSEEN.contains(&name) || is_hidden(tag)) {
            self.unseen = Some((name.to_owned(), 1));
        }
        self.unseen.is_some()
    }
}

fn ends_implicitly(open: &str, tag: &Tag) -> bool {
    match tag.kind {
        TagKind::StartTag => &*tag.name == open,
        TagKind::EndTag if open == "p" => PARAGRAPHS.contains(&&*tag.name),
        TagKind::EndTag => ["ul", "ol", "dl", "tr", "table"].contains(&&*tag.name),
    }
}

fn is_hidden(tag: &Tag) -> bool {
    tag.attrs.iter().any(|attribute| match &*attribute.name.local {
        "hidden" => true,
        "style" => {
            let style = attribute.value.to_ascii_lowercase().replace(' ', "");
            ["display:none", "visibility:hidden", "line-through"]
                .iter()
                .any(|hiding| style.contains(hiding))
        }
        _ => false,
    })
}
