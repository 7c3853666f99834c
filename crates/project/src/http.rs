//! An `http` tool: where each of its arguments goes in the request.

use remitrun_referee::{Part, Path};
use remitrun_tools::{HeaderPart, Http, UrlPart};

use super::back_end::{BackEnd, BackEndReader};
use super::databases::placed;
use super::paths::below;
use super::tool::Declared;
use super::values::span;
use crate::files::{Node, quoted};

const KEYS: [&str; 8] = ["method", "url", "headers", "query", "body", "form", "timeout", "safe"];

impl BackEndReader<'_> {
    pub(super) fn http(&mut self, node: &Node, tool: &Node) -> Option<Http> {
        self.reader.keys(node, &KEYS).then_some(())?;
        let method =
            node.get("method").map_or(Some("GET".into()), |method| self.reader.text(method));
        let timeout = node.get("timeout").and_then(|timeout| span(self.reader, timeout));
        let headers = node.get("headers").map_or(&[][..], |headers| self.reader.map(headers));
        let is_safe = node
            .get("safe")
            .or(tool.get("safe"))
            .and_then(|safe| self.reader.boolean(safe))
            .unwrap_or(false);
        let url = self.reader.required(node, "url")?;
        let parts = self.url(url)?;

        let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"];
        let method = method?.to_ascii_uppercase();
        if !methods.contains(&method.as_str()) {
            return self.reader.keep(Err(node.pointer("/method").unknown("method", methods)));
        }
        let mut http =
            self.reader.keep(Http::new(&method, parts).map_err(|error| placed(url, &error)))?;
        if !http.is_get() && !is_safe && self.is_not_a_write() {
            let problem = node
                .pointer("/method")
                .problem(format!("a {method} may change things, but this tool is not a write"));
            self.reader.report(
                problem.help(
                    "set `effect: write`, or add `safe: true` if the request changes nothing",
                ),
            );
        }
        for (name, value) in headers {
            http = self.header(http, name, value)?;
        }
        self.places(timeout.into_iter().fold(http, Http::timeout), node)
    }

    fn url(&mut self, node: &Node) -> Option<Vec<UrlPart>> {
        let template = self.scope.template(self.reader, node, &["args"])?;
        let parts = template.parts().iter().map(|part| match part {
            Part::Text(text) => Some(UrlPart::Text(text.clone())),
            Part::Hole(path) if path.is_plural() || path.segments() == ["args"] => {
                self.reader.keep(Err(node.problem(format!(
                    "a hole in a URL takes one value, which {} is not",
                    quoted(&path.to_string())
                ))))
            }
            Part::Hole(path) => below(path, "args").map(|rest| UrlPart::Hole(rest.to_vec())),
            _ => self.reader.keep(Err(node.expected("text and holes"))),
        });
        parts.collect()
    }

    fn header(&mut self, http: Http, name: &Node, value: &Node) -> Option<Http> {
        let text = self.reader.text(value)?;
        let parts = stretches(text.trim()).into_iter().map(|stretch| match stretch {
            Stretch::Text(text) => Some(HeaderPart::Text(text.to_owned())),
            Stretch::Hole(hole) => self.header_hole(value, hole),
        });
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let http = match parts.iter().all(|part| matches!(part, HeaderPart::Text(_))) {
            true => http.header(name.name(), &text),
            false => http.header_with_holes(name.name(), parts),
        };
        self.reader.keep(http.map_err(|error| placed(name, &error).without_excerpt()))
    }

    fn header_hole(&mut self, node: &Node, hole: &str) -> Option<HeaderPart> {
        if hole == "token" {
            return Some(HeaderPart::Token);
        }
        let path: Path =
            self.reader.keep(hole.parse().map_err(|it| node.problem(format!("{it}"))))?;
        if below(&path, "input").is_some() {
            let problem = node.problem("a header cannot take the request's input");
            let help = format!("add `bind: {{ NAME: {path} }}`, and write `{{args.NAME}}` here");
            return self.reader.keep(Err(problem.help(help)));
        }
        if path.is_plural() {
            let problem = node.problem(format!("the hole {} has a `*`", quoted(hole)));
            return self.reader.keep(Err(problem.help("name the list, which is sent with commas")));
        }
        self.scope.check(self.reader, node, &path, &["args", "actor"]);
        match below(&path, "args") {
            Some(rest) => Some(HeaderPart::Argument(rest.to_vec())),
            None => below(&path, "actor").map(|rest| HeaderPart::Actor(rest.to_vec())),
        }
    }

    /// Reads `query`, a list of arguments or a map from the names in the query to them, `body` and `form`.
    fn places(&mut self, mut http: Http, node: &Node) -> Option<Http> {
        let query: Vec<_> = match node.get("query") {
            Some(map) if map.is_map() => {
                map.entries().iter().map(|(name, it)| (name, it)).collect()
            }
            Some(list) => self.reader.one_or_more(list).iter().map(|it| (it, it)).collect(),
            None => Vec::new(),
        };
        for (name, argument) in query {
            http = http.query(name.name(), &self.whole_argument(argument)?);
        }
        if let Some(key) = node.key("body").or(node.key("form")).filter(|_| http.is_get()) {
            self.reader.report(key.problem("a GET has no body"));
        }
        if node.get("form").and_then(|form| self.reader.boolean(form)) == Some(true) {
            http = http.form();
        }
        match node.get("body") {
            Some(body) => Some(http.body(&self.whole_argument(body)?)),
            None => Some(http),
        }
    }

    fn whole_argument(&mut self, node: &Node) -> Option<String> {
        let name = self.reader.text(node)?;
        let found = self.scope.arguments.follow(std::slice::from_ref(&name));
        let found = found.map_err(|end| end.problem(node, &Path::member(&name), "argument"));
        self.reader.keep(found).map(|()| name)
    }
}

enum Stretch<'a> {
    Text(&'a str),
    Hole(&'a str),
}

/// Cuts a header's value at its holes. Any other brace is text, since a header may hold JSON.
fn stretches(value: &str) -> Vec<Stretch<'_>> {
    let (mut stretches, mut taken) = (Vec::new(), 0);
    for (open, _) in value.match_indices('{') {
        let after = &value[open + 1..];
        let Some(end) = after.find(['{', '}']).filter(|end| after[*end..].starts_with('}')) else {
            continue;
        };
        let hole = after[..end].trim();
        if hole == "token" || ["args.", "actor.", "input."].iter().any(|it| hole.starts_with(it)) {
            stretches.extend([Stretch::Text(&value[taken..open]), Stretch::Hole(hole)]);
            taken = open + end + "{}".len();
        }
    }
    stretches.push(Stretch::Text(&value[taken..]));
    stretches
}

/// The holes in a header's value.
pub(super) fn holes(value: &str) -> impl Iterator<Item = &str> {
    stretches(value).into_iter().filter_map(|stretch| match stretch {
        Stretch::Hole(hole) => Some(hole),
        Stretch::Text(_) => None,
    })
}

pub(super) fn secrets_from_variables(tool: &Declared) -> Vec<String> {
    let (BackEnd::Http(http), node) = (&tool.back_end, tool.node.pointer("/http")) else {
        return Vec::new();
    };
    let headers = node.get("headers").map_or(&[][..], Node::entries).iter().map(|(_, it)| it);
    let written: Vec<_> = headers.chain(node.get("url")).map(Node::written).collect();
    let is_unwritten = |secret: &&String| !written.iter().any(|text| text.contains(*secret));
    http.secrets().iter().filter(is_unwritten).cloned().collect()
}
