//! A request that is ready to be sent, and how its reply is put into the project's terms.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

use bytes::Bytes;
use reqwest::header::HeaderValue;
use serde_json::Value;

use crate::message::Origin;
use crate::wire::{Dialect, Reasoning, Strictness, Toolbox, drop_nulls};
use crate::{Api, Message, Prompt, Reply, Usage};

/// Tokens that a provider adds to ours, such as its own instructions for using tools.
const HIDDEN_TOKENS: u64 = 1024;

/// A request that is ready to be sent, once or several times.
pub struct Prepared {
    pub(crate) first: Form,
    pub(crate) assistant: Option<HeaderValue>,
    pub(crate) attempts: AtomicU32,
    pub(crate) has_refetched_key: AtomicBool,
    // The prompt is kept, because a provider may refuse the first form and take a plainer one.
    system: String,
    messages: Vec<Message>,
    format: Option<Value>,
    /// The rest of the prompt.
    settings: Prompt<'static>,
}

/// One way to write a prompt.
#[derive(Clone)]
pub(crate) struct Form {
    pub(crate) body: Bytes,
    pub(crate) toolbox: Arc<Toolbox>,
    reasoning: Reasoning,
}

impl Form {
    fn new(
        dialect: &Dialect,
        prompt: &Prompt<'_>,
        toolbox: Arc<Toolbox>,
        reasoning: Reasoning,
    ) -> Self {
        Self { body: dialect.request(prompt, &toolbox, reasoning).into(), toolbox, reasoning }
    }
}

impl Prepared {
    pub(crate) fn new(dialect: &Dialect, prompt: &Prompt<'_>, toolbox: Arc<Toolbox>) -> Self {
        Self {
            first: Form::new(dialect, prompt, toolbox, Reasoning::Kept),
            assistant: prompt.assistant.and_then(|name| name.parse().ok()),
            attempts: AtomicU32::new(0),
            has_refetched_key: AtomicBool::new(false),
            system: prompt.system.into(),
            messages: prompt.messages.into(),
            format: prompt.format.cloned(),
            settings: Prompt {
                system: "",
                tools: &[],
                messages: &[],
                format: None,
                assistant: None,
                ..*prompt
            },
        }
    }

    /// The most that one attempt can use. No token is shorter than a byte.
    pub fn worst_case(&self) -> Usage {
        Usage::new(self.first.body.len() as u64 + HIDDEN_TOKENS, self.settings.output_tokens)
    }

    pub(crate) fn prompt(&self) -> Prompt<'_> {
        Prompt {
            system: &self.system,
            tools: &self.first.toolbox.tools,
            messages: &self.messages,
            format: self.format.as_ref(),
            ..self.settings
        }
    }

    /// The same prompt with these tools and no signed reasoning.
    pub(crate) fn plainer(&self, dialect: &Dialect, toolbox: Arc<Toolbox>) -> Form {
        Form::new(dialect, &self.prompt(), toolbox, Reasoning::Dropped)
    }

    /// Undoes what `form` changed, and records what the reply was made from.
    pub(crate) fn restore(&self, dialect: &Dialect, form: &Form, mut reply: Reply) -> Reply {
        let Form { toolbox, reasoning, .. } = form;
        reply.calls.iter_mut().for_each(|call| toolbox.restore(call));
        // Some servers label a call that they cut as a whole one.
        let cap = self.settings.output_tokens;
        let reached_cap = reply.usage.is_some_and(|usage| usage.output >= cap);
        reply.cut_off |= !reply.calls.is_empty() && (reached_cap || reply.refusal.is_some());
        if let Some(schema) = &self.format
            && toolbox.strictness == Strictness::Strict
            && dialect.api != Api::AnthropicMessages
            && let Ok(mut value) = remitrun_base::json::from_str(&reply.text)
        {
            drop_nulls(&mut value, schema);
            reply.text = value.to_string();
        }
        let prefix = || dialect.digest(&self.prompt(), toolbox, *reasoning);
        reply.origin = Some(Origin {
            model: dialect.identity.clone(),
            prefix: reply.blocks.is_some().then(prefix),
            refused_strict: toolbox.strictness == Strictness::Refused && self.format.is_none(),
            restarts_reasoning: *reasoning == Reasoning::Dropped,
        });
        reply
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("bytes", &self.first.body.len()).finish_non_exhaustive()
    }
}
