//! Finds what a chat page or a mail client would turn into a link.
//!
//! Pages differ, so this errs on the side of finding one, and of taking more of the text into it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// These are top-level domains too, but with nothing after them they end a file's name.
const FILE_ENDINGS: [&str; 7] = ["java", "md", "mov", "py", "rs", "sh", "zip"];
/// Domains that are kept for examples and private networks, and so are not on IANA's list.
const PRIVATE_DOMAINS: [&str; 7] =
    ["example", "internal", "invalid", "local", "localhost", "onion", "test"];

/// Where a link may begin: at a target in Markdown or HTML, at a scheme, or at a name with a dot.
static START: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?P<target> \]\(\s* | \]:[\x20\t]+ | (?i-u:\b(?:href|src|srcset|action|poster|background))\s*=\s* )
      | (?P<scheme> [A-Za-z][A-Za-z0-9+.-]{0,30}:[/\\]{2}
          | (?i-u:\b(?:https?|ftp|mailto|tel|sms|data|javascript|xmpp)):[^\s*_]
          | //[^\s/] | (?i-u:\bwww)\.[^\s.] )
      | (?P<host> [\p{L}\p{N}][\p{L}\p{N}\p{M}_-]* (?:\.[\p{L}\p{N}][\p{L}\p{N}\p{M}_-]*)+ )"#;
    Regex::new(pattern).ok()
});

/// What a page decodes or drops before it looks for links.
static DISGUISE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"&#[xX]([0-9a-fA-F]{1,8});?|&#([0-9]{1,8});?|&(period|colon|sol|amp);|\\([[:punct:]])|\\u00([0-9a-fA-F]{2})|\p{Cf}|[．。｡]([A-Za-z])").ok()
});

/// Each link in a text, as it is written and as a page would decode it.
pub(super) fn links_in(text: &str) -> Vec<String> {
    let unescaped = |link: &str| link.replace("&amp;", "&").replace("\\_", "_");
    let mut links: Vec<_> = places(text).into_iter().map(|at| unescaped(&text[at])).collect();
    let decoded = DISGUISE.as_ref().map(|disguise| disguise.replace_all(text, decode));
    if let Some(decoded) = decoded.filter(|decoded| decoded != text) {
        links.extend(places(&decoded).into_iter().map(|at| decoded[at].to_owned()));
    }
    links
}

fn decode(found: &Captures<'_>) -> String {
    let group = |number| found.get(number).map(|it| it.as_str());
    let letter = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    match (group(1).or(group(5)), group(2), group(3), group(6)) {
        (Some(hex), ..) => letter(hex, 16).into_iter().collect(),
        (_, Some(decimal), ..) => letter(decimal, 10).into_iter().collect(),
        (_, _, Some("period"), _) => ".".into(),
        (_, _, Some("colon"), _) => ":".into(),
        (_, _, Some("sol"), _) => "/".into(),
        (_, _, Some(_), _) => "&".into(),
        (.., Some(next)) => format!(".{next}"),
        _ => group(4).unwrap_or_default().into(),
    }
}

/// Where each link stands in a text.
pub(super) fn places(text: &str) -> Vec<Range<usize>> {
    // A test shows that the pattern compiles. If it did not, no text would pass.
    let Some(start) = &*START else { return std::iter::once(0..text.len()).collect() };
    let (mut places, mut from, mut word) = (Vec::new(), 0, Word::default());
    while let Some(found) = start.captures_at(text, from) {
        let whole = found.get_match().range();
        from = whole.end;
        let place = if found.name("target").is_some() {
            target(text, whole.end, &mut word)
        } else {
            let is_link = match found.name("host") {
                Some(_) => is_host(text, &whole),
                None => !is_inside_a_word(text, &whole),
            };
            is_link.then(|| whole.start..word.end_of_link(text, whole.start))
        };
        if let Some(place) = place.filter(|place| !place.is_empty()) {
            from = from.max(place.end);
            places.push(place);
        }
    }
    places
}

/// Whether two slashes stand within a word, as in "and//or".
fn is_inside_a_word(text: &str, found: &Range<usize>) -> bool {
    text[found.start..].starts_with("//") && text[..found.start].ends_with(char::is_alphanumeric)
}

fn is_host(text: &str, name: &Range<usize>) -> bool {
    let after = &text[name.end..];
    let next_is = |marks: &[char], fits: fn(char) -> bool| {
        after.strip_prefix(marks).is_some_and(|rest| rest.starts_with(fits))
    };
    let goes_on = after.starts_with('/')
        || next_is(&['?', '#'], char::is_alphanumeric)
        || next_is(&[':'], |c| c.is_ascii_digit());
    // Neither half of a mail address loads anything.
    let ends_name = |c: &char| !c.is_ascii_alphanumeric() && !"+.'".contains(*c);
    let is_local_part = after.chars().take(64).find(ends_name) == Some('@');
    let before = text[..name.start].strip_suffix('@');
    if is_local_part || (!goes_on && before.is_some_and(|it| it.ends_with(char::is_alphanumeric))) {
        return false;
    }
    let name = text[name.clone()].trim_end_matches(['_', '-']);
    if name.parse::<std::net::Ipv4Addr>().is_ok() {
        return goes_on;
    }
    let last = name.rsplit('.').next().unwrap_or_default();
    // Chinese and Japanese put no space after a link, and a suffix may follow a hyphen.
    let latin = last.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let is_domain = |ending: &str| {
        let ending = ending.to_lowercase();
        let ascii = url::Host::parse(&ending).map_or(ending, |host| host.to_string());
        (tld::exist(&ascii) || PRIVATE_DOMAINS.contains(&ascii.as_str()))
            && (goes_on || !FILE_ENDINGS.contains(&ascii.as_str()))
    };
    let is_cut = last[latin.len()..].starts_with(|c: char| c == '-' || c >= '\u{2e80}');
    is_domain(last) || (is_cut && is_domain(latin))
}

/// The target of a Markdown link or an HTML attribute, unless it is a plain name or a path of the page's own site.
fn target(text: &str, start: usize, word: &mut Word) -> Option<Range<usize>> {
    let rest = &text[start..];
    let closing = match rest.chars().next()? {
        '<' => Some('>'),
        quote @ ('"' | '\'') => Some(quote),
        _ => None,
    };
    // A browser drops line ends from an attribute, so all that is quoted belongs to the link.
    let place = match closing {
        Some(closing) => start + 1..start + 1 + rest[1..].find(closing).unwrap_or(rest.len() - 1),
        None => start..word.end_of_link(text, start),
    };
    let written = &text[place.clone()];
    let is_quoted_link = closing.is_some() && START.as_ref().is_some_and(|it| it.is_match(written));
    let is_disguised = written.contains("&#") || written.starts_with('\\');
    let has_scheme = written.split_once(':').is_some_and(|(scheme, rest)| {
        !rest.is_empty() && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
    });
    let is_file = !written.contains('/') && is_plain_name(written);
    ((is_quoted_link && !is_file) || is_disguised || has_scheme).then_some(place)
}

fn is_plain_name(name: &str) -> bool {
    !name.contains(char::is_whitespace) && !is_host(name, &(0..name.len()))
}

/// The stretch without a space that the search has reached. Its end is looked for once, so that many
/// links in one stretch take no longer than its length.
#[derive(Default)]
struct Word {
    end: usize,
    last_at_sign: Option<usize>,
}

impl Word {
    fn end_of_link(&mut self, text: &str, start: usize) -> usize {
        if start >= self.end {
            let length = text[start..].find(|c: char| c.is_whitespace() || c == '<');
            self.end = length.map_or(text.len(), |length| start + length);
            self.last_at_sign = text[start..self.end].rfind('@').map(|at| start + at);
        }
        let (stretch, mut open) = (&text[start..self.end], 0_usize);
        let closes = |&(at, c): &(usize, char)| {
            let is_closing = match c {
                '(' | '[' => {
                    open += 1;
                    false
                }
                ')' | ']' if open > 0 => {
                    open -= 1;
                    false
                }
                _ => ")]\"`>，。、）」".contains(c),
            };
            // In `https://a.example"@b.example` a browser goes to the second host.
            let next = stretch[at + c.len_utf8()..].trim_start_matches('.');
            is_closing
                && self.last_at_sign.is_none_or(|sign| sign < start + at || next.starts_with('('))
                && !(c.is_ascii() && c != '>' && next.starts_with(char::is_alphanumeric))
        };
        let length = stretch.char_indices().find(closes).map_or(stretch.len(), |(at, _)| at);
        start + stretch[..length].trim_end_matches(|c| ".,;:!?'*_~’”»".contains(c)).len()
    }
}

#[cfg(test)]
#[test]
fn links_are_found_and_names_of_files_are_not() {
    for (text, links) in [
        ("See report.pdf, notes.md and v1.2.3.4, e.g. at 5.30. Mail first.name@shop.com.", ""),
        ("orders.cancel is done.Please and//or // no. The data: none [a](#top) [b](x.png)", ""),
        (
            "Go to https://a.example/x?y=1, (www.b.org) or C.com.",
            "https://a.example/x?y=1 www.b.org C.com",
        ),
        (
            "[https://a.io](https://a.io),![x](//b.io/p.png)",
            "https://a.io https://a.io //b.io/p.png",
        ),
        ("**a.io/w_(x)** <ftp://b> `c.co.uk` notes.md/x", "a.io/w_(x) ftp://b c.co.uk notes.md/x"),
        ("10.0.0.1:80/x mailto:a@b.io a.io@b.io/x", "10.0.0.1:80/x mailto:a@b.io b.io/x"),
        ("https://a.io\"@b.io https://a.io).b.io", "https://a.io\"@b.io https://a.io).b.io"),
        ("<img src='https://a.io\n.b.io'>", "https://a.io\n.b.io"),
        ("b&#46;io c\\.io d\u{200b}.io e。io", "b.io c.io d.io e.io"),
        ("[x]: https:b.io/1\nпример.рф", "https:b.io/1 пример.рф"),
    ] {
        assert_eq!(links_in(text).join(" "), links, "{text}");
    }
}
