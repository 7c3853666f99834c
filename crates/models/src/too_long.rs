//! Tells when a provider says that a request does not fit the model's context window.
//!
//! No status or code is common to them, so most are known only by their words.

/// Parts of an error's code or type.
const LABELS: [&str; 4] =
    ["context_length", "context_window", "exceed_context", "request_too_large"];

/// Parts of an error's message, in lower case.
const PHRASES: [&str; 16] = [
    // Anthropic, Bedrock and Ollama.
    "prompt is too long",
    "input is too long",
    "prompt too long",
    "context limit",
    // OpenAI and those that imitate it: OpenRouter, DeepSeek, Mistral, vLLM and LM Studio.
    "context length",
    "context_length_exceeded",
    "context window",
    "tokens exceed the configured limit",
    "maximum model length",
    // Gemini, xAI, Groq, Kimi, Qwen, llama.cpp, and Hugging Face's server, in that order.
    "input token count",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceeded model token limit",
    "range of input length",
    "context size",
    "tokens + `max_new_tokens`",
];

/// Whether an error says so, by its status, its code and type, and its words.
pub(crate) fn is_too_long(status: u16, labels: &[String], message: &str) -> bool {
    let message = message.to_lowercase();
    if status == 429 {
        // One request is larger than a whole minute's allowance, so no wait would help.
        return message.starts_with("request too large");
    }
    let has_label = |part: &str| labels.iter().any(|label| label.contains(part));
    // OpenAI also limits the length of each text, be it a message or a tool's description.
    let is_about_a_message = message.contains("'messages[") || message.contains("'input");
    status == 413
        || LABELS.into_iter().any(has_label)
        || (has_label("string_above_max_length") && is_about_a_message)
        || PHRASES.iter().any(|phrase| message.contains(phrase))
}
