//! What a reply consumed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Api;
use crate::wire::list;

/// Counts that do not overlap, so that each is priced once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Usage {
    /// Input tokens that no other member counts.
    pub input: u64,
    /// Output tokens, reasoning included.
    pub output: u64,
    /// Input tokens read from the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read: u64,
    /// Input tokens written to the cache for its usual time.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write: u64,
    /// Input tokens written to the cache for an hour.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_1h: u64,
    /// Input tokens of audio.
    #[serde(skip_serializing_if = "is_zero")]
    pub audio_input: u64,
    /// Searches that the provider ran itself.
    #[serde(skip_serializing_if = "is_zero")]
    pub web_searches: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

impl Usage {
    /// Usage with no caching.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// All input tokens, cached ones included.
    pub fn total_input(&self) -> u64 {
        [self.cache_read, self.cache_write, self.cache_write_1h, self.audio_input]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    /// Reads an API's `usage` object. Without both totals the usage is unknown, never zero.
    pub fn from_wire(api: Api, usage: &Value) -> Option<Self> {
        match api {
            Api::AnthropicMessages => Self::from_anthropic(usage),
            Api::OpenaiResponses => {
                Self::from_openai(usage, "input_tokens", "output_tokens", "input_tokens_details")
            }
            Api::OpenaiChat => Self::from_openai(
                usage,
                "prompt_tokens",
                "completion_tokens",
                "prompt_tokens_details",
            ),
        }
    }

    fn from_anthropic(usage: &Value) -> Option<Self> {
        let cache_write_1h = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]);
        let top = Self {
            cache_read: count(&usage["cache_read_input_tokens"]),
            cache_write: count(&usage["cache_creation_input_tokens"])
                .saturating_sub(cache_write_1h),
            cache_write_1h,
            web_searches: count(&usage["server_tool_use"]["web_search_requests"]),
            ..Self::new(usage["input_tokens"].as_u64()?, usage["output_tokens"].as_u64()?)
        };
        // The top level adds up only the iterations of type `message`.
        let iterations = list(&usage["iterations"]).iter();
        let others = iterations.filter(|iteration| iteration["type"] != "message");
        Some(others.filter_map(Self::from_anthropic).fold(top, |sum, other| sum + other))
    }

    fn from_openai(usage: &Value, input: &str, output: &str, details: &str) -> Option<Self> {
        let (input, output) = (usage[input].as_u64()?, usage[output].as_u64()?);
        let details = &usage[details];
        let cached = [
            &details["cached_tokens"],
            &usage["prompt_cache_hit_tokens"],
            &usage["num_cached_tokens"],
        ];
        let mut left = input;
        let mut take = |wanted: u64| {
            let taken = wanted.min(left);
            left -= taken;
            taken
        };
        Some(Self {
            cache_read: take(cached.into_iter().map(count).max().unwrap_or(0)),
            cache_write: take(count(&details["cache_write_tokens"])),
            audio_input: take(count(&details["audio_tokens"])),
            // Gemini shows its reasoning only in the total.
            ..Self::new(left, output.max(count(&usage["total_tokens"]).saturating_sub(input)))
        })
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            cache_write_1h: self.cache_write_1h.saturating_add(other.cache_write_1h),
            audio_input: self.audio_input.saturating_add(other.audio_input),
            web_searches: self.web_searches.saturating_add(other.web_searches),
        }
    }
}
