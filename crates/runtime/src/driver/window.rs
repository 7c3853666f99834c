//! Writes the request to a live model, with as much of the conversation as fits.
//!
//! The oldest turns are left out when they would overfill the model's context window or break the
//! run's cap on cost. The referee's memory is not touched, so their sources and writes still count.
//! Sizes are in bytes of the request, since only the provider can count its tokens.

use remitrun_models::{LiveModel, Message, Prepared, Prompt, Usage};

use super::Drive;
use super::small_model::LastTurn;

/// A request seldom has fewer bytes to a token, so this errs towards leaving a turn out.
const FEWEST_BYTES_A_TOKEN: u64 = 3;
/// A request seldom has more bytes to a token, so this errs towards sending it.
const MOST_BYTES_A_TOKEN: u64 = 4;

/// A request that is ready to be sent.
pub(super) struct Question {
    pub(super) prepared: Prepared,
    pub(super) last_turn: Option<LastTurn>,
}

impl Question {
    fn size(&self) -> u64 {
        self.prepared.worst_case().input
    }
}

impl Drive {
    /// The next request. If it has to leave turns out, they stay out of all later ones.
    pub(super) fn question(&mut self, live: &LiveModel) -> Question {
        let dialogue = &self.job.state.dialogue;
        let whole = self.write_question(live, dialogue.sent());
        if self.has_room(0, whole.size()) {
            return whole;
        }
        let bare = self.write_question(live, dialogue.current_turn()).size();
        let history = whole.size().saturating_sub(bare);
        // If the current turn alone breaks the cap, the run stops, and it is no use to lose history.
        if history == 0 || self.has_room(bare, history) || !self.can_afford(bare) {
            return whole;
        }
        // Each cut makes the provider's cache useless. So half of the room is freed at once, and
        // the requests of many turns to come begin alike.
        let starts = dialogue.turn_starts();
        let too_early = starts.partition_point(|start| {
            let size = self.write_question(live, dialogue.sent().split_at(*start).1).size();
            !self.has_room(bare, size.saturating_sub(bare) * 2)
        });
        let Some(start) = starts.get(too_early).or(starts.last()) else { return whole };
        self.job.state.dialogue.leave_out(*start, &self.assistant.instructions);
        self.write_question(live, self.job.state.dialogue.sent())
    }

    /// Whether the request is past a window that the project states. Some servers would cut it in silence.
    pub(super) fn is_past_stated_window(&self, question: &Question) -> bool {
        let stated = self.model().stated_window;
        stated.is_some_and(|window| question.size() / MOST_BYTES_A_TOKEN > window)
    }

    /// Learns that this request was too long. False if it has no earlier turn to leave out.
    pub(super) fn learn_from_refusal(&mut self, live: &LiveModel, question: &Question) -> bool {
        let bare = self.write_question(live, self.job.state.dialogue.current_turn()).size();
        let history = question.size().saturating_sub(bare);
        if history == 0 || !self.can_afford(bare) {
            return false;
        }
        self.narrow_window(bare + history * 3 / 4);
        true
    }

    /// Learns from a reply whether this conversation fills the window sooner than most do.
    pub(super) fn learn_from_usage(&mut self, question: &Question, usage: &Usage) {
        let tokens = usage.total_input();
        // In a short request, the tokens that a provider adds would distort the proportion.
        if let Some(room) = self.input_tokens().filter(|room| tokens > room / 2) {
            self.narrow_window(question.size().saturating_mul(room) / tokens / 10 * 9);
        }
    }

    fn narrow_window(&mut self, size: u64) {
        let model = self.model().name.clone();
        let learned = self.job.state.dialogue.windows.entry(model).or_insert(size);
        *learned = size.min(*learned);
    }

    /// Whether there is room for so much history beside the rest of the request.
    fn has_room(&self, rest: u64, history: u64) -> bool {
        let known = self.input_tokens().map(|tokens| tokens.saturating_mul(FEWEST_BYTES_A_TOKEN));
        let learned = self.job.state.dialogue.windows.get(&self.model().name).copied();
        // The first request of a run must leave some of the budget for those that follow it.
        let margin = if self.job.run().steps().len() == 0 { history / 2 } else { 0 };
        known.into_iter().chain(learned).all(|window| rest + history <= window)
            && self.can_afford(rest + history + margin)
    }

    /// The part of the window that is not kept for the reply, if the window is known.
    fn input_tokens(&self) -> Option<u64> {
        let reply = u64::from(self.assistant.contract.limits.output_tokens);
        self.model().window().map(|window| window - reply.min(window / 2))
    }

    fn can_afford(&self, size: u64) -> bool {
        let (run, contract) = (self.job.run(), &self.assistant.contract);
        let worst_case = Usage::new(size, contract.limits.output_tokens.into());
        contract.limits.cost_usd.is_none()
            || run.can_afford(contract, self.model().worst_cost(&worst_case, run.now()))
    }

    fn write_question(&self, live: &LiveModel, messages: &[Message]) -> Question {
        let (contract, state) = (&self.assistant.contract, &self.job.state);
        let (dialogue, is_small) = (&state.dialogue, self.model().is_small);
        let last_turn = is_small
            .then(|| LastTurn::due(contract, &state.run, &dialogue.context, messages))
            .flatten();
        let output_tokens = contract.limits.output_tokens.into();
        let mut prompt =
            Prompt::new(&dialogue.system, &self.assistant.tools, messages, output_tokens);
        prompt.one_call = is_small;
        prompt.stream = self.sentences.is_some();
        prompt.must_call = contract.answer.is_some();
        if let Some(last) = &last_turn {
            (prompt.system, prompt.messages) = (&last.system, &last.messages);
            prompt.format = Some(&last.schema);
        }
        prompt.assistant = Some(&contract.name);
        Question { prepared: live.prepare(&prompt), last_turn }
    }
}
