//! The words of a Word document, as they stand with all tracked changes accepted.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use remitrun_base::text::decode;
use zip::ZipArchive;
use zip::result::ZipError;

use super::flow::Flow;
use super::{Block, Outline};

const MAX_PART_MIB: u64 = 128;
/// Deleted or moved text, earlier formatting, readings above characters, and second copies of text boxes.
const UNSEEN: &[&str] = &["del", "moveFrom", "pPrChange", "rPrChange", "rt", "Fallback", "tabs"];

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Why a Word document cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum DocxError {
    #[error("the file has a password, or is in the old `.doc` format")]
    Locked,
    #[error("the file unpacks to more than {MAX_PART_MIB} MiB")]
    TooLarge,
    #[error("the file is not a sound DOCX: {0}")]
    Damaged(String),
}

pub(super) fn read(bytes: &[u8]) -> Result<Outline, DocxError> {
    if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(DocxError::Locked);
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let levels = heading_levels(&part(&mut archive, "word/styles.xml")?.unwrap_or_default())?;
    let mut body = Body { levels, ..Body::default() };
    let main = match part(&mut archive, "word/document.xml")? {
        Some(main) => main,
        // Word on the web uses this name.
        None => part(&mut archive, "word/document2.xml")?
            .ok_or_else(|| damaged("it has no `word/document.xml`"))?,
    };
    walk(&main, |node| body.visit(node))?;
    // Notes belong to no section.
    let end = body.flow.outline.text.len();
    body.flow.outline.blocks.push(Block {
        range: end..end,
        heading: Some((0, String::new())),
        page: None,
    });
    for notes in ["word/footnotes.xml", "word/endnotes.xml"] {
        walk(&part(&mut archive, notes)?.unwrap_or_default(), |node| body.visit(node))?;
    }
    Ok(body.flow.finish())
}

fn damaged(cause: impl std::fmt::Display) -> DocxError {
    DocxError::Damaged(cause.to_string().to_lowercase())
}

fn part(archive: &mut Archive<'_>, name: &str) -> Result<Option<String>, DocxError> {
    let file = match archive.by_name(name) {
        Err(ZipError::FileNotFound) => return Ok(None),
        file => file.map_err(damaged)?,
    };
    let mut bytes = Vec::new();
    file.take((MAX_PART_MIB << 20) + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 > MAX_PART_MIB << 20 {
        return Err(DocxError::TooLarge);
    }
    decode(&bytes).map(Some).map_err(damaged)
}

enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    Close(&'a str),
    Text(&'a str),
}

fn walk(xml: &str, mut visit: impl FnMut(Node<'_>)) -> Result<(), DocxError> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    loop {
        match reader.read_event().map_err(damaged)? {
            Event::Start(tag) if UNSEEN.contains(&tag.local_name().as_ref()) => {
                reader.read_to_end(tag.name()).map_err(damaged)?;
            }
            Event::Start(tag) => {
                depth += 1;
                visit(Node::Open(tag.local_name().as_ref(), &tag));
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Node::Close(tag.local_name().as_ref()));
            }
            Event::Text(text) => visit(Node::Text(&text)),
            Event::CData(text) => visit(Node::Text(&text)),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(damaged)? {
                Some(c) => visit(Node::Text(c.encode_utf8(&mut [0; 4]))),
                None => visit(Node::Text(
                    resolve_xml_entity(&name)
                        .ok_or_else(|| damaged("it uses an entity of its own"))?,
                )),
            },
            Event::Eof if depth > 0 => return Err(damaged("its text ends too soon")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found =
        tag.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name);
    found.map(|attribute| attribute.value.into_owned())
}

/// Word counts outline levels from 0, and gives body text 9.
fn outline_level(tag: &BytesStart<'_>) -> Option<u8> {
    attribute(tag, "val")?.parse().ok().filter(|level| *level < 9).map(|level: u8| level + 1)
}

fn level_of_name(style: &str) -> Option<u8> {
    match style.to_lowercase().as_str() {
        "title" => Some(0),
        style => style.strip_prefix("heading")?.trim().parse().ok().filter(|level| *level <= 9),
    }
}

/// The heading styles by id. Ids are in the writer's language; names are not.
fn heading_levels(styles: &str) -> Result<HashMap<String, u8>, DocxError> {
    let (mut levels, mut id) = (HashMap::new(), String::new());
    walk(styles, |node| {
        let level = match node {
            Node::Open("style", tag) => {
                id = attribute(tag, "styleId").unwrap_or_default();
                None
            }
            Node::Open("name", tag) => attribute(tag, "val").and_then(|name| level_of_name(&name)),
            Node::Open("outlineLvl", tag) => outline_level(tag),
            _ => None,
        };
        if let Some(level) = level {
            levels.entry(id.clone()).or_insert(level);
        }
    })?;
    Ok(levels)
}

#[derive(Default)]
struct Body {
    flow: Flow,
    levels: HashMap<String, u8>,
    in_text: bool,
    /// Whether this run of text is hidden or struck out.
    is_unseen: bool,
}

impl Body {
    fn visit(&mut self, node: Node<'_>) {
        match node {
            Node::Text(text) if self.in_text && !self.is_unseen => {
                text.chars().for_each(|c| self.flow.push(c))
            }
            Node::Open(name, tag) => self.open(name, tag),
            Node::Close("t") => self.in_text = false,
            Node::Close("p") => self.flow.end_paragraph(),
            Node::Close("tbl") => self.flow.end_table(),
            _ => {}
        }
    }

    fn open(&mut self, name: &str, tag: &BytesStart<'_>) {
        let value = || attribute(tag, "val").unwrap_or_default();
        match name {
            "p" => self.flow.end_paragraph(),
            "r" => (self.is_unseen, self.flow.is_raised) = (false, false),
            "t" => self.in_text = true,
            "vanish" | "strike" | "dstrike" => {
                self.is_unseen |= !["0", "false", "off"].contains(&value().as_str())
            }
            "vertAlign" => self.flow.is_raised = value() == "superscript",
            "pStyle" => {
                self.flow.level =
                    self.levels.get(&value()).copied().or_else(|| level_of_name(&value()))
            }
            "outlineLvl" => self.flow.level = outline_level(tag),
            "br" | "cr" if self.flow.tables == 0 => self.flow.end_line(),
            "tab" | "ptab" | "br" | "cr" => self.flow.space(),
            "noBreakHyphen" => self.flow.push('-'),
            "tbl" => self.flow.begin_table(),
            "tr" => self.flow.begin_row(),
            "tc" => self.flow.begin_cell(),
            _ => {}
        }
    }
}
