//! What a stand-in needs to know of a request, in any of the three APIs.

use serde_json::Value;

use crate::wire::{list, text};
use crate::{Api, NOTE};

pub(crate) struct Request<'a> {
    pub(crate) api: Api,
    pub(crate) model: &'a str,
    pub(crate) stream: bool,
    /// On Chat, a stream has usage only if it is asked for.
    pub(crate) wants_usage: bool,
    pub(crate) wants_json: bool,
    pub(crate) forbids_calls: bool,
    pub(crate) tools: Vec<&'a str>,
    /// The user's last message, and the one before it.
    pub(crate) message: Option<String>,
    pub(crate) previous: Option<String>,
    /// The model's turns since that message, and before it.
    pub(crate) replies: usize,
    pub(crate) earlier_replies: usize,
    /// The script and reply that `previous_response_id` names.
    pub(crate) continues: Option<(usize, usize)>,
}

impl<'a> Request<'a> {
    pub(crate) fn read(api: Api, body: &'a Value) -> Self {
        let formats =
            [&body["response_format"], &body["text"]["format"], &body["output_config"]["format"]];
        let name = |tool: &'a Value| tool["name"].as_str().or(tool["function"]["name"].as_str());
        let mut request = Self {
            api,
            model: body["model"].as_str().unwrap_or("stub"),
            stream: body["stream"] == true,
            wants_usage: body["stream_options"]["include_usage"] == true,
            wants_json: formats.iter().any(|format| text(&format["type"]).starts_with("json")),
            forbids_calls: body["tool_choice"] == "none" || body["tool_choice"]["type"] == "none",
            tools: list(&body["tools"]).iter().filter_map(name).collect(),
            message: None,
            previous: None,
            replies: 0,
            earlier_replies: 0,
            continues: position(text(&body["previous_response_id"])),
        };
        let history = &body[if api == Api::OpenaiResponses { "input" } else { "messages" }];
        request.hear(history);
        request.follow(list(history));
        if let (None, Some((_, played))) = (&request.message, request.continues) {
            request.earlier_replies = played.saturating_add(1);
            request.replies = 0;
        }
        request
    }

    fn follow(&mut self, history: &[Value]) {
        let mut is_in_reply = false;
        for item in history {
            // One reply may take several items, and is ended by a result or a message.
            let is_models = item["role"] == "assistant"
                || matches!(text(&item["type"]), "function_call" | "reasoning");
            self.replies += usize::from(is_models && !is_in_reply);
            is_in_reply = is_models;
            if item["role"] == "user" {
                self.hear(&item["content"]);
            }
        }
    }

    /// Takes in what a user said, unless it is only results or a note of Remit's.
    fn hear(&mut self, content: &Value) {
        let parts = list(content)
            .iter()
            .filter(|part| matches!(text(&part["type"]), "text" | "input_text"));
        let parts = content.as_str().into_iter().chain(parts.map(|part| text(&part["text"])));
        let words: Vec<_> = parts.filter(|words| !words.starts_with(NOTE)).collect();
        if !words.is_empty() {
            self.previous = self.message.replace(words.join("\n"));
            self.earlier_replies += std::mem::take(&mut self.replies);
        }
    }
}

fn position(response_id: &str) -> Option<(usize, usize)> {
    let (script, played) = response_id.strip_prefix("resp_remit_")?.split_once('_')?;
    Some((script.parse().ok()?, played.parse::<u32>().ok()? as usize))
}
