//! Finds the replies in a client's history, and writes the messages that Remit adds to the model's.

use std::collections::HashMap;
use std::ops::Range;

use remitrun_base::digest;
use serde_json::{Value, json};

use crate::wire::{list, text};
use crate::{Api, NOTE};

/// A digest of a conversation up to some point.
///
/// Frameworks write a history anew for each request: they drop members, move cache marks, shorten old
/// results and change the system message. So it covers only the user's words, and of each reply the
/// ids of its calls, or else its words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trail {
    /// The digest.
    pub digest: String,
    /// Whether it covers a call's id. If not, other conversations may well have the same trail.
    pub has_calls: bool,
}

impl Trail {
    /// The trail after a reply with these words and calls.
    pub fn after_reply<'a>(&self, words: &str, calls: impl Iterator<Item = &'a str>) -> Self {
        match calls.map(|id| format!("{id},")).collect::<String>() {
            none if none.is_empty() => self.with('t', words),
            ids => self.with('c', &ids),
        }
    }

    fn with(&self, kind: char, words: &str) -> Self {
        let mut text = format!("{}{kind}", self.digest);
        text.extend(words.split_whitespace());
        Self { digest: digest::hex(text), has_calls: self.has_calls || kind == 'c' }
    }
}

#[derive(PartialEq)]
enum Side {
    Model,
    User,
    /// Instructions and results.
    Other,
}

fn side(message: &Value) -> Side {
    let holds_results = || list(&message["content"]).iter().any(|it| it["type"] == "tool_result");
    match (text(&message["role"]), text(&message["type"])) {
        ("assistant", _) | ("", "reasoning" | "mcp_list_tools" | "tool_search_output") => {
            Side::Model
        }
        ("", kind) if kind.ends_with("_call") => Side::Model,
        ("user", _) if !holds_results() => Side::User,
        _ => Side::Other,
    }
}

fn words_of(message: &Value) -> String {
    let parts = list(&message["content"]).iter().flat_map(|it| [&it["text"], &it["refusal"]]);
    [&message["content"], &message["refusal"]].into_iter().chain(parts).map(text).collect()
}

fn calls(message: &Value) -> impl Iterator<Item = &Value> {
    let blocks = list(&message["content"]).iter().filter(|block| block["type"] == "tool_use");
    blocks
        .chain(list(&message["tool_calls"]))
        .chain((message["type"] == "function_call").then_some(message))
}

pub(super) fn call_id(call: &Value) -> &str {
    text(&call[if call["type"] == "function_call" { "call_id" } else { "id" }])
}

/// The ids of the calls in these messages.
pub fn call_ids_in(messages: &[Value]) -> impl Iterator<Item = &str> {
    messages.iter().flat_map(calls).map(call_id)
}

/// Lets `edit` change each text of each result in `messages`. It is told the tool's name, if the call is
/// there or among the `earlier` messages.
pub fn edit_results(
    earlier: &[Value],
    messages: &mut [Value],
    mut edit: impl FnMut(Option<&str>, &mut Value),
) {
    let named = |call: &Value| {
        let name = call["name"].as_str().unwrap_or(text(&call["function"]["name"]));
        (call_id(call).to_owned(), name.to_owned())
    };
    let mut names: HashMap<_, _> = earlier.iter().flat_map(calls).map(named).collect();
    for message in messages {
        names.extend(calls(message).map(named));
        let results = match (text(&message["role"]), text(&message["type"])) {
            ("tool", _) | (_, "function_call_output") => vec![message],
            _ => {
                let blocks =
                    message.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
                blocks.filter(|block| block["type"] == "tool_result").collect()
            }
        };
        for result in results {
            let id = ["tool_call_id", "call_id", "tool_use_id"]
                .iter()
                .find_map(|it| result[it].as_str());
            let name = id.and_then(|id| names.get(id)).map(String::as_str);
            let member = if result.get("output").is_some() { "output" } else { "content" };
            match result.get_mut(member) {
                Some(Value::Array(parts)) => {
                    parts
                        .iter_mut()
                        .filter_map(|part| part.get_mut("text"))
                        .for_each(|it| edit(name, it));
                }
                content => content.into_iter().for_each(|it| edit(name, it)),
            }
        }
    }
}

/// Whether these are one message, and otherwise only instructions.
pub fn is_one_message(messages: &[Value]) -> bool {
    messages.iter().filter(|it| !is_instruction(it)).count() == 1
}

/// The places of a history's replies, each with the trail after it, and then the trail after the whole.
pub fn replies_in(messages: &[Value]) -> (Vec<(Range<usize>, Trail)>, Trail) {
    let (mut replies, mut trail, mut start) = (Vec::new(), Trail::default(), 0);
    for group in messages.chunk_by(|a, b| side(a) == Side::Model && side(b) == Side::Model) {
        let place = start..start + group.len();
        start = place.end;
        match side(&group[0]) {
            Side::Model => {
                let words: String =
                    group.iter().filter(|it| it["type"] != "reasoning").map(words_of).collect();
                trail = trail.after_reply(&words, call_ids_in(group));
                replies.push((place, trail.clone()));
            }
            Side::User => trail = trail.with('u', &words_of(&group[0])),
            Side::Other => {}
        }
    }
    (replies, trail)
}

/// The place of the user's latest message, and its words if it holds nothing else.
pub fn users_words(messages: &[Value]) -> Option<(usize, Option<String>)> {
    let place = messages.iter().rposition(|message| side(message) == Side::User)?;
    let is_text = list(&messages[place]["content"]).iter().all(|part| part["text"].is_string());
    Some((place, is_text.then(|| words_of(&messages[place]))))
}

/// A digest of the user's words in these messages. An application may drop all else between two turns.
pub fn digest_of_user(messages: &[Value]) -> String {
    let words = messages.iter().filter(|message| side(message) == Side::User).map(words_of);
    words.fold(Trail::default(), |trail, words| trail.with('u', &words)).digest
}

/// A digest of the instructions that a conversation begins with.
pub fn digest_of_instructions(system: &Value, messages: &[Value]) -> String {
    let leading = messages.iter().take_while(|message| is_instruction(message)).map(words_of);
    digest::hex(leading.chain([words_of(&json!({ "content": system }))]).collect::<String>())
}

/// Whether the messages of a reply have no call, and end with these words.
pub fn ends_with(reply: &[Value], words: &str) -> bool {
    let packed = |words: &str| words.split_whitespace().collect::<String>();
    let said: String = reply.iter().map(words_of).collect();
    call_ids_in(reply).next().is_none() && packed(&said).ends_with(&packed(words))
}

fn is_instruction(message: &Value) -> bool {
    matches!(text(&message["role"]), "system" | "developer")
}

/// A message in which Remit speaks to the model.
pub fn note(words: &str) -> Value {
    json!({ "role": "user", "content": format!("{NOTE} {words}") })
}

/// The messages that give the model an error for each of these calls.
pub fn results<'a>(api: Api, told: impl Iterator<Item = (&'a str, String)>) -> Vec<Value> {
    let each = told.map(|(id, words)| match api {
        Api::OpenaiChat => json!({ "role": "tool", "tool_call_id": id, "content": words }),
        Api::OpenaiResponses => {
            json!({ "type": "function_call_output", "call_id": id, "output": words })
        }
        Api::AnthropicMessages => {
            json!({ "type": "tool_result", "tool_use_id": id, "content": words, "is_error": true })
        }
    });
    match api {
        Api::AnthropicMessages => {
            vec![json!({ "role": "user", "content": each.collect::<Value>() })]
        }
        Api::OpenaiChat | Api::OpenaiResponses => each.collect(),
    }
}
