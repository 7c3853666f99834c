//! Whether a source is about what was asked.

use serde_json::Value;

use super::{Cited, Judged};
use crate::json::{alternatives, clip, plain};
use crate::text::{Text, same};
use crate::vet::Situation;
use crate::{Check, code};

impl Situation<'_> {
    pub(super) fn check_relevant(&self, cited: &Cited<'_>) -> Judged {
        let id = cited.id;
        let mut words = None;
        let mut unchecked = cited.source.about.is_empty();
        for (key, ours) in &cited.source.about {
            let check = match self.request.input.get(key).filter(|asked| !asked.is_null()) {
                Some(asked)
                    if alternatives(ours)
                        .iter()
                        .any(|ours| alternatives(asked).iter().any(|asked| same(ours, asked))) =>
                {
                    Check::Pass
                }
                Some(_) => Check::Fail,
                None => {
                    let words = words.get_or_insert_with(|| {
                        self.memory.words.iter().map(|words| Text::new(words)).collect::<Vec<_>>()
                    });
                    self.match_words(words, key, ours)
                }
            };
            if check == Check::Fail {
                let why = format!(
                    "`{id}` is about {key} {}, which is not what was asked. Read the right source, or hand off.",
                    clip(&plain(ours), 100)
                );
                return Judged::new(Check::Fail, code::IRRELEVANT, why);
            }
            unchecked |= check == Check::Unchecked;
        }
        if unchecked {
            let why = format!(
                "Nothing shows that `{id}` is what the user means. Ask the user, or hand off."
            );
            return Judged::new(Check::Unchecked, code::IRRELEVANT, why);
        }
        Judged::PASS
    }

    fn match_words(&self, words: &[Text], key: &str, ours: &Value) -> Check {
        let is_named = |value: &Text| words.iter().any(|words| words.has(value));
        let ours: Vec<_> = alternatives(ours).iter().map(Text::of_value).collect();
        if ours.iter().any(is_named) {
            return Check::Pass;
        }
        let read = self
            .memory
            .sources
            .values()
            .filter_map(|source| source.about.get(key))
            .flat_map(alternatives);
        let names_rival = ours
            .iter()
            .any(|ours| words.iter().any(|words| words.rival_shape(ours, key).is_some()))
            || self
                .contract
                .catalogs
                .values()
                .flat_map(|catalog| catalog.subjects(key))
                .any(is_named)
            || read.map(Text::of_value).any(|known| is_named(&known));
        if names_rival { Check::Fail } else { Check::Unchecked }
    }
}
