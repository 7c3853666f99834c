//! Decides whether a recorded result is a failure.
//!
//! The hard case is the guard's own rejection, which an agent hands back to its model as if it were
//! the tool's result. On the way it may be spaced anew, written in Python's spelling, quoted inside
//! other JSON or wrapped in a sentence. So it is recognised by its words, whatever stands between them.

use regex::Regex;
use remitrun_base::recorded::{Mark, ToolResult};
use serde_json::Value;

use super::Judged;
use crate::run::confirm::NOT_CONFIRMED;
use crate::{Verdict, code};

/// The words that an application may put before a rejection without making it a record of its own.
const WRAPPING: &str = "a an blocked by call code content data denied detail error errors exception \
    failed false guard is iserror json message null ok output reason remit response result status \
    success text the tool true type value was";

/// Whether the result shows that its call failed, whatever the call's verdict was.
pub(super) fn is_failure(result: &ToolResult, patterns: &[Regex]) -> bool {
    result.mark == Mark::Failed
        || patterns.iter().any(|pattern| pattern.is_match(&result.text))
        || is_only_a_rejection(&result.text)
}

/// A record may quote a rejection that an outsider, or the model, wrote into it. If that made a
/// failure of the write which returned the record, the write could be made again and again.
fn is_only_a_rejection(text: &str) -> bool {
    if !text.contains("rejected") {
        return false;
    }
    let words = words(text);
    let mut before = words.split(' ').take_while(|word| !matches!(*word, "rejected" | "why"));
    before.all(|word| word.is_empty() || WRAPPING.split(' ').any(|known| known == word))
        && holds_rejection(&words)
}

impl Judged {
    /// Whether a result is the guard's answer to this step. A call that the guard did not allow is
    /// expected to get one, so here any wrapping will do, and so will the reason alone.
    pub(super) fn is_turned_away_by(&self, result: &Value) -> bool {
        let reason = match self.verdict {
            Verdict::Allowed => return false,
            // Once confirmed, this write may have echoed the model's own imitation of a rejection.
            Verdict::Awaiting if self.given.as_ref().is_some_and(imitates_rejection) => {
                return false;
            }
            Verdict::Awaiting => Some(NOT_CONFIRMED),
            Verdict::Rejected => self.why.as_deref(),
        };
        let said = words(&result.to_string());
        let reason = reason.map(words).filter(|reason| reason.len() > 1);
        holds_rejection(&said) || reason.is_some_and(|reason| said.contains(&reason))
    }
}

pub(super) fn quotes_a_rejection(text: &str) -> bool {
    holds_rejection(&words(text))
}

fn imitates_rejection(arguments: &Value) -> bool {
    let said = words(&arguments.to_string());
    holds_rejection(&said) || said.contains(&words(NOT_CONFIRMED))
}

fn holds_rejection(words: &str) -> bool {
    let mut after = words.split(" rejected ").skip(1).filter_map(|rest| rest.split(' ').next());
    words.contains(" why ") && after.any(|word| code::ALL.contains(&word))
}

/// The text's words in lower case, each between two spaces. Escapes such as `\n`, `\u0022` and
/// `&quot;` count as spaces, and so does whatever is not ASCII, since it may have been escaped.
fn words(text: &str) -> String {
    let (mut words, mut rest) = (String::from(" "), text.as_bytes());
    loop {
        rest = match rest {
            [letter @ (b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_'), rest @ ..] => {
                words.push(letter.to_ascii_lowercase().into());
                rest
            }
            _ => {
                if !words.ends_with(' ') {
                    words.push(' ');
                }
                match rest {
                    [] => return words,
                    [b'\\', b'u', _, _, _, _, rest @ ..]
                    | [b'\\', b'n' | b'r' | b't', rest @ ..]
                    | [b'&', b'q', b'u', b'o', b't', b';', rest @ ..]
                    | [b'&', b'#', _, _, b';', rest @ ..]
                    | [b'&', b'#', b'x', _, _, b';', rest @ ..]
                    | [_, rest @ ..] => rest,
                }
            }
        };
    }
}
