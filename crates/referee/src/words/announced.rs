//! Which words announce each of a contract's writes.

use super::vocabulary::{Meaning, Vocabulary};
use crate::text::words_in;
use crate::{Contract, Tool};

/// A tool, with the words that announce it.
pub(super) struct Announced<'c> {
    pub(super) tool: &'c Tool,
    /// Its kinds of write in the vocabulary, and its words that the vocabulary lacks.
    pub(super) kinds: Vec<String>,
    /// Those words alone.
    pub(super) own: Vec<Vec<String>>,
    /// The other words of its name, in the singular. They say what it works on.
    pub(super) objects: Vec<String>,
}

impl<'c> Announced<'c> {
    pub(super) fn all(contract: &'c Contract) -> Vec<Self> {
        contract.tools.values().map(|tool| Self::new(tool, &contract.vocabulary)).collect()
    }

    fn new(tool: &'c Tool, vocabulary: &Vocabulary) -> Self {
        let mut name = name_words(&tool.name);
        let mut announced = Self { tool, kinds: Vec::new(), own: Vec::new(), objects: Vec::new() };
        let kinds_of = |word: &str| -> Vec<String> {
            let verb = |meaning: &Meaning| match meaning {
                Meaning::Verb(kind) => Some(kind.clone()),
                _ => None,
            };
            vocabulary.meanings(word).filter_map(verb).collect()
        };
        // The verb mostly comes first. In `order_cancel` it comes last, and "order" is a noun.
        let is_verb = |word: &String| kinds_of(word).iter().any(|kind| kind != "order");
        let verb = name.iter().position(is_verb).unwrap_or(0);
        let verb = if name.is_empty() { String::new() } else { name.remove(verb) };
        announced.objects = name.iter().map(|word| singular(word).to_owned()).collect();

        if tool.says.is_empty() {
            announced.kinds = kinds_of(&verb);
            if announced.kinds.is_empty() {
                announced.add(&participle(&verb), vocabulary);
            }
            // `refunds.create` and `process_return` are named for their objects.
            if announced.kinds.iter().all(|kind| vocabulary.side_effects.contains(kind))
                || !announced.own.is_empty()
            {
                let named: Vec<_> =
                    announced.objects.iter().flat_map(|word| kinds_of(word)).collect();
                announced.kinds.extend(named);
            }
            let label = name_words(tool.label.as_deref().unwrap_or_default());
            let is_participle = |word: &&String| word.ends_with("ed") || label.len() == 1;
            label.iter().filter(is_participle).for_each(|word| announced.add(word, vocabulary));
        }
        tool.says.iter().for_each(|word| announced.add(word, vocabulary));
        announced
    }

    /// A known word stands for its whole kind, in every language.
    fn add(&mut self, phrase: &str, vocabulary: &Vocabulary) {
        let words = words_in(phrase);
        let joined = words.join(" ");
        let known = vocabulary.meanings(&joined).filter_map(|meaning| match meaning {
            Meaning::Done(kind) | Meaning::Noun(kind) => Some(kind.clone()),
            _ => None,
        });
        let count = self.kinds.len();
        self.kinds.extend(known);
        let is_general = vocabulary.is_general(&joined);
        if self.kinds.len() == count
            && !words.is_empty()
            && (!is_general || !self.tool.says.is_empty())
        {
            self.kinds.push(joined);
            self.own.push(words);
        }
    }
}

/// The words of a name such as `orders.cancelItem`, from its last part to its first.
pub(super) fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for part in name.rsplit('.') {
        let mut after_lower_case = false;
        for c in part.chars() {
            if c.is_uppercase() && after_lower_case {
                spaced.push(' ');
            }
            after_lower_case = c.is_lowercase();
            spaced.extend(c.to_lowercase());
        }
        spaced.push(' ');
    }
    spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

pub(super) fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|rest| !rest.ends_with('s')).unwrap_or(word)
}

/// The regular English participle. A tool with another needs `says`.
fn participle(verb: &str) -> String {
    match verb.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ied"),
        None => format!("{}ed", verb.strip_suffix('e').unwrap_or(verb)),
    }
}
