//! Remit's own sentences, in the language of one request.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::escape::as_text;
use crate::json::{clip, plain};
use crate::locale::{CLDR, Language};
use crate::text::{Text, TokenKind, words_in};
use crate::{Contract, Effect, Part, Template, Tool};

/// What a language needs to speak to a customer. A project's is laid over the built-in one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Phrasebook {
    /// Each sentence by its key, with holes such as `{title}`.
    pub sentences: BTreeMap<String, String>,
    /// What each tool, field or argument is called, by its name in the project.
    pub titles: BTreeMap<String, String>,
    /// What a user writes to confirm a pause.
    pub yes: Vec<String>,
    /// What may stand beside that, such as "please".
    pub polite: Vec<String>,
}

/// A test shows that each file is read whole.
static BUILT_IN: LazyLock<BTreeMap<&str, Phrasebook>> = LazyLock::new(|| {
    let files = [
        ("en", include_str!("../../data/sentences/en.json")),
        ("de", include_str!("../../data/sentences/de.json")),
        ("fr", include_str!("../../data/sentences/fr.json")),
        ("es", include_str!("../../data/sentences/es.json")),
    ];
    files.map(|(code, file)| (code, serde_json::from_str(file).unwrap_or_default())).into()
});

impl Phrasebook {
    /// The sentences that come with Remit, if it has this language.
    pub fn built_in(language: &str) -> Option<&'static Self> {
        BUILT_IN.get(language)
    }
}

/// How one run speaks. It is saved with the run, since a run may end when no contract is at hand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Voice {
    /// A code such as `de`. With none, the words are English and values stay as they are.
    language: Option<String>,
    /// The project's own phrases for it, and the title of each write.
    own: Phrasebook,
}

impl Voice {
    /// With the built-in sentences alone.
    pub(crate) fn plain(locale: Option<&str>) -> Self {
        let language = locale.and_then(|locale| locale.split(['-', '_']).next());
        Self { language: language.map(str::to_ascii_lowercase), own: Phrasebook::default() }
    }

    pub(crate) fn new(contract: &Contract, locale: Option<&str>) -> Self {
        let mut voice = Self::plain(locale);
        let writes = contract.tools.values().filter(|tool| tool.effect == Effect::Write);
        voice.own.titles = writes.map(|tool| (tool.name.clone(), title_of(tool))).collect();
        // The phrases for `de-CH` are laid over those for `de`.
        let region = locale.map(|locale| locale.to_ascii_lowercase().replace('_', "-"));
        let codes = [Some(voice.code().to_owned()), region];
        for book in codes.iter().flatten().filter_map(|code| contract.phrasebooks.get(code)) {
            voice.own.sentences.extend(book.sentences.clone());
            voice.own.titles.extend(book.titles.clone());
            voice.own.yes.extend_from_slice(&book.yes);
            voice.own.polite.extend_from_slice(&book.polite);
        }
        voice
    }

    fn code(&self) -> &str {
        self.language.as_deref().unwrap_or("en")
    }

    /// The project's phrases, then the built-in ones. English stands in for a language that Remit lacks.
    fn books(&self) -> impl Iterator<Item = &Phrasebook> {
        std::iter::once(&self.own).chain(BUILT_IN.get(self.code()).or(BUILT_IN.get("en")))
    }

    fn formats(&self) -> Option<&'static Language> {
        CLDR.languages.get(self.language.as_deref()?)
    }

    /// The sentence with this key. What fills its holes must already be safe to show.
    pub(crate) fn say(&self, key: &str, holes: &[(&str, &str)]) -> String {
        let sentence = self.books().find_map(|book| book.sentences.get(key));
        let template: Option<Template> = sentence.and_then(|sentence| sentence.parse().ok());
        let fill = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Hole(path) => {
                let hole = holes.iter().find(|(name, _)| path.segments() == [*name]);
                hole.map(|(_, text)| (*text).to_owned()).unwrap_or_default()
            }
        };
        template.iter().flat_map(Template::parts).map(fill).collect()
    }

    /// What a tool, a field or an argument is called.
    pub(crate) fn title(&self, name: &str) -> String {
        let title = self.own.titles.get(name).cloned();
        title.unwrap_or_else(|| as_text(&name.replace(['_', '.'], " ")))
    }

    /// What a tool of any kind is called. Only the titles of writes are kept with the run.
    pub(crate) fn tool_title(&self, tool: &Tool) -> String {
        self.own.titles.get(&tool.name).cloned().unwrap_or_else(|| title_of(tool))
    }

    /// Whether the project gives this tool a title of its own in this language.
    pub(crate) fn translates(&self, tool: &Tool) -> bool {
        self.own.titles.get(&tool.name).is_some_and(|title| *title != title_of(tool))
    }

    /// "A, B and C".
    pub(crate) fn list(&self, mut items: Vec<String>) -> String {
        let (Some(formats), [.., _, _]) = (self.formats(), items.as_slice()) else {
            return items.join(", ");
        };
        let place = if items.len() == 2 { "2" } else { "end" };
        let joiner =
            formats.list.get(place).map_or(", ", |it| it.trim_matches(['{', '0', '1', '}']));
        let last = items.pop().unwrap_or_default();
        format!("{}{joiner}{last}", items.join(", "))
    }

    /// A value as the customer writes it, and safe to show. `name` says whether a number is an amount.
    pub(crate) fn value(&self, name: &str, value: &Value) -> String {
        let date = |text: &str| text.parse::<Date>().ok().filter(|_| text.len() == 10);
        match (value, self.formats()) {
            (Value::Null, _) => self.say("none", &[]),
            (Value::Array(items), _) if items.is_empty() => self.say("none", &[]),
            (Value::Array(items), _) => {
                self.list(items.iter().map(|it| self.value(name, it)).collect())
            }
            (Value::Object(members), _) => format!("({})", self.members(members.iter())),
            (Value::Bool(flag), _) => self.say(&flag.to_string(), &[]),
            (Value::Number(_), Some(formats)) if is_amount(name, value) => {
                formats.number(&plain(value))
            }
            (Value::String(text), Some(formats)) if let Some(date) = date(text) => {
                formats.date(date)
            }
            _ => as_text(&plain(value)),
        }
    }

    /// "order id: 8841; amount: 5".
    pub(crate) fn members<'v>(
        &self,
        members: impl Iterator<Item = (&'v String, &'v Value)>,
    ) -> String {
        let member = |(name, value): (&String, &Value)| {
            format!("{}: {}", self.title(name), self.value(name, value))
        };
        members.map(member).collect::<Vec<_>>().join("; ")
    }

    /// Whether a message says yes and nothing else, apart from a "please" or a "thanks".
    pub(crate) fn is_yes(&self, message: &str) -> bool {
        if message.len() > 200 {
            return false;
        }
        let text = Text::new(message);
        let mut tokens = text.tokens();
        tokens.retain(|token| !matches!(token.kind, TokenKind::Mark('.' | ',' | '!' | '¡')));
        let words: Vec<_> = tokens.iter().map(|token| token.folded).collect();
        let (mut rest, mut has_yes) = (words.as_slice(), false);
        while !rest.is_empty() {
            let length = |phrases: &mut dyn Iterator<Item = &String>| {
                let fitting = phrases
                    .map(|it| words_in(it))
                    .filter(|it| rest.get(..it.len()).is_some_and(|start| start == it));
                fitting.map(|it| it.len()).max().unwrap_or(0)
            };
            let yes = length(&mut self.books().flat_map(|book| &book.yes));
            let used = yes.max(length(&mut self.books().flat_map(|book| &book.polite)));
            if used == 0 {
                return false;
            }
            (rest, has_yes) = (&rest[used..], has_yes || used == yes);
        }
        has_yes
    }
}

/// A whole number may be an id or a year, whose digits are not grouped, unless its name says otherwise.
fn is_amount(name: &str, number: &Value) -> bool {
    const NAMES: [&str; 8] =
        ["amount", "total", "price", "fee", "balance", "cost", "sum", "refund"];
    plain(number).contains('.') || name.rsplit('_').next().is_some_and(|last| NAMES.contains(&last))
}

/// A person who confirms must know what the write is, so a tool with no title goes by its description.
fn title_of(tool: &Tool) -> String {
    let first =
        tool.description.trim().split_inclusive(['\n']).next().and_then(|it| it.split(". ").next());
    let described =
        first.map(|it| clip(it.trim().trim_end_matches('.'), 120)).filter(|it| !it.is_empty());
    tool.title.clone().or(described).unwrap_or_else(|| tool.name.replace(['_', '.'], " "))
}

#[cfg(test)]
#[test]
fn every_language_has_every_sentence() {
    for (code, book) in BUILT_IN.iter() {
        assert!(
            book.sentences.keys().eq(BUILT_IN["en"].sentences.keys()) && !book.yes.is_empty(),
            "{code}"
        );
        assert!(book.sentences.values().all(|it| it.parse::<Template>().is_ok()), "{code}");
    }
}
