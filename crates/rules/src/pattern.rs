//! Portable patterns: the part of regular expressions that every engine reads alike.

use std::fmt::Write;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use crate::expr::{Outcome, fault};

const MAX_LENGTH: usize = 1000;
const MAX_COUNT: u32 = 1000;
const MAX_SUBJECT: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Pattern {
    /// In the `regex` crate's syntax.
    translated: String,
    /// Built on first use, since loading a ruleset should be quick.
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, String> {
        let chars: Vec<char> = pattern.chars().take(MAX_LENGTH + 1).collect();
        if chars.len() > MAX_LENGTH {
            return Err(format!("the pattern is longer than {MAX_LENGTH} characters"));
        }
        let mut reader = Reader { chars: &chars, at: 0, out: String::new() };
        match reader.pattern() {
            Ok(()) => Ok(Self { translated: reader.out, regex: OnceLock::new() }),
            Err(why) => {
                Err(format!("the pattern {why}, at character {}", reader.at.min(chars.len())))
            }
        }
    }

    pub(crate) fn is_found_in(&self, subject: &str) -> Outcome<bool> {
        if subject.len() > MAX_SUBJECT && subject.chars().count() > MAX_SUBJECT {
            return Err(fault(format!("`matches` takes at most {MAX_SUBJECT} characters")));
        }
        let build = || {
            let mut builder = RegexBuilder::new(&self.translated);
            builder.dot_matches_new_line(true).size_limit(64 << 20).nest_limit(400).build().ok()
        };
        let regex = self.regex.get_or_init(build).as_ref();
        Ok(regex.ok_or_else(|| fault("the pattern is too large to run"))?.is_match(subject))
    }
}

/// How much a part of a pattern repeats.
#[derive(Clone, Copy)]
struct Repeats {
    product: u32,
    unbounded: bool,
}

const ONCE: Repeats = Repeats { product: 1, unbounded: false };

/// A character, or a class that an escape stands for.
enum Atom {
    Char(char),
    Class(&'static str),
}

type Read<T> = Result<T, &'static str>;

struct Reader<'a> {
    chars: &'a [char],
    at: usize,
    out: String,
}

impl Reader<'_> {
    fn peek(&self, ahead: usize) -> Option<char> {
        self.chars.get(self.at + ahead).copied()
    }

    fn next(&mut self) -> Option<char> {
        self.at += 1;
        self.chars.get(self.at - 1).copied()
    }

    fn eat(&mut self, wanted: char) -> bool {
        let seen = self.peek(0) == Some(wanted);
        self.at += usize::from(seen);
        seen
    }

    fn emit(&mut self, atom: &Atom) {
        match atom {
            Atom::Char(c) => _ = write!(self.out, "\\x{{{:x}}}", u32::from(*c)),
            Atom::Class(class) => self.out.push_str(class),
        }
    }

    fn pattern(&mut self) -> Read<()> {
        let (mut outer, mut group) = (Vec::new(), ONCE);
        while let Some(c) = self.next() {
            let mut part = ONCE;
            match c {
                '^' | '$' | '|' => {
                    self.out.push(c);
                    continue;
                }
                '(' => {
                    if self.eat('?') && !self.eat(':') {
                        return Err("has a group other than `(…)` and `(?:…)`");
                    }
                    outer.push(std::mem::replace(&mut group, ONCE));
                    self.out.push_str("(?:");
                    continue;
                }
                ')' => {
                    part = std::mem::replace(&mut group, outer.pop().ok_or("closes no group")?);
                    self.out.push(')');
                }
                '*' | '+' | '?' | '{' => return Err("repeats nothing"),
                '}' | ']' => return Err("has a `}` or `]` that is not escaped"),
                '.' => self.out.push('.'),
                '[' => self.class()?,
                '\\' => {
                    let atom = self.escape()?;
                    self.emit(&atom);
                }
                _ => self.emit(&Atom::Char(c)),
            }
            let part = self.quantifier(part)?;
            group.product = group.product.max(part.product);
            group.unbounded |= part.unbounded;
        }
        if outer.is_empty() { Ok(()) } else { Err("leaves a group open") }
    }

    fn escape(&mut self) -> Read<Atom> {
        Ok(match self.next() {
            Some('d') => Atom::Class("[0-9]"),
            Some('D') => Atom::Class("[^0-9]"),
            Some('w') => Atom::Class("[0-9A-Za-z_]"),
            Some('W') => Atom::Class("[^0-9A-Za-z_]"),
            Some('t') => Atom::Char('\t'),
            Some('n') => Atom::Char('\n'),
            Some('r') => Atom::Char('\r'),
            Some(c) if r"^$\.*+?()[]{}/|".contains(c) => Atom::Char(c),
            _ => return Err("has an escape that is not portable"),
        })
    }

    fn quantifier(&mut self, part: Repeats) -> Read<Repeats> {
        let start = self.at;
        let (least, most) = match self.next() {
            Some('*' | '+') => (1, None),
            Some('?') => (0, Some(1)),
            Some('{') => self.counts()?,
            _ => {
                self.at = start;
                return Ok(part);
            }
        };
        self.out.extend(&self.chars[start..self.at]);
        // Laziness changes where a match ends, never whether there is one.
        self.eat('?');
        let product = part.product * most.unwrap_or(least).max(1);
        if product > MAX_COUNT {
            return Err("has counts that multiply to more than 1000");
        }
        if part.unbounded && most.is_none_or(|most| most > 1) {
            return Err("repeats a group that itself repeats without bound");
        }
        Ok(Repeats { product, unbounded: part.unbounded || most.is_none() })
    }

    fn counts(&mut self) -> Read<(u32, Option<u32>)> {
        let least = self.count()?;
        let most = match (self.eat(','), self.peek(0)) {
            (false, _) => Some(least),
            (true, Some('}')) => None,
            (true, _) => Some(self.count()?),
        };
        let valid = self.eat('}') && most.is_none_or(|most| least <= most);
        if valid { Ok((least, most)) } else { Err("has a malformed count") }
    }

    fn count(&mut self) -> Read<u32> {
        let digits: String =
            self.chars[self.at..].iter().take_while(|c| c.is_ascii_digit()).collect();
        self.at += digits.len();
        digits.parse().ok().filter(|_| digits.len() <= 4).ok_or("has a malformed count")
    }

    fn class(&mut self) -> Read<()> {
        let opening = if self.eat('^') { "[^" } else { "[" };
        self.out.push_str(opening);
        let first = self.at;
        while !self.eat(']') {
            let bare_dash = self.peek(0) == Some('-');
            if bare_dash && self.at != first && self.peek(1) != Some(']') {
                return Err("has a `-` in a class that is neither first, last nor a range");
            }
            let low = self.class_member()?;
            self.emit(&low);
            if self.peek(0) == Some('-') && self.peek(1) != Some(']') {
                self.at += 1;
                let bare_dash = bare_dash || self.peek(0) == Some('-');
                let high = self.class_member()?;
                if bare_dash || !matches!((&low, &high), (Atom::Char(a), Atom::Char(b)) if a <= b) {
                    return Err("has a range that is not two characters in order");
                }
                self.out.push('-');
                self.emit(&high);
            }
        }
        self.out.push(']');
        if self.at == first + 1 { Err("has an empty class") } else { Ok(()) }
    }

    fn class_member(&mut self) -> Read<Atom> {
        match self.next().ok_or("leaves a class open")? {
            '\\' if self.eat('-') => Ok(Atom::Char('-')),
            '\\' => self.escape(),
            '[' => Err("has a `[` in a class that is not escaped"),
            '&' if self.peek(0) == Some('&') => Err("has `&&` in a class"),
            c => Ok(Atom::Char(c)),
        }
    }
}
