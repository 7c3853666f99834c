//! Whether each statement of action is borne out by a write that is known to have succeeded.

use super::announced::{Announced, singular};
use super::known::{Known, shape, squeezed};
use super::sentences::{Sentence, looks_like_id};
use super::statements::{self, Statement, Voice};
use super::vocabulary::{Meaning, Role};
use super::{NO_WRITE, Reading};
use crate::text::{Text, Token, TokenKind};
use crate::vet::{Checked, Rejection, Situation};
use crate::{Code, Effect, Part};

/// How many of the sources that show a state are compared with one statement, the latest first.
const MOST_SOURCES: usize = 64;

impl Situation<'_> {
    pub(super) fn check_actions(&self, reading: &Reading<'_>, known: &Known) -> Checked {
        let tools = Announced::all(self.contract);
        let writes = tools.iter().filter(|it| it.tool.effect == Effect::Write);
        let own: Vec<_> = writes.flat_map(|it| it.own.iter().cloned()).collect();
        let mut false_words = Vec::new();
        for sentence in &reading.sentences {
            let judge = Judge { situation: self, sentence, known, tools: &tools };
            let found = statements::find(sentence, &self.contract.vocabulary, &own);
            let sound: Vec<_> =
                found.iter().filter(|it| judge.is_borne_out(it)).map(|it| it.at).collect();
            let mut unsupported = found.iter().filter(|statement| !sound.contains(&statement.at));
            false_words.extend(
                unsupported.next().map(|it| reading.quote(&sentence.tokens[it.clause.clone()])),
            );
        }
        if false_words.is_empty() {
            return Ok(());
        }
        let why = format!(
            "{NO_WRITE} {}. Make the call first, or say what is really so.",
            super::quoted(&false_words)
        );
        Err(Rejection::of_words(Code::UnsupportedAction, why, false_words))
    }
}

struct Judge<'a> {
    situation: &'a Situation<'a>,
    sentence: &'a Sentence<'a>,
    known: &'a Known,
    tools: &'a [Announced<'a>],
}

impl<'a> Judge<'a> {
    fn is_borne_out(&self, statement: &Statement) -> bool {
        let vocabulary = &self.situation.contract.vocabulary;
        let is_about = |role| self.sentence.has(role, statement.language, statement.topic.clone());
        let kind = match &statement.kind {
            None if is_about(Role::NotWrite) => return true,
            None => self.kind_named_by_noun(statement),
            Some(_) if is_about(Role::Neutral) => None,
            Some(kind) => Some(kind.as_str()),
        };
        if statement.voice != Voice::ByMe
            && (self.is_history(statement, kind) || self.is_reported(statement, kind))
        {
            return true;
        }
        let Some(kind) = kind else { return self.latest_write_bears_out(statement) };

        let (writes, others): (Vec<_>, Vec<_>) =
            self.of_kind(kind).partition(|it| it.tool.effect == Effect::Write);
        let is_side_effect = vocabulary.side_effects.iter().any(|it| it == kind);
        if writes.is_empty() {
            let akin = vocabulary.akin.iter().filter(|(own, _)| own == kind);
            let akin = akin.flat_map(|(_, other)| self.of_kind(other));
            if self.was_written(statement, &akin.collect::<Vec<_>>()) {
                return true;
            }
            // A tool that hands over to a person need not be a write.
            let has_run = |it: &&Announced<'_>| {
                self.known.ran.contains(&it.tool.name)
                    || self.situation.facts.tools.contains(&it.tool.name)
            };
            return others.iter().any(has_run)
                || (is_side_effect && self.latest_write_bears_out(statement));
        }
        // "Your address has been changed" needs the tool for addresses, where several change things.
        let fit = |it: &Announced<'_>| self.overlap(it, statement);
        let best = writes.iter().map(|it| fit(it)).max().unwrap_or_default();
        // `send_certificate` does not own "an email has been sent".
        let is_another_matter = is_side_effect
            && best == 0
            && writes.iter().all(|it| {
                it.tool.says.is_empty()
                    && !it.objects.is_empty()
                    && !it.objects.iter().any(|it| it == kind)
            })
            && !["refund", "pay"].contains(&kind);
        let fitting: Vec<_> = writes.into_iter().filter(|it| fit(it) == best).collect();
        self.was_written(statement, &fitting)
            || (is_another_matter && self.latest_write_bears_out(statement))
    }

    /// "It was paid on 5 October" tells of the past. The check on figures holds that date to a source.
    fn is_history(&self, statement: &Statement, kind: Option<&str>) -> bool {
        let describing = &self.situation.contract.vocabulary.describing;
        let today = Text::new(&self.situation.now.strftime("%B %-d; %F").to_string());
        let today: Vec<_> = today.tokens().iter().filter_map(Token::day).collect();
        // A date with no year is counted in a year of its own, so it is compared with today in that year.
        let is_past =
            |day: i64| today.iter().min_by_key(|it| (*it - day).abs()).is_some_and(|it| day < *it);
        let mut days = self.sentence.tokens[statement.clause.clone()].iter().filter_map(Token::day);
        (statement.voice == Voice::State || describing.iter().any(|it| Some(it.as_str()) == kind))
            && days.any(is_past)
    }

    fn of_kind<'k>(&self, kind: &'k str) -> impl Iterator<Item = &'a Announced<'a>> + use<'a, 'k> {
        self.tools.iter().filter(move |it| it.kinds.iter().any(|own| own == kind))
    }

    /// "The cancellation has been processed" announces a cancellation, if a tool makes those.
    fn kind_named_by_noun(&self, statement: &Statement) -> Option<&'a str> {
        let nouns = self.sentence.phrases.iter().filter(|(at, _)| statement.topic.contains(at));
        let known = nouns.filter_map(|(_, phrase)| match &phrase.meaning {
            Meaning::Noun(kind) => Some(kind.as_str()),
            _ => None,
        });
        let words = self.sentence.tokens[statement.topic.clone()].iter().map(|token| token.folded);
        let is_own =
            |word: &&str| self.tools.iter().flat_map(|it| &it.own).any(|own| own == &[*word]);
        known
            .chain(words.filter(is_own))
            .find(|kind| self.of_kind(kind).any(|it| it.tool.effect != Effect::Read))
    }

    /// How many words of the tool's name stand in the statement's topic.
    fn overlap(&self, tool: &Announced<'_>, statement: &Statement) -> usize {
        let topic = &self.sentence.tokens[statement.topic.clone()];
        tool.objects
            .iter()
            .filter(|object| topic.iter().any(|it| singular(it.folded) == *object))
            .count()
    }

    fn latest_write_bears_out(&self, statement: &Statement) -> bool {
        let writes: Vec<_> =
            self.tools.iter().filter(|it| it.tool.effect == Effect::Write).collect();
        !self.situation.memory.latest_write_stands && self.was_written(statement, &writes)
    }

    /// Whether one of these tools has succeeded, on each record that the statement names.
    fn was_written(&self, statement: &Statement, tools: &[&Announced<'_>]) -> bool {
        let done: Vec<_> =
            tools.iter().filter_map(|it| self.known.written.get(&it.tool.name)).collect();
        let is_covered = |(at, id): (usize, &Token<'_>)| {
            let id_text = squeezed(id.folded);
            if done.iter().any(|it| it.targets.contains(&id_text)) {
                return true;
            }
            if tools.iter().any(|it| self.is_record_of(it, &id_text)) {
                return false;
            }
            // A bare number may be anything, unless a word before it says that it names a record.
            let before = self.sentence.tokens.get(at.wrapping_sub(1)).map(|it| singular(it.folded));
            let is_name = id.kind == TokenKind::Word
                || id.is_numbered
                || tools
                    .iter()
                    .any(|it| it.objects.iter().any(|object| Some(object.as_str()) == before));
            let could_be_target =
                is_name && done.iter().any(|it| it.shapes.contains(&shape(&id_text)));
            !could_be_target || done.iter().any(|it| it.mentioned.contains(&id_text))
        };
        !done.is_empty() && self.ids(statement).all(is_covered)
    }

    fn ids(&self, statement: &Statement) -> impl Iterator<Item = (usize, &'a Token<'a>)> + use<'a> {
        let tokens = self.sentence.tokens;
        statement.scope.clone().map(move |at| (at, &tokens[at])).filter(|(_, it)| looks_like_id(it))
    }

    /// Whether a source has been read that this tool would alter, if it were given this id.
    fn is_record_of(&self, tool: &Announced<'_>, id: &str) -> bool {
        let Some(template) = &tool.tool.changes else { return false };
        let fill = |part: &Part| match part {
            Part::Text(text) => squeezed(text),
            Part::Hole(_) => id.to_owned(),
        };
        self.known.records.contains(&template.parts().iter().map(fill).collect::<String>())
    }

    /// Whether a source shows the state that the words report, for the record that they are about.
    fn is_reported(&self, statement: &Statement, kind: Option<&str>) -> bool {
        let clause = &self.sentence.tokens[statement.clause.clone()];
        let words = clause.iter().map(|it| it.folded).filter(|_| kind.is_none());
        let states = kind
            .into_iter()
            .chain(words.filter(|it| self.situation.contract.vocabulary.is_general(it)));
        let sources: Vec<_> =
            states.flat_map(|state| self.known.showing(state).take(MOST_SOURCES)).collect();
        let ids: Vec<_> = self.ids(statement).map(|(_, id)| squeezed(id.folded)).collect();
        if !ids.is_empty() {
            return ids.iter().all(|id| sources.iter().any(|source| source.ids.contains(id)));
        }
        // A cancelled flight does not show that "your reservation has been cancelled".
        let topic: Vec<_> = self.sentence.tokens[statement.topic.clone()]
            .iter()
            .map(|it| singular(it.folded))
            .collect();
        let objects =
            kind.into_iter().flat_map(|kind| self.of_kind(kind)).flat_map(|it| &it.objects);
        let named: Vec<_> = objects.filter(|object| topic.contains(&object.as_str())).collect();
        // Nor does one processed order show that anything else "has been processed".
        if kind.is_none() {
            return sources
                .iter()
                .any(|it| it.subjects.iter().any(|it| topic.last() == Some(&it.as_str())));
        }
        sources
            .iter()
            .any(|source| named.is_empty() || named.iter().any(|it| source.subjects.contains(it)))
    }
}
