//! Where in a script a request stands.

use remitrun_base::recorded::{Message, Sent};

use crate::wire::serve::Request;
use crate::{NOTE, Stub};

/// The tools whose absence turns a finishing turn into text.
const FINISHING: [&str; 4] = ["answer", "clarify", "decline", "hand_off"];

#[derive(Default)]
pub(super) struct Place {
    /// The user's last message, and the one before it.
    pub(super) message: Option<String>,
    pub(super) previous: Option<String>,
    /// The model's turns since that message, and before it.
    pub(super) replies: usize,
    pub(super) earlier_replies: usize,
    /// The script and reply that the request continues.
    pub(super) continues: Option<(usize, usize)>,
}

impl Place {
    /// Also gives the request the finishing tools that its thread was created with.
    pub(super) fn of(request: &mut Request<'_>, stub: &Stub) -> Self {
        let mut place = Self::default();
        let mut is_in_reply = false;
        for message in &request.history {
            let is_models = matches!(message, Message::Reply(_));
            place.replies += usize::from(is_models && !is_in_reply);
            is_in_reply = is_models;
            if let Message::Sent(sent) = message {
                place.hear(sent, stub);
            }
        }
        if let Some((script, played, tools)) = request.continues.and_then(read_id) {
            place.continues = Some((script, played));
            request.tools.extend(FINISHING.into_iter().filter(|tool| tools.contains(tool)));
            if place.message.is_none() {
                (place.earlier_replies, place.replies) = (played.saturating_add(1), 0);
            }
        }
        place
    }

    /// Takes in what a user said, unless it is only a note of Remit's. Text beside a result is
    /// usually a framework's, so it counts only if a script is waiting for it.
    fn hear(&mut self, sent: &Sent, stub: &Stub) {
        let pieces = sent.words.iter().flatten().map(String::as_str);
        let pieces: Vec<_> = pieces.filter(|words| !words.starts_with(NOTE)).collect();
        let words = pieces.join("\n");
        let has_script = || !stub.candidates(None, &words, self.message.as_deref()).is_empty();
        if !pieces.is_empty() && (sent.results.is_empty() || has_script()) {
            self.previous = self.message.replace(words);
            self.earlier_replies += std::mem::take(&mut self.replies);
        }
    }
}

/// The stand-in keeps no state, so a reply's id holds all that a later request may leave out.
pub(super) fn reply_id(request: &Request<'_>, script: usize, played: usize) -> String {
    let kept = FINISHING.iter().filter(|tool| request.is_thread && request.tools.contains(tool));
    kept.fold(format!("remit_{script}_{played}"), |id, tool| format!("{id}_{tool}"))
}

fn read_id(id: &str) -> Option<(usize, usize, &str)> {
    let mut fields = id.split_once("_remit_")?.1.splitn(3, '_');
    let (script, played) = (fields.next()?.parse().ok()?, fields.next()?.parse::<u32>().ok()?);
    Some((script, played as usize, fields.next().unwrap_or_default()))
}
