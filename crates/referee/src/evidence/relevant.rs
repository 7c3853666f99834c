//! Whether a source is about what was asked.

use serde_json::Value;

use super::{Cited, Doubt, doubt};
use crate::json::{alternatives, clip, plain};
use crate::text::{Text, same};
use crate::vet::{Checked, Situation};
use crate::{Check, Code};

impl Situation<'_> {
    pub(super) fn check_relevant(&self, cited: &Cited<'_>) -> Checked<Doubt> {
        let id = cited.id;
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
                None => self.match_words(key, ours),
            };
            if check == Check::Fail {
                let why = format!(
                    "`{id}` is about {key} {}, which is not what was asked. Read the right source, or hand off.",
                    clip(&plain(ours), 100)
                );
                return doubt(Check::Fail, Code::Irrelevant, why);
            }
            unchecked |= check == Check::Unchecked;
        }
        if unchecked {
            let why = format!(
                "Nothing shows that `{id}` is what the user means. Ask the user, or hand off."
            );
            return doubt(Check::Unchecked, Code::Irrelevant, why);
        }
        Ok(())
    }

    fn match_words(&self, key: &str, ours: &Value) -> Check {
        let ours: Vec<_> = alternatives(ours).iter().map(Text::of_value).collect();
        let is_ours = |text: &Text| ours.iter().any(|ours| text.has(ours));
        let read_out = |message: &String| {
            let text = Text::new(message);
            [text.labelled_ids(key), text]
        };
        // The latest message mostly settles it, so a long conversation is not read again.
        if self.memory.words.iter().rev().flat_map(read_out).any(|text| is_ours(&text)) {
            return Check::Pass;
        }
        // The user may have moved on from what an earlier message named, so only the latest has rivals.
        let words: Vec<_> = self.memory.words.last().into_iter().flat_map(read_out).collect();
        let is_named = |value: &Text| words.iter().any(|words| words.has(value));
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
