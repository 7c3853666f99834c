//! Decides what recorded messages mean for a run, and above all which of them start one.

use std::collections::HashSet;

use regex::Regex;
use remitrun_base::recorded::{Mark, Message, Reply, Sent};

use super::{Entry, failure};
use crate::{Call, FINISHING_TOOLS};

/// The entries of a conversation. A result that matches one of `failures` is a failure.
pub fn entries(messages: Vec<Message>, final_tools: &[String], failures: &[Regex]) -> Vec<Entry> {
    let names = final_tools.iter().map(String::as_str).chain(FINISHING_TOOLS);
    let mut walk = Walk { final_tools: names.collect(), failures, ..Walk::default() };
    for message in messages {
        match message {
            Message::Instructions(text) => walk.entries.push(Entry::Instructions(text)),
            Message::Sent(sent) => walk.add_sent(sent),
            Message::Reply(reply) => walk.add_reply(reply),
        }
    }
    walk.entries
}

#[derive(Default)]
struct Walk<'a> {
    entries: Vec<Entry>,
    final_tools: HashSet<&'a str>,
    failures: &'a [Regex],
    /// The ids of the latest reply's calls that give a final answer.
    final_calls: HashSet<String>,
}

impl Walk<'_> {
    fn add_reply(&mut self, Reply { text, calls }: Reply) {
        if calls.is_empty() {
            self.entries.extend(text.map(|(index, text)| Entry::Text(index, text)));
            return;
        }
        self.entries.extend(text.map(|(index, text)| Entry::Aside(index, text)));
        let finals = calls.iter().filter(|call| self.final_tools.contains(call.tool.as_str()));
        self.final_calls = finals.map(|call| call.id.clone()).collect();
        let calls = calls.into_iter().map(|call| {
            (call.message, Call { id: call.id, tool: call.tool, arguments: call.arguments })
        });
        self.entries.push(Entry::Calls(calls.collect()));
    }

    /// While the model waits for results, nobody asks the user. So text that comes with a result is
    /// the framework's, and must neither renew the limits nor count as the user's words. Only once
    /// a final answer has been accepted can the user's next message share a message with results.
    fn add_sent(&mut self, Sent { results, words, notes }: Sent) {
        let mut is_users_turn = results.is_empty();
        // With no result, a read gives no source and a write counts as done, which is the safe
        // reading of a call that was interrupted.
        for result in results.into_iter().filter(|result| result.mark != Mark::Interrupted) {
            let has_failed = failure::is_failure(&result, self.failures);
            is_users_turn |= !has_failed && self.final_calls.contains(&result.id);
            self.entries.push(Entry::Result(result.id, (!has_failed).then_some(result.record)));
            if has_failed && !failure::quotes_a_rejection(&result.text) {
                self.entries.push(Entry::Error(result.text));
            }
        }
        self.entries.extend(notes.into_iter().map(Entry::Note));
        // An agent hands the rejection of a text back as a message. It quotes the very figures that lack a source.
        let entry = |words: String| match is_users_turn && !crate::words::is_rejection(&words) {
            true => Entry::User(words),
            false => Entry::Note(words),
        };
        self.entries.extend(words.map(|words| entry(words.join("\n"))));
    }
}
