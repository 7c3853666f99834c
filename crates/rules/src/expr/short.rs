//! The short form: `data.amount <= params.limit`, read into the long one.

use serde_json::Value;

use super::{MAX_DEPTH, Operator, roots};
use crate::decimal::{is_too_precise, number_of};
use crate::json::object;
use crate::token::{in_word, is_segment};
use remitrun_base::spelling::suggestion;

/// The most bytes in one expression.
const MAX_BYTES: usize = 64 << 10;

/// Infix signs from the loosest binding to the tightest. A longer sign comes before its prefix.
const INFIX: [&[(&str, &str)]; 6] = [
    &[("||", "or")],
    &[("&&", "and")],
    &[
        ("==", "eq"),
        ("!=", "ne"),
        ("<=", "lte"),
        (">=", "gte"),
        ("<", "lt"),
        (">", "gt"),
        ("in", "in"),
    ],
    &[("??", "coalesce")],
    &[("+", "add"), ("-", "sub")],
    &[("*", "mul"), ("/", "div"), ("%", "mod")],
];
const COMPARISONS: usize = 2;

#[derive(Debug)]
pub(crate) struct SyntaxError {
    /// The byte of the expression at which it goes wrong.
    pub(crate) at: usize,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) too_deep: bool,
}

type Parsed<T = Node> = Result<T, Box<SyntaxError>>;

/// An expression in the long form.
struct Node {
    long: Value,
    depth: usize,
}

impl Node {
    fn leaf(long: Value) -> Self {
        Self { long, depth: 1 }
    }
}

pub(crate) fn parse(text: &str) -> Parsed<Value> {
    let mut parser = Parser { text, at: 0, nesting: 0 };
    if text.len() > MAX_BYTES {
        return Err(parser.error(format!("the expression is longer than {MAX_BYTES} bytes")));
    }
    let node = parser.expression()?;
    if parser.rest().is_empty() { Ok(node.long) } else { Err(parser.unexpected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    /// What follows the white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn sees(&mut self, sign: &str) -> bool {
        let after = self.rest().strip_prefix(sign);
        after.is_some_and(|after| !(sign.ends_with(in_word) && after.starts_with(in_word)))
    }

    fn eat(&mut self, sign: &str) -> bool {
        let seen = self.sees(sign);
        self.at += if seen { sign.len() } else { 0 };
        seen
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.len() - rest.trim_start_matches(wanted).len()];
        self.at += taken.len();
        taken
    }

    fn require(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.unexpected(&format!("`{sign}`"))) }
    }

    fn error(&self, message: impl Into<String>) -> Box<SyntaxError> {
        Box::new(SyntaxError { at: self.at, message: message.into(), help: None, too_deep: false })
    }

    fn too_deep(&self) -> Box<SyntaxError> {
        let mut error = self.error(super::too_deep().0);
        error.too_deep = true;
        error
    }

    fn unexpected(&mut self, wanted: &str) -> Box<SyntaxError> {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else {
            return self.error(format!("expected {wanted}, but the expression ends"));
        };
        let word = rest.split(|c| !in_word(c)).next().filter(|word| !word.is_empty());
        let found = word.unwrap_or(&rest[..first.len_utf8()]);
        let mut error = self.error(format!("expected {wanted}, found `{found:.40}`"));
        error.help = match found {
            "=" => Some("compare with `==`".into()),
            "&" | "and" => Some("write `&&`".into()),
            "|" | "or" => Some("write `||`".into()),
            "not" => Some("write `!(a in b)`".into()),
            _ => None,
        };
        error
    }

    fn node(&self, form: &str, name: &str, args: Vec<Node>) -> Parsed {
        let depth = args.iter().map(|arg| arg.depth).max().unwrap_or(0) + 1;
        if depth > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let args = args.into_iter().map(|arg| arg.long).collect();
        Ok(Node { long: object([(form, name.into()), ("args", args)]), depth })
    }

    fn nested(&mut self, read: fn(&mut Self) -> Parsed) -> Parsed {
        // Each level of a legal expression may be both an argument and in brackets.
        if self.nesting > 2 * MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let node = read(self);
        self.nesting -= 1;
        node
    }

    fn expression(&mut self) -> Parsed {
        let test = self.infix(0)?;
        if self.eat("?") { self.choice(test) } else { Ok(test) }
    }

    fn choice(&mut self, test: Node) -> Parsed {
        let yes = self.nested(Self::expression)?;
        self.require(":")?;
        let no = self.nested(Self::expression)?;
        self.node("op", "if", vec![test, yes, no])
    }

    fn infix(&mut self, loosest: usize) -> Parsed {
        let mut left = self.prefix()?;
        for level in (loosest..INFIX.len()).rev() {
            while let Some(sign) = self.sign_of(level) {
                left = self.operands(left, sign, level)?;
            }
        }
        Ok(left)
    }

    fn sign_of(&mut self, level: usize) -> Option<(&'static str, &'static str)> {
        INFIX[level].iter().copied().find(|(sign, _)| self.sees(sign))
    }

    fn operands(&mut self, left: Node, (sign, name): (&str, &str), level: usize) -> Parsed {
        let takes_any_count = INFIX[level].len() == 1;
        let mut args = vec![left];
        while (takes_any_count || args.len() < 2) && self.eat(sign) {
            self.nesting += 1;
            args.push(self.infix(level + 1)?);
            self.nesting -= 1;
        }
        if level == COMPARISONS && self.sign_of(level).is_some() {
            return Err(self.error("comparisons cannot be chained: join them with `&&`"));
        }
        self.node("op", name, args)
    }

    fn prefix(&mut self) -> Parsed {
        if self.eat("!") {
            let operand = self.nested(Self::prefix)?;
            return self.node("op", "not", vec![operand]);
        }
        if self.eat("-") {
            return self.negative();
        }
        let node = self.primary()?;
        self.steps(node)
    }

    fn negative(&mut self) -> Parsed {
        if self.rest().starts_with(|c: char| c.is_ascii_digit()) {
            return self.number(-1.0);
        }
        let operand = self.nested(Self::prefix)?;
        self.node("op", "sub", vec![Node::leaf(0.into()), operand])
    }

    /// `.name` and `[key]` lengthen a path where they can, and are otherwise `x-get`.
    fn steps(&mut self, mut node: Node) -> Parsed {
        loop {
            let key = if self.eat(".") {
                match self.take_while(in_word) {
                    "" => return Err(self.unexpected("a name after `.`")),
                    name => {
                        // A path keeps digits as they are written, but `x-get` needs a number.
                        let index = name.parse::<u32>().ok().filter(|_| node.depth > 1);
                        Node::leaf(index.map_or(name.into(), Value::from))
                    }
                }
            } else if self.eat("[") {
                let key = self.nested(Self::expression)?;
                self.require("]")?;
                key
            } else {
                return Ok(node);
            };
            match (node.long.get_mut("var"), segment(&key.long)) {
                (Some(Value::String(path)), Some(segment)) => path.extend([".", &segment]),
                _ => node = self.node("op", "x-get", vec![node, key])?,
            }
        }
    }

    fn primary(&mut self) -> Parsed {
        if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            return self.require(")").map(|()| inner);
        }
        if self.eat("[") {
            return self.call("op", "list", "]");
        }
        match self.rest().chars().next() {
            Some(quote @ ('"' | '\'')) => self.string(quote),
            Some('0'..='9') => self.number(1.0),
            Some(c) if c.is_ascii_alphabetic() => self.word(),
            _ => Err(self.unexpected("a value")),
        }
    }

    fn call(&mut self, form: &str, name: &str, close: &str) -> Parsed {
        let mut args = Vec::new();
        while !self.eat(close) {
            args.push(self.nested(Self::expression)?);
            if !self.eat(",") && !self.sees(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        self.node(form, name, args)
    }

    fn word(&mut self) -> Parsed {
        let start = self.at;
        let custom = self.rest().starts_with("x-");
        let word = self.take_while(|c| in_word(c) || (custom && c == '-'));
        if self.eat("(") {
            let is_operator = custom || Operator::named(word).is_some();
            return self.call(if is_operator { "op" } else { "fn" }, word, ")");
        }
        self.at = start;
        let value = self.named(word)?;
        self.at += word.len();
        Ok(Node::leaf(value))
    }

    fn named(&self, word: &str) -> Parsed<Value> {
        match word {
            "true" | "false" => Ok((word == "true").into()),
            "null" => Ok(Value::Null),
            _ if roots().any(|root| root == word) => Ok(object([("var", word.into())])),
            _ => {
                let mut error = self.error(format!("unknown name `{word:.40}`"));
                error.help =
                    suggestion(word, roots().chain(["true", "false", "null"])).or_else(|| {
                        Some(format!("write `data.{word:.40}` for a field, or quote a string"))
                    });
                Err(error)
            }
        }
    }

    fn number(&mut self, sign: f64) -> Parsed {
        let start = self.at;
        if self.take_while(|c| in_word(c) || c == '.').ends_with(['e', 'E'])
            && (self.eat("-") || self.eat("+"))
        {
            self.take_while(in_word);
        }
        let text = &self.text[start..self.at];
        let end = std::mem::replace(&mut self.at, start);
        let number = text.parse::<f64>().ok().and_then(|number| number_of(number * sign));
        let number = number.ok_or_else(|| self.error(format!("`{text:.40}` is not a number")))?;
        if is_too_precise(text) {
            return Err(self.error(format!("`{text:.40}` has over 15 significant digits")));
        }
        self.at = end;
        Ok(Node::leaf(number.into()))
    }

    /// A backslash before any other character stays, so that patterns need no doubling.
    fn string(&mut self, quote: char) -> Parsed {
        let mut text = String::new();
        let mut chars = self.text[self.at + 1..].chars();
        while let Some(c) = chars.next() {
            match c {
                _ if c == quote => {
                    self.at = self.text.len() - chars.as_str().len();
                    return Ok(Node::leaf(text.into()));
                }
                '\\' => match chars.next() {
                    Some('n') => text.push('\n'),
                    Some('r') => text.push('\r'),
                    Some('t') => text.push('\t'),
                    Some(c @ ('\\' | '"' | '\'')) => text.push(c),
                    other => text.extend(Some('\\').into_iter().chain(other)),
                },
                _ => text.push(c),
            }
        }
        Err(self.error("the string is never closed"))
    }
}

/// A literal key that a path can hold.
fn segment(key: &Value) -> Option<String> {
    match key {
        Value::String(name) => is_segment(name).then(|| name.clone()),
        other => other.as_u64().map(|index| index.to_string()),
    }
}
