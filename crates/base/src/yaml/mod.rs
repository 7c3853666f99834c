//! Reads YAML 1.2 and JSON into nodes that know their place, for project files and front matter.

mod de;
mod node;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use crate::problem::{Problem, quoted};
use crate::values::{MAX_VALUES, has_too_many};
use node::{Content, Place, Source};
pub use node::{Kind, Node};

/// What a value counts for beside its text, when aliases are weighed.
const NODE_WEIGHT: usize = 32;

/// What one kind of file may hold.
#[derive(Clone, Copy, Debug)]
pub struct Allowed {
    /// How many levels deep values may be nested.
    pub depth: usize,
    /// How many bytes aliases may add.
    pub aliased_bytes: usize,
    /// Whether tags such as `!include` are passed over, as in a file that other programs read too.
    pub foreign_tags: bool,
}

/// Parses one of Remit's own files, which holds one YAML or JSON document. Errors call it `name`.
pub fn parse_yaml(name: &str, text: &str) -> Result<Node, Problem> {
    parse_within(name, text, Allowed { depth: 64, aliased_bytes: 16 << 20, foreign_tags: false })
}

/// Like [`parse_yaml`], for a kind of file with other bounds.
pub fn parse_within(name: &str, text: &str, allowed: Allowed) -> Result<Node, Problem> {
    // The parser holds all that stands in brackets before it gives the first event.
    if has_too_many(text.as_bytes()) {
        return Err(Problem::new(name, format!("it has more than {MAX_VALUES} values")));
    }
    let source = Source::new(name, text);
    // The parser takes a zero for the end of the file, and would drop the rest.
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.matches('\n').count() + 1;
        return Err(source.problem(
            Place { line, start: 0, end: 1 },
            "the file holds a zero byte, so it is not text",
        ));
    }
    Builder::new(&source, text, allowed).document().or_else(|problem| match json_as_yaml(text) {
        Some(text) => Builder::new(&source, &text, allowed).document(),
        None => Err(problem),
    })
}

/// Respells the parts of valid JSON that the parser refuses, tabs and surrogate pairs, keeping every line.
fn json_as_yaml(text: &str) -> Option<String> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let tidied = crate::json::tidied(text.as_bytes());
    let mut yaml = String::new();
    let mut rest = str::from_utf8(&tidied).ok()?;
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        yaml.push_str(before);
        let pair =
            escape.get(..12).filter(|pair| pair.starts_with("\\ud") || pair.starts_with("\\uD"));
        match pair.and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok()) {
            Some(character) => {
                yaml.push(character);
                rest = escape.get(12..)?;
            }
            None => {
                yaml.push_str(escape.get(..2)?);
                rest = escape.get(2..)?;
            }
        }
    }
    Some((yaml + rest).replace('\t', " "))
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    allowed: Allowed,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Built>,
    aliased: usize,
    values: usize,
}

/// A node, with the size and depth that it has once its aliases are written out.
#[derive(Clone)]
struct Built {
    node: Node,
    weight: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Arc<Source>, text: &'a str, allowed: Allowed) -> Self {
        Self {
            source,
            allowed,
            parser: Parser::new_from_str(text),
            anchors: HashMap::new(),
            aliased: 0,
            values: 0,
        }
    }

    fn document(mut self) -> Result<Node, Problem> {
        let mut found = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => break,
                (
                    Event::StreamStart
                    | Event::DocumentStart(_)
                    | Event::DocumentEnd
                    | Event::Nothing,
                    _,
                ) => {}
                (event, span) => {
                    let node = self.node(event, span, 0)?.node;
                    if !node.is_null() && found.replace(node.clone()).is_some() {
                        let problem = node.problem("a second document starts here");
                        return Err(problem
                            .help("remove the `---` line, or give each document its own file"));
                    }
                }
            }
        }
        let place = Place { line: 1, start: 0, end: 0 };
        Ok(found.unwrap_or_else(|| Node {
            source: Arc::clone(self.source),
            place,
            content: Content::Plain("".into()),
        }))
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        let event =
            self.parser.next_event().unwrap_or_else(|| Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| self.syntax_error(&error))
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Built, Problem> {
        let end = if span.end.line() == span.start.line() { span.end.col() } else { usize::MAX };
        let place = Place { line: span.start.line(), start: span.start.col(), end };
        if depth > self.allowed.depth {
            return Err(self.too_deep(place));
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(self
                .source
                .problem(place, format!("it has more than {MAX_VALUES} values")));
        }
        let mut children = Vec::new();
        let (content, anchor, tag) = match event {
            Event::Alias(anchor) => return self.alias(anchor, place, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let is_text =
                    tag.as_deref().map_or(style != ScalarStyle::Plain, |tag| tag.suffix == "str");
                (
                    if is_text { Content::Text(text.into()) } else { Content::Plain(text.into()) },
                    anchor,
                    tag,
                )
            }
            Event::SequenceStart(anchor, tag) => {
                children = self.children(depth)?;
                (
                    Content::List(children.iter().map(|child| child.node.clone()).collect()),
                    anchor,
                    tag,
                )
            }
            Event::MappingStart(anchor, tag) => {
                children = self.children(depth)?;
                (Content::Map(entries(&children)?.into()), anchor, tag)
            }
            _ => return Err(self.source.problem(place, "the file ends too soon")),
        };
        let mut node = Node { source: Arc::clone(self.source), place, content };
        if let Some((key, _)) = node.entries().first().filter(|_| place.start == place.end) {
            node.place = key.place;
        }
        if let Some(tag) = tag.filter(|tag| !is_core(tag) && !self.allowed.foreign_tags) {
            let problem =
                node.problem(format!("the tag {} means nothing here", quoted(&tag.suffix)));
            return Err(problem.help("put quotes round text that starts with `!`"));
        }
        let weight = NODE_WEIGHT
            + node.name().len()
            + children.iter().map(|child| child.weight).sum::<usize>();
        let height = children.iter().map(|child| child.height + 1).max().unwrap_or(0);
        let built = Built { node, weight, height };
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(built)
    }

    /// The nodes up to the end of the open list or map. In a map, keys and values take turns.
    fn children(&mut self, depth: usize) -> Result<Vec<Built>, Problem> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                (event, span) => children.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn alias(&mut self, anchor: usize, place: Place, depth: usize) -> Result<Built, Problem> {
        let Some(built) = self.anchors.get(&anchor) else {
            return Err(self
                .source
                .problem(place, "this alias stands inside the value that it names"));
        };
        self.aliased += built.weight;
        if self.aliased > self.allowed.aliased_bytes {
            let limit = match self.allowed.aliased_bytes >> 10 {
                kib @ ..1024 => format!("{kib} KiB"),
                kib => format!("{} MiB", kib >> 10),
            };
            return Err(self.source.problem(place, format!("aliases expand to more than {limit}")));
        }
        if depth + built.height > self.allowed.depth {
            return Err(self.too_deep(place));
        }
        Ok(built.clone())
    }

    fn too_deep(&self, place: Place) -> Problem {
        self.source
            .problem(place, format!("values are nested more than {} deep", self.allowed.depth))
    }

    fn syntax_error(&self, error: &ScanError) -> Problem {
        let (line, start) = (error.marker().line(), error.marker().col());
        let place = Place { line, start, end: start + 1 };
        let text = self.source.line(line);
        let indentation = || text.chars().take_while(|c| c.is_whitespace());
        let help = match error.info() {
            "recursion limit exceeded" => return self.too_deep(place),
            _ if indentation().any(|c| c != ' ') => {
                "indent with plain spaces, not tabs or no-break spaces"
            }
            // The parser notices a key that never ends only on the next line.
            _ if [text, self.source.line(line.saturating_sub(1))]
                .iter()
                .any(|text| text.contains('\u{a0}')) =>
            {
                "this line or the one above has a no-break space, where YAML needs a plain one"
            }
            _ if text.starts_with("```") => "remove the Markdown fence round the file",
            info if info.contains("unknown anchor") => {
                "an alias `*name` needs an anchor `&name` above it"
            }
            info if info.contains("escape") => {
                "in double quotes `\\` starts an escape; use single quotes"
            }
            info if info.contains("quoted scalar") => "check that each quotation mark is closed",
            info if info.contains("flow") => {
                "close each bracket, and put quotes round text that holds `{`, `[` or `,`"
            }
            _ => {
                "check the indentation, and put quotes round text that holds `: ` or starts with a sign such as `{`"
            }
        };
        self.source.problem(place, format!("not valid YAML: {}", error.info())).help(help)
    }
}

fn is_core(tag: &Tag) -> bool {
    tag.is_yaml_core_schema()
        && ["str", "int", "float", "bool", "null", "seq", "map"].contains(&tag.suffix.as_str())
}

/// Pairs keys with values, and adds what a merge key brings that the map lacks.
fn entries(children: &[Built]) -> Result<Vec<(Node, Node)>, Problem> {
    let pairs = || children.as_chunks().0.iter().map(|[key, value]| (&key.node, &value.node));
    let mut lines = HashMap::new();
    for (key, _) in pairs() {
        let name = key.scalar().ok_or_else(|| {
            key.expected("a key").help("put quotes round text that starts with `{`")
        })?;
        if let Some(line) = lines.insert(name, key.line()) {
            let problem = key.problem(format!("the key {} occurs twice", quoted(name)));
            return Err(problem.help(format!("it is first given on line {line}")));
        }
    }
    let mut merged = HashSet::new();
    let mut entries = Vec::new();
    for (key, value) in pairs() {
        if !matches!(&key.content, Content::Plain(name) if &**name == "<<") {
            let mut value = value.clone();
            // The parser places an empty value at whatever follows it.
            if value.is_null() {
                value.place = key.place;
            }
            entries.push((key.clone(), value));
            continue;
        }
        let maps = if matches!(value.content, Content::List(_)) {
            value.items()
        } else {
            std::slice::from_ref(value)
        };
        for map in maps {
            if !map.is_map() {
                return Err(key.problem("`<<` merges a map or a list of maps"));
            }
            let is_new = |name| !lines.contains_key(name);
            entries.extend(
                map.entries()
                    .iter()
                    .filter(|(key, _)| is_new(key.name()) && merged.insert(key.name()))
                    .cloned(),
            );
        }
    }
    Ok(entries)
}
