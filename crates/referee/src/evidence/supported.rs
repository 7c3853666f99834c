//! Whether a source holds the value that is claimed.

use std::ops::Range;

use serde_json::Value;

use super::{Cited, Doubt, doubt};
use crate::json::{clip, leaves, listed, plain};
use crate::memory::{Passage, Trust};
use crate::text::{Text, states};
use crate::vet::Checked;
use crate::{Check, Citation, Code, Part, Path};

/// What one source does for one claim.
struct Support {
    /// Whether it holds each element of a list, or else the one value.
    holds: Vec<bool>,
    /// The check, if what it holds is enough.
    check: Check,
    citation: Citation,
    /// What to tell the model if it is not. Empty if it holds everything.
    why: String,
}

/// The check and the citation of each claim. The claims on a list may each support a part of it.
pub(super) fn find_all(claims: &[&Cited<'_>]) -> Vec<(Checked<Doubt>, Citation)> {
    let supports: Vec<_> = claims.iter().map(|cited| cited.support()).collect();
    let judge = |(cited, support): (&&Cited<'_>, &Support)| {
        let siblings =
            || claims.iter().zip(&supports).filter(|(other, _)| other.name == cited.name);
        let is_held = |part| siblings().any(|(_, other)| other.holds.get(part) == Some(&true));
        let is_enough = support.holds.contains(&true) && (0..support.holds.len()).all(is_held);
        (check_supported(cited, support, is_enough), support.citation.clone())
    };
    claims.iter().zip(&supports).map(judge).collect()
}

fn check_supported(cited: &Cited<'_>, support: &Support, is_enough: bool) -> Checked<Doubt> {
    let (name, id) = (cited.name, cited.id);
    if cited.source.trust == Trust::Hypothetical {
        let why = format!(
            "`{id}` came from a `view` or `resolutions`, so it supports nothing. Evaluate without them."
        );
        return doubt(Check::Fail, Code::Unsupported, why);
    }
    let check = match cited.source.trust {
        _ if cited.field.derived => Check::Unchecked,
        _ if !is_enough => return doubt(Check::Fail, Code::Unsupported, support.why.clone()),
        Trust::BackEnd => support.check,
        _ => Check::Unchecked,
    };
    if check == Check::Pass {
        return Ok(());
    }
    doubt(
        check,
        Code::Unsupported,
        format!("`{id}` cannot prove `{name}` outright. Cite another source, or hand off."),
    )
}

impl Cited<'_> {
    fn path(&self) -> Path {
        self.field.from.clone().unwrap_or_else(|| Path::member(self.name))
    }

    /// The values at the field's `from` path.
    pub(super) fn held_in<'v>(&self, record: &'v Value) -> Vec<&'v Value> {
        self.path().find(record)
    }

    fn parts(&self) -> &[Value] {
        match self.value {
            Value::Array(items) if !items.is_empty() => items,
            one => std::slice::from_ref(one),
        }
    }

    fn support(&self) -> Support {
        let record = &self.source.record;
        if let Some(document) = &self.source.document {
            return match self.held_in(&record["facts"]) {
                facts if facts.is_empty() => self.support_by_quote(&document.passages),
                facts => {
                    let quoted = self.support_by_quote(&document.passages);
                    Support { citation: quoted.citation, ..self.support_by_value(&facts) }
                }
            };
        }
        match (self.held_in(record), record) {
            (held, _) if !held.is_empty() => self.support_by_value(&held),
            (_, Value::String(text)) if self.quote.is_some() => self.support_by_quote(&[Passage {
                text: text.clone(),
                start: 0,
                heading: None,
                page: None,
            }]),
            // The model names a query's columns, and a bare value has no name.
            _ if self.source.trust == Trust::Model
                || !(record.is_object() || record.is_array()) =>
            {
                self.support_by_value(&leaves(record).collect::<Vec<_>>())
            }
            _ => self.support_by_value(&self.path().emptied(record)),
        }
    }

    fn support_by_value(&self, held: &[&Value]) -> Support {
        let is_held = |value| held.iter().any(|held| states(held, value));
        let whole = is_held(self.value);
        let (name, id) = (self.name, self.id);
        let holds: Vec<_> = self.parts().iter().map(|part| whole || is_held(part)).collect();
        let why = match held {
            _ if !holds.contains(&false) => String::new(),
            [] => format!(
                "`{id}` has no `{}`. Cite a source that has it, or leave `{name}` out.",
                self.path()
            ),
            _ => {
                let values = listed(held.iter().take(5).map(|value| plain(value)));
                format!(
                    "`{id}` gives {values} for `{name}`, not `{}`. Use the source's value.",
                    clip(&plain(self.value), 100)
                )
            }
        };
        Support { holds, check: Check::Pass, citation: Citation::default(), why }
    }

    fn support_by_quote(&self, passages: &[Passage]) -> Support {
        let (mut holds, mut citation) = (vec![false; self.parts().len()], Citation::default());
        let count = |holds: &[bool]| holds.iter().filter(|holds| **holds).count();
        for passage in passages {
            let Some(quote) = self.quote else { break };
            let text = Text::new(&passage.text);
            for span in text.quote(quote) {
                let here: Vec<_> =
                    self.parts().iter().map(|part| self.is_stated(&text, &span, part)).collect();
                if citation.quote.is_none() || count(&here) > count(&holds) {
                    (holds, citation) = (here, cite(passage, &span));
                }
            }
        }
        let (name, id) = (self.name, self.id);
        let why = match citation.quote {
            _ if !holds.contains(&false) => String::new(),
            Some(_) => self.not_in_quote(),
            None => format!(
                "The claim on `{name}` needs a `quote`, copied word for word from a passage of `{id}`."
            ),
        };
        let check = if self.field.stated_as.is_empty() { Check::Quoted } else { Check::Pass };
        Support { holds, check, citation, why }
    }

    fn is_stated(&self, text: &Text, span: &Range<usize>, value: &Value) -> bool {
        let mut values = leaves(value).peekable();
        values.peek().is_some()
            && values.all(|value| match self.field.stated_as.as_slice() {
                [] => text.has_within(span, "", value, ""),
                forms => forms.iter().any(|form| {
                    let (before, after) = around_hole(form.parts());
                    text.has_within(span, before, value, after)
                }),
            })
    }

    fn not_in_quote(&self) -> String {
        let forms = listed(self.field.stated_as.iter().map(ToString::to_string));
        let form = if forms.is_empty() { String::new() } else { format!(" in the form {forms}") };
        format!(
            "The quote does not state `{}`{form}. Give `{}` the value that the quote states.",
            clip(&plain(self.value), 100),
            self.name
        )
    }
}

fn around_hole(parts: &[Part]) -> (&str, &str) {
    fn text(part: Option<&Part>) -> &str {
        if let Some(Part::Text(text)) = part { text } else { "" }
    }
    (text(parts.first()), text(parts.last()))
}

fn cite(passage: &Passage, span: &Range<usize>) -> Citation {
    let quote = passage.text.get(span.clone()).unwrap_or_default();
    let start = passage
        .start
        .saturating_add(passage.text.get(..span.start).unwrap_or_default().chars().count());
    Citation {
        quote: Some(quote.to_owned()),
        page: passage.page,
        heading: passage.heading.clone(),
        start: Some(start),
        end: Some(start.saturating_add(quote.chars().count())),
        ..Citation::default()
    }
}
