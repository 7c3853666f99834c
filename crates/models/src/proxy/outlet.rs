//! What a client is sent of a reply.
//!
//! The provider's bytes are held until the reply has been judged, and then go out as they came. Only
//! sentences that have passed go out sooner. If their reply is then rejected, the next one follows
//! them in the same stream, so its events are renumbered.

use remitrun_base::events::Events;
use serde_json::{Value, json};

use super::events::{self, Event};
use super::{Asked, Refusal, Whole};
use crate::Api;
use crate::wire::serve::with;
use crate::wire::{list, parse, text};

/// What parts the sentences of a rejected reply from the next reply's.
const BREAK: &str = "\n\n";

/// One response to a client, which may take several replies of the provider.
pub struct Outlet {
    api: Api,
    streams: bool,
    wants_usage: bool,
    held: Held,
    /// The id with which the client's stream has begun.
    id: Option<String>,
    /// The blocks or items that the client has of earlier replies, and the words in them.
    earlier: Vec<Value>,
    earlier_words: String,
    /// How many events the client has been sent.
    count: u64,
}

/// The provider's current reply.
#[derive(Default)]
struct Held {
    plain: Vec<u8>,
    splitter: Option<Events>,
    events: Vec<Event>,
    is_over: bool,
    /// The first event with words, and its place among the events.
    first_words: Option<(usize, Value)>,
    /// Whether no further words may go out early.
    is_shut: bool,
    /// The blocks or items before the words, once they have gone out.
    leading: Vec<Value>,
    sent: String,
    error: Option<Value>,
}

impl Outlet {
    /// An outlet that has sent nothing.
    pub fn new(asked: &Asked) -> Self {
        let (held, id, earlier, earlier_words, count) = Default::default();
        let (api, streams, wants_usage) = (asked.api, asked.streams(), asked.wants_usage);
        Self { api, streams, wants_usage, held, id, earlier, earlier_words, count }
    }

    /// The id under which the client knows the reply, if its stream has begun.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The words that the client has of replies that were rejected.
    pub fn earlier_words(&self) -> &str {
        &self.earlier_words
    }

    /// The items that the client has of those replies.
    pub fn earlier_items(&self) -> &[Value] {
        &self.earlier
    }

    /// Holds more of the provider's body, and gives the words in it that could go out early.
    pub fn hold(&mut self, chunk: &[u8]) -> String {
        let held = &mut self.held;
        if held.splitter.is_none() && held.plain.is_empty() {
            match chunk.trim_ascii_start().first() {
                None => return String::new(),
                Some(b'{' | b'[') => {}
                Some(_) => held.splitter = Some(Events::default()),
            }
        }
        let Some(splitter) = &mut held.splitter else {
            held.plain.extend_from_slice(chunk);
            return String::new();
        };
        let mut words = String::new();
        for event in splitter.push(chunk) {
            if !held.is_over {
                words += &held.take(self.api, Event { name: event.name, data: event.data });
            }
        }
        words
    }

    /// The events that give the client a sentence which has passed.
    pub fn release(&mut self, sentence: &str) -> Vec<u8> {
        let mut out = Vec::new();
        let Some((first, mut delta)) = self.held.first_words.clone() else { return out };
        if self.held.sent.is_empty() {
            let leading = self.held.events[..first].to_vec();
            for event in leading {
                let json = parse(&event.data).unwrap_or_default();
                let is_done = matches!(
                    text(&json["type"]),
                    "content_block_stop" | "response.output_item.done"
                );
                self.held.leading.extend(is_done.then(|| json["item"].clone()));
                if self.api != Api::OpenaiChat {
                    self.send(&event, json, &mut out);
                }
            }
        }
        if self.api == Api::OpenaiChat {
            let role = self.id.is_none().then(|| ("role", json!("assistant")));
            let words = Value::from_iter(role.into_iter().chain([("content", json!(sentence))]));
            let choices = json!([{ "index": 0, "delta": words, "finish_reason": null }]);
            delta = with(&delta, json!({ "choices": choices, "usage": null }));
        } else if let Some(words) = delta.pointer_mut(words_at(self.api)) {
            *words = sentence.into();
        }
        self.held.sent += sentence;
        self.send(&Event::of(&delta), delta, &mut out);
        out
    }

    /// Drops the held reply, and gives the events that close what has gone out of it.
    pub fn withdraw(&mut self) -> Vec<u8> {
        if self.held.sent.is_empty() {
            self.held = Held::default();
            return Vec::new();
        }
        let mut out = self.release(BREAK);
        let Held { first_words, leading, sent, .. } = std::mem::take(&mut self.held);
        let delta = first_words.map(|(_, delta)| delta).unwrap_or_default();
        let part = json!({ "type": "output_text", "text": sent, "annotations": [] });
        let item = json!({ "type": "message", "id": delta["item_id"], "status": "completed", "role": "assistant", "content": [part] });
        let place = json!({ "item_id": delta["item_id"], "output_index": delta["output_index"], "content_index": 0 });
        let closing = match self.api {
            Api::OpenaiChat => Vec::new(),
            Api::AnthropicMessages => {
                vec![json!({ "type": "content_block_stop", "index": delta["index"] })]
            }
            Api::OpenaiResponses => vec![
                with(
                    &place,
                    json!({ "type": "response.output_text.done", "text": sent, "logprobs": [] }),
                ),
                with(&place, json!({ "type": "response.content_part.done", "part": part })),
                json!({ "type": "response.output_item.done", "output_index": delta["output_index"], "item": item }),
            ],
        };
        closing.into_iter().for_each(|json| self.send(&Event::of(&json), json, &mut out));
        self.earlier.extend(leading.into_iter().chain([item]));
        self.earlier_words += &sent;
        out
    }

    /// All that the client still lacks. Unless `whole` is the held reply, withdraw that first.
    pub fn finish(&mut self, whole: &Whole) -> Vec<u8> {
        self.hold(if self.held.splitter.is_some() { b"\n\n" } else { b"" });
        let Held { plain, events, sent, first_words, .. } = std::mem::take(&mut self.held);
        if !self.streams {
            let is_as_it_came = !whole.is_edited && !plain.is_empty();
            return if is_as_it_came { plain } else { whole.body.to_string().into() };
        }
        let is_faithful = !whole.is_edited && !events.is_empty() && events::agree(&events, whole);
        let events = if is_faithful { events } else { events::of_whole(whole) };
        let open = first_words.filter(|_| !sent.is_empty()).and_then(|(_, it)| index_of(&it));
        let (mut out, mut to_skip) = (Vec::new(), sent.len());
        let is_untouched = self.id.is_none();
        for event in events {
            if is_untouched && is_faithful && (self.api != Api::OpenaiChat || self.wants_usage) {
                event.write(&mut out);
                continue;
            }
            let mut json = parse(&event.data).unwrap_or_default();
            if open.is_some_and(|open| has_gone_out(&json, open)) {
                continue;
            }
            if let Some(Value::String(words)) =
                words_in(self.api, &mut json).filter(|_| to_skip > 0)
            {
                let length = words.floor_char_boundary(to_skip);
                words.drain(..length);
                to_skip -= length;
            }
            self.send(&event, json, &mut out);
        }
        out
    }

    /// The provider's own event, if its stream reported an error.
    pub fn providers_error(&self) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        Event::of(self.held.error.as_ref().filter(|_| self.streams)?).write(&mut out);
        Some(out)
    }

    /// Writes an event as a part of the one stream that the client sees.
    fn send(&mut self, event: &Event, mut json: Value, out: &mut Vec<u8>) {
        if !json.is_object() {
            return event.write(out);
        }
        let id = ["/message/id", "/response/id", "/id"]
            .into_iter()
            .find(|it| json.pointer(it).is_some());
        let is_opening = matches!(
            text(&json["type"]),
            "message_start" | "response.created" | "response.queued" | "response.in_progress"
        );
        let is_only_usage =
            json["choices"].as_array().is_some_and(Vec::is_empty) && json["usage"].is_object();
        if (is_opening && !self.earlier.is_empty()) || (is_only_usage && !self.wants_usage) {
            return;
        }
        match (id.and_then(|id| json.pointer_mut(id)), &self.id) {
            (Some(id), Some(known)) if !known.is_empty() => {
                *id = known.as_str().into();
                // Some SDKs join every text of a delta, so a second role would garble the first.
                if let Some(Value::Object(delta)) = json.pointer_mut("/choices/0/delta") {
                    delta.shift_remove("role");
                }
            }
            (None, Some(_)) => {}
            (id, _) => self.id = Some(id.map(|id| text(id).to_owned()).unwrap_or_default()),
        }
        let shifted = |index: &Value| index.as_u64().map(|it| it + self.earlier.len() as u64);
        for name in ["index", "output_index"] {
            shifted(&json[name]).into_iter().for_each(|index| json[name] = index.into());
        }
        if self.api == Api::OpenaiResponses {
            json["sequence_number"] = self.count.into();
            if let Some(Value::Array(output)) = json.pointer_mut("/response/output") {
                output.splice(..0, self.earlier.iter().cloned());
            }
        }
        self.count += 1;
        Event { name: event.name.clone(), data: json.to_string().into() }.write(out);
    }
}

/// The event that ends a stream with an error of Remit's.
pub fn error_event(api: Api, refusal: &Refusal) -> Vec<u8> {
    let body = parse(refusal.body(api).as_bytes()).unwrap_or_default();
    let flat = json!({ "type": "error", "code": refusal.code, "message": refusal.message, "param": null, "sequence_number": 0 });
    let mut out = Vec::new();
    Event::of(&if api == Api::OpenaiResponses { with(&body, flat) } else { body }).write(&mut out);
    out
}

impl Held {
    /// Gives the event's words, if they belong to the reply's first block of text.
    fn take(&mut self, api: Api, event: Event) -> String {
        let mut json = parse(&event.data).unwrap_or_default();
        let kind = text(&json["type"]).to_owned();
        let ends = ["message_stop", "response.completed", "response.incomplete"];
        self.is_over = event.data == b"[DONE]" || ends.contains(&kind.as_str());
        self.events.push(event);
        if kind == "error" || !json["error"].is_null() {
            // What stands beside the error has not been judged.
            self.error = json.as_object().cloned().map(|mut it| {
                it.shift_remove("choices");
                it.into()
            });
        }
        let words = words_in(api, &mut json).map(|it| text(it).to_owned()).unwrap_or_default();
        let place = |json: &Value| (index_of(json), json["content_index"].as_u64().unwrap_or(0));
        match &self.first_words {
            None if words.is_empty() => self.is_shut |= api != Api::OpenaiChat && !may_lead(&json),
            None => {
                self.is_shut |= place(&json).1 > 0;
                self.first_words = Some((self.events.len() - 1, json));
            }
            Some((_, first)) => self.is_shut |= !words.is_empty() && place(first) != place(&json),
        }
        if self.is_shut { String::new() } else { words }
    }
}

/// Whether an event may go out before the reply is judged, to make way for a sentence. Only bookkeeping
/// and reasoning that cannot be read may.
fn may_lead(event: &Value) -> bool {
    let is_blank = |part: &Value| {
        matches!(
            text(&part["type"]),
            "text" | "output_text" | "message" | "reasoning" | "thinking" | "redacted_thinking"
        ) && ["text", "thinking"].iter().all(|name| text(&part[name]).is_empty())
            && ["content", "summary"].iter().all(|name| list(&part[name]).is_empty())
    };
    match text(&event["type"]) {
        "message_start" => list(&event["message"]["content"]).is_empty(),
        "ping"
        | "content_block_stop"
        | "response.created"
        | "response.queued"
        | "response.in_progress" => true,
        "response.output_text.delta" => true,
        "content_block_start" => is_blank(&event["content_block"]),
        "content_block_delta" => {
            matches!(text(&event["delta"]["type"]), "signature_delta" | "text_delta")
                || event["delta"]["thinking"] == ""
        }
        "response.output_item.added" | "response.output_item.done" => is_blank(&event["item"]),
        "response.content_part.added" => is_blank(&event["part"]),
        _ => false,
    }
}

/// Whether the client had this event before the first sentence of the block at `open`.
fn has_gone_out(event: &Value, open: u64) -> bool {
    match (text(&event["type"]), index_of(event)) {
        ("message_start" | "response.created" | "response.queued" | "response.in_progress", _) => {
            true
        }
        ("content_block_start" | "response.output_item.added", Some(index)) => index <= open,
        ("response.content_part.added", Some(index)) => {
            index <= open && event["content_index"] == 0
        }
        (_, index) => index.is_some_and(|index| index < open),
    }
}

fn index_of(event: &Value) -> Option<u64> {
    event["index"].as_u64().or(event["output_index"].as_u64())
}

fn words_at(api: Api) -> &'static str {
    match api {
        Api::AnthropicMessages => "/delta/text",
        Api::OpenaiResponses => "/delta",
        Api::OpenaiChat => "/choices/0/delta/content",
    }
}

fn words_in(api: Api, event: &mut Value) -> Option<&mut Value> {
    let is_text = api != Api::OpenaiResponses || event["type"] == "response.output_text.delta";
    event.pointer_mut(words_at(api)).filter(|_| is_text)
}
