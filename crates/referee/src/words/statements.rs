//! Finds the words that say that something has been done, and tells them from offers, questions and denials.

use std::ops::Range;

use super::sentences::{Sentence, looks_like_id};
use super::vocabulary::{Meaning, Role, Vocabulary};
use crate::text::TokenKind;

/// The most words that a statement without a verb has, as in "Order 8841 cancelled."
const LONGEST_HEADLINE: usize = 4;

/// Words that say that a write has been made.
pub(super) struct Statement {
    /// The kind of write, or a tool's own word. With none, any write will do.
    pub(super) kind: Option<String>,
    pub(super) voice: Voice,
    /// The participle's first token. A word with two meanings gives two statements here.
    pub(super) at: usize,
    pub(super) language: usize,
    /// These are ranges of the sentence's tokens. The topic is what the write was done to.
    pub(super) clause: Range<usize>,
    pub(super) topic: Range<usize>,
    /// Where the ids stand that it is about.
    pub(super) scope: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Voice {
    /// "I have cancelled it."
    ByMe,
    /// "It has been cancelled", or "Cancelled successfully."
    Passive,
    /// "It is cancelled."
    State,
}

/// A participle that may be part of a statement.
struct Participle {
    place: Range<usize>,
    language: usize,
    meaning: Meaning,
}

/// `own` holds the words that the contract's tools have beyond the vocabulary.
pub(super) fn find(
    sentence: &Sentence<'_>,
    vocabulary: &Vocabulary,
    own: &[Vec<String>],
) -> Vec<Statement> {
    let known = sentence.phrases.iter().map(|(at, phrase)| Participle {
        place: *at..at + phrase.words.len(),
        language: phrase.language,
        meaning: match &phrase.meaning {
            Meaning::Verb(kind)
                if sentence.ending_at(Role::BeforeVerb, phrase.language, *at).is_some() =>
            {
                Meaning::DoneByMe(Some(kind.clone()))
            }
            meaning => meaning.clone(),
        },
    });
    let is_participle = |it: &Participle| {
        matches!(
            it.meaning,
            Meaning::Done(_)
                | Meaning::DoneByMe(_)
                | Meaning::Role(Role::General | Role::GeneralState)
        )
    };
    let mut participles: Vec<_> = known.filter(is_participle).collect();
    for (words, (at, found)) in own.iter().flat_map(|words| {
        sentence.tokens.windows(words.len()).enumerate().map(move |it| (words, it))
    }) {
        if found.iter().map(|token| token.folded).eq(words) {
            // Nothing says which language a tool's own word is in.
            participles.extend((0..vocabulary.languages.len()).map(|language| Participle {
                place: at..at + words.len(),
                language,
                meaning: Meaning::Done(words.join(" ")),
            }));
        }
    }
    let reader = Reader { sentence, vocabulary };
    participles.into_iter().filter_map(|participle| reader.statement(participle)).collect()
}

struct Reader<'a> {
    sentence: &'a Sentence<'a>,
    vocabulary: &'a Vocabulary,
}

impl Reader<'_> {
    fn statement(&self, Participle { place, language, meaning }: Participle) -> Option<Statement> {
        let sentence = self.sentence;
        let clause = sentence.clause(place.start, language);
        let verb_last = self.vocabulary.languages.get(language)?.verb_last;
        let framed = match &meaning {
            Meaning::DoneByMe(_) => Some((Voice::ByMe, place.start)),
            _ if verb_last => self.auxiliary_in(&clause, &place, language),
            _ => self
                .auxiliary_before(place.start, language)
                .or_else(|| self.shared_auxiliary(&place, language)),
        };
        let is_success = sentence
            .playing(Role::Success, Some(language), clause.clone())
            .any(|it| it.end == place.start || it.start == place.end || framed.is_some());
        let (voice, start) = match framed {
            Some((Voice::State, start)) if is_success => (Voice::Passive, start),
            Some(framed) => framed,
            None if is_success || self.is_headline(&clause, &place, language, &meaning) => {
                (Voice::Passive, place.start)
            }
            None => return None,
        };

        // After "and", a clause with a verb of its own is not under the first one's denial or condition.
        let joined = sentence.playing(Role::Joiner, Some(language), clause.start..start).last();
        let subject = joined
            .filter(|it| self.has_verb(clause.start..it.start, language))
            .map_or(clause.start, |it| it.end);
        let rest = self.rest_of(place.end..clause.end, language);
        let reach = if verb_last { rest.end } else { place.start };
        let is_denied = sentence.has(Role::Denial, language, subject..reach);
        let is_supposed = sentence.has(Role::Condition, language, subject..reach)
            || sentence.has(Role::Condition, language, clause.start..clause.start + 1);
        let is_asked = sentence.tokens.get(clause.end).is_some_and(|end| end.is_mark("?"));
        // "Orders that have been cancelled" only picks some orders out.
        let is_relative = voice != Voice::ByMe
            && start > clause.start + 1
            && sentence.ending_at(Role::Report, language, start).is_some();
        if is_denied || is_supposed || is_asked || is_relative {
            return None;
        }

        let kind = match meaning {
            Meaning::Role(Role::GeneralState) if voice == Voice::ByMe => return None,
            Meaning::Done(kind) => Some(kind),
            Meaning::DoneByMe(kind) => kind,
            _ => None,
        };
        if voice == Voice::State {
            // "Refunds are processed within a week" and "it was booked in May" announce nothing.
            let is_particular = sentence.has(Role::Particular, language, subject..start)
                || sentence.tokens[subject..start].iter().any(looks_like_id);
            let describes =
                kind.as_ref().is_some_and(|kind| self.vocabulary.describing.contains(kind));
            let goes_on = match kind {
                None => sentence.tokens[rest.clone()].iter().any(|it| it.kind == TokenKind::Word),
                Some(_) => [Role::Condition, Role::Duration]
                    .into_iter()
                    .any(|role| sentence.has(role, language, rest.clone())),
            };
            let is_report = start > clause.start + 1
                && sentence.has(Role::Report, language, clause.start..start);
            if !is_particular || describes || goes_on || is_report {
                return None;
            }
        }
        let topic = match voice {
            _ if verb_last => subject..place.start,
            Voice::ByMe => rest.clone(),
            _ if start == subject => rest.clone(),
            // Commas may stand within a long subject, as in "your request for A, B and C".
            _ if !self.has_verb(0..subject, language) => 0..start,
            _ => subject..start,
        };
        Some(Statement {
            kind,
            voice,
            at: place.start,
            language,
            scope: topic.start.min(start)..rest.end,
            topic,
            clause,
        })
    }

    /// Reads backwards from a participle over words such as "have just", and gives where they begin.
    fn auxiliary_before(&self, participle: usize, language: usize) -> Option<(Voice, usize)> {
        let is_idle = |end: usize| {
            [Role::Filler, Role::Success]
                .into_iter()
                .find_map(|role| self.sentence.ending_at(role, language, end))
                .or(self.sentence.sets_off_success(end - 1, language).then(|| end - 1))
        };
        let matched = self.vocabulary.languages.get(language)?.auxiliaries.iter().filter_map(
            |(role, words)| {
                let mut at = participle;
                for word in words.iter().rev() {
                    while self.sentence.tokens.get(at.checked_sub(1)?)?.folded != word {
                        at = is_idle(at)?;
                    }
                    at -= 1;
                }
                Some((voice_of(*role), at, words.len()))
            },
        );
        matched.max_by_key(|(_, _, length)| *length).map(|(voice, start, _)| (voice, start))
    }

    /// In "I have checked it and cancelled it", the second participle has the first one's auxiliary.
    fn shared_auxiliary(&self, place: &Range<usize>, language: usize) -> Option<(Voice, usize)> {
        let sentence = self.sentence;
        let mut at = place.start;
        while let Some(start) = sentence.ending_at(Role::Filler, language, at) {
            at = start;
        }
        let joiner = sentence.ending_at(Role::Joiner, language, at)?;
        let endings = &self.vocabulary.languages.get(language)?.participle_endings;
        let mut earlier = (0..joiner)
            .rev()
            .filter(|at| endings.iter().any(|it| sentence.tokens[*at].folded.ends_with(it)));
        earlier.find_map(|first| {
            let found = self.auxiliary_before(first, language)?;
            (found.0 == Voice::ByMe || first + 1 == joiner).then_some(found)
        })
    }

    /// Where the verb comes last, the auxiliary may stand anywhere in the clause.
    fn auxiliary_in(
        &self,
        clause: &Range<usize>,
        place: &Range<usize>,
        language: usize,
    ) -> Option<(Voice, usize)> {
        [Role::ByMe, Role::Perfect, Role::State].into_iter().find_map(|role| {
            self.sentence.has(role, language, clause.clone()).then(|| (voice_of(role), place.start))
        })
    }

    fn has_verb(&self, range: Range<usize>, language: usize) -> bool {
        [Role::ByMe, Role::Perfect, Role::State]
            .into_iter()
            .any(|role| self.sentence.has(role, language, range.clone()))
    }

    /// Whether the participle announces with no verb, as in "Done!", "Order cancelled" or "Cancelled it for you."
    fn is_headline(
        &self,
        clause: &Range<usize>,
        place: &Range<usize>,
        language: usize,
        meaning: &Meaning,
    ) -> bool {
        let tokens = self.sentence.tokens;
        let words_in = |range: Range<usize>| {
            tokens[range].iter().filter(|it| !matches!(it.kind, TokenKind::Mark(_))).count()
        };
        // After "Status:", in a table or in a list, the word is a value. Before ":" it is a label.
        let is_cell = tokens.iter().any(|it| it.is_mark(":|("))
            || tokens.first().is_some_and(|it| it.is_mark("-•"));
        let has_verb = self.has_verb(clause.clone(), language)
            || tokens[clause.start..place.start]
                .iter()
                .any(|it| matches!(it.folded, "be" | "being" | "been" | "you"));
        // No more than an "Okay," may come before it.
        if is_cell || has_verb || words_in(0..clause.start) > 1 {
            return false;
        }
        let names_write =
            matches!(meaning, Meaning::Done(kind) if !self.vocabulary.describing.contains(kind));
        let is_alone = words_in(clause.clone()) == place.len();
        // With no full stop, "Flights booked" may be a heading.
        let is_closed = tokens
            .get(clause.end)
            .map_or(names_write || is_alone, |end| end.is_mark(".!") || is_alone);
        let closes =
            words_in(place.end..clause.end) == 0 && words_in(clause.clone()) <= LONGEST_HEADLINE;
        let has_object = self.sentence.has(Role::Particular, language, place.end..place.end + 1)
            || tokens.get(place.end + 1).is_some_and(looks_like_id);
        let opens = names_write && words_in(clause.start..place.start) == 0 && has_object;
        is_closed && (closes || opens)
    }

    /// What follows a participle, up to an "and" that does not go on with a list of ids.
    fn rest_of(&self, range: Range<usize>, language: usize) -> Range<usize> {
        let is_id = |at: usize| self.sentence.tokens.get(at).is_some_and(looks_like_id);
        let mut joiners = self.sentence.playing(Role::Joiner, Some(language), range.clone());
        let goes_on_with_verb = |at: usize| self.has_verb(at + 1..range.end.min(at + 3), language);
        range.start
            ..joiners
                .find(|it| !is_id(it.end) || goes_on_with_verb(it.end))
                .map_or(range.end, |it| it.start)
    }
}

fn voice_of(role: Role) -> Voice {
    match role {
        Role::ByMe => Voice::ByMe,
        Role::Perfect => Voice::Passive,
        _ => Voice::State,
    }
}
