//! Tells the watcher of the sentences that the referee lets out while a reply is written.

use remitrun_models::Reply;
use remitrun_referee::{Release, Sentences};

use super::{Drive, Event, Watcher};

impl Drive {
    /// Has the watcher told of a reply's text, a checked sentence at a time, if the contract allows that.
    pub fn streaming(mut self) -> Self {
        self.sentences = self.assistant.contract.streams_text().then(Sentences::default);
        self
    }

    /// Hands the referee a reply, and tells the watcher what stands of its text.
    pub(super) fn propose_and_release(&mut self, reply: Reply, watcher: &Watcher<'_>) {
        let has_calls = !reply.calls.is_empty() && !reply.cut_off;
        if let Some(sentences) = self.sentences.as_mut().filter(|_| has_calls).map(std::mem::take) {
            tell(
                watcher,
                sentences.close_aside(self.job.run(), &self.assistant.contract, &reply.text),
            );
        }
        self.propose(reply);
        self.close_sentences(watcher);
    }

    /// Ends the text of a reply, or withdraws that of a request which gave none.
    pub(super) fn close_sentences(&mut self, watcher: &Watcher<'_>) {
        if let Some(sentences) = self.sentences.as_mut().map(std::mem::take) {
            tell(watcher, sentences.close_reply(self.job.run(), &self.assistant.contract));
        }
    }
}

pub(super) fn tell(watcher: &Watcher<'_>, releases: Vec<Release>) {
    for release in &releases {
        watcher(match release {
            Release::Text(text) => Event::Text(text),
            Release::Retract => Event::Retract,
        });
    }
}
