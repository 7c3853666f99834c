//! The words with which each language says that something has been done. They are data.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use serde::Deserialize;

use crate::text::{Token, words_in};

const BUILT_IN: [(&str, &str); 4] = [
    ("en", include_str!("../../data/words/en.json")),
    ("de", include_str!("../../data/words/de.json")),
    ("fr", include_str!("../../data/words/fr.json")),
    ("es", include_str!("../../data/words/es.json")),
];

/// Defines [`Words`], whose members are lists of phrases, and [`Role`], with one variant for each.
macro_rules! roles {
    ($($(#[$doc:meta])* $member:ident: $role:ident,)*) => {
        /// One language's words, as a file gives them. A project's are added to the built-in ones.
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Words {
            $($(#[$doc])* $member: Vec<String>,)*
            /// Whether the participle ends its clause, far from the auxiliary verb, as in German.
            verb_last: bool,
            /// Pairs of an ending and what replaces it, for a participle's other forms.
            forms: Vec<(String, String)>,
            /// The same for forms that need no auxiliary verb, as "cancelé" does. The first that fits counts.
            own_forms: Vec<(String, String)>,
            /// How any participle ends.
            participle_endings: Vec<String>,
            /// Each kind of write, under a name that all languages share.
            writes: BTreeMap<String, Kind>,
        }

        /// What a phrase does in a sentence.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Role { $($role,)* }

        impl Words {
            fn phrases(&self) -> impl Iterator<Item = (Role, &Vec<String>)> {
                [$((Role::$role, &self.$member)),*].into_iter()
            }
        }
    };
}

roles! {
    /// What leads up to a participle when the speaker did it: "I have".
    by_me: ByMe,
    /// The same when it has just been done: "has been".
    perfect: Perfect,
    /// The same when it may be only a description: "is", "was".
    state: State,
    /// What may stand among those words: "just".
    fillers: Filler,
    /// What makes any participle a statement of action: "successfully".
    success: Success,
    denials: Denial,
    /// What makes a clause a condition, a promise or someone else's word: "once", "will".
    conditions: Condition,
    /// What makes a description a report: "I see".
    reports: Report,
    /// What begins a new clause: "but".
    breaks: Break,
    joiners: Joiner,
    /// What shows that a subject is one particular thing: "your".
    particular: Particular,
    /// What makes a plain verb a statement: "was able to".
    before_verb: BeforeVerb,
    /// What announces a rounded amount: "about".
    about: About,
    /// What can be completed without a write: "search".
    not_writes: NotWrite,
    /// What any write may alter: "status".
    neutral: Neutral,
    /// What leads up to an example: "such as".
    examples: Example,
    /// What leads up to an id: "reference".
    id_labels: IdLabel,
    /// Units of time: "hours".
    durations: Duration,
    /// Participles that fit any write: "processed".
    general: General,
    /// The same, where "I have …" would mean something else: "confirmed".
    general_states: GeneralState,
}

/// The words for one kind of write.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Kind {
    /// Words in a tool's name that show it to be of this kind.
    verbs: Vec<String>,
    done: Vec<String>,
    nouns: Vec<String>,
    /// Further words with which a record shows that it has happened, such as "shipped".
    states: Vec<String>,
    /// Kinds that stand in for this one where no tool is of it: deleting an event cancels it.
    akin: Vec<String>,
    /// Whether "is …" and "was …" mostly describe a record, as "was booked in May" does.
    describes: bool,
    /// Whether other writes bring it about too, as a cancellation does a refund.
    side_effect: bool,
}

/// What a phrase can mean.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Meaning {
    Role(Role),
    /// The participle of a kind of write.
    Done(String),
    /// A verb that says by itself that the speaker made that write, or any write if none is named.
    DoneByMe(Option<String>),
    Noun(String),
    Verb(String),
    State(String),
}

#[derive(Debug)]
pub(super) struct Phrase {
    pub(super) words: Vec<String>,
    /// Its place in [`Vocabulary::languages`].
    pub(super) language: usize,
    pub(super) meaning: Meaning,
}

#[derive(Debug, Default)]
pub(super) struct Language {
    code: String,
    pub(super) verb_last: bool,
    pub(super) participle_endings: Vec<String>,
    /// The phrases that lead up to a participle. Fillers may stand among their words.
    pub(super) auxiliaries: Vec<(Role, Vec<String>)>,
    forms: Vec<(String, String)>,
    own_forms: Vec<(String, String)>,
}

/// The words of every language, ready to be looked up. A text is read with all of them at once.
#[derive(Debug, Default)]
pub struct Vocabulary {
    pub(super) languages: Vec<Language>,
    /// By their first word.
    phrases: HashMap<String, Vec<Phrase>>,
    pub(super) describing: Vec<String>,
    pub(super) side_effects: Vec<String>,
    /// Pairs of a kind and one that stands in for it.
    pub(super) akin: Vec<(String, String)>,
}

impl Vocabulary {
    /// The words that come with Remit.
    pub fn built_in() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Vocabulary>> = LazyLock::new(|| Vocabulary::with([]));
        SHARED.clone()
    }

    /// The built-in words and a project's own, each with the code of its language.
    pub fn with(added: impl IntoIterator<Item = (String, Words)>) -> Arc<Self> {
        // A test shows that each built-in file is read whole.
        let built_in = BUILT_IN
            .map(|(code, file)| (code.to_owned(), serde_json::from_str(file).unwrap_or_default()));
        let mut vocabulary = Self::default();
        built_in.into_iter().chain(added).for_each(|(code, words)| vocabulary.add(code, &words));
        Arc::new(vocabulary)
    }

    fn add(&mut self, code: String, words: &Words) {
        let known = self.languages.iter().position(|language| language.code == code);
        let number = known.unwrap_or_else(|| {
            self.languages.push(Language { code, ..Language::default() });
            self.languages.len() - 1
        });
        let language = &mut self.languages[number];
        language.verb_last |= words.verb_last;
        language
            .participle_endings
            .extend(words.participle_endings.iter().flat_map(|it| words_in(it)));
        language.forms.extend_from_slice(&words.forms);
        language.own_forms.extend_from_slice(&words.own_forms);

        let mut entries: Vec<(String, Meaning)> = Vec::new();
        for (role, phrases) in words.phrases() {
            for phrase in phrases {
                entries.push((phrase.clone(), Meaning::Role(role)));
                if matches!(role, Role::General | Role::GeneralState) {
                    entries.extend(
                        inflect(phrase, &language.forms).map(|it| (it, Meaning::Role(role))),
                    );
                }
                if matches!(role, Role::ByMe | Role::Perfect | Role::State) {
                    language.auxiliaries.push((role, words_in(phrase)));
                }
                if role == Role::General {
                    let own = inflect(phrase, &language.own_forms).take(1);
                    entries.extend(own.map(|it| (it, Meaning::DoneByMe(None))));
                }
            }
        }
        for (name, kind) in &words.writes {
            for done in &kind.done {
                let forms = inflect(done, &language.forms).chain([done.clone()]);
                entries.extend(forms.map(|it| (it, Meaning::Done(name.clone()))));
                let own = inflect(done, &language.own_forms).take(1);
                entries.extend(own.map(|it| (it, Meaning::DoneByMe(Some(name.clone())))));
            }
            entries.extend(kind.nouns.iter().map(|it| (it.clone(), Meaning::Noun(name.clone()))));
            entries.extend(kind.verbs.iter().map(|it| (it.clone(), Meaning::Verb(name.clone()))));
            entries.extend(kind.states.iter().map(|it| (it.clone(), Meaning::State(name.clone()))));
            self.akin.extend(kind.akin.iter().map(|it| (name.clone(), it.clone())));
            self.describing.extend(kind.describes.then(|| name.clone()));
            self.side_effects.extend(kind.side_effect.then(|| name.clone()));
        }
        for (phrase, meaning) in entries {
            let words = words_in(&phrase);
            if let Some(first) = words.first().cloned() {
                self.phrases.entry(first).or_default().push(Phrase {
                    words,
                    language: number,
                    meaning,
                });
            }
        }
    }

    /// The phrases that begin at the first of these tokens.
    pub(super) fn at<'v>(&'v self, tokens: &[Token<'_>]) -> impl Iterator<Item = &'v Phrase> {
        let phrases = tokens.first().and_then(|first| self.phrases.get(first.folded));
        phrases.into_iter().flatten().filter(move |phrase| {
            let found = tokens.get(..phrase.words.len()).unwrap_or_default();
            found.iter().map(|token| token.folded).eq(&phrase.words)
        })
    }

    /// What one word means by itself.
    pub(super) fn meanings(&self, word: &str) -> impl Iterator<Item = &Meaning> {
        let phrases = self.phrases.get(word).into_iter().flatten();
        phrases.filter(|phrase| phrase.words.len() == 1).map(|phrase| &phrase.meaning)
    }

    /// Whether it is a participle that fits any write.
    pub(super) fn is_general(&self, word: &str) -> bool {
        self.plays(word, Role::General) || self.plays(word, Role::GeneralState)
    }

    pub(super) fn plays(&self, word: &str, role: Role) -> bool {
        self.meanings(word).any(|meaning| *meaning == Meaning::Role(role))
    }
}

fn inflect<'a>(word: &'a str, forms: &'a [(String, String)]) -> impl Iterator<Item = String> + 'a {
    forms
        .iter()
        .filter_map(move |(ending, other)| Some(format!("{}{other}", word.strip_suffix(ending)?)))
}

#[cfg(test)]
#[test]
fn every_built_in_file_is_read_whole() {
    for (code, file) in BUILT_IN {
        let words: Words =
            serde_json::from_str(file).unwrap_or_else(|error| panic!("{code}: {error}"));
        assert!(words.phrases().all(|(_, phrases)| !phrases.is_empty()), "{code}");
    }
}
