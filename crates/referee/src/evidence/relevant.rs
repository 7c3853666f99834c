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
        // The user may have moved on from what an earlier message named, so only the latest has rivals.
        let mut messages = self.memory.words.iter().rev().map(read_out);
        let latest = messages.next().into_iter().flatten().collect::<Vec<_>>();
        if latest.iter().any(is_ours) {
            return Check::Pass;
        }
        let is_named = |value: &Text| latest.iter().any(|words| words.has(value));
        let read = self.memory.sources.values().filter_map(|source| source.about.get(key));
        let mut subjects =
            self.contract.catalogs.values().flat_map(|catalog| catalog.subjects(key));
        let names_known = subjects.any(is_named)
            || read.flat_map(alternatives).any(|known| is_named(&Text::of_value(known)));
        if messages.flatten().any(|text| is_ours(&text)) {
            return if names_known { Check::Unchecked } else { Check::Pass };
        }
        let has_shape = |ours| latest.iter().any(|words| words.rival_shape(ours, key).is_some());
        if names_known || ours.iter().any(has_shape) { Check::Fail } else { Check::Unchecked }
    }
}
