//! Input: a byte that picks the wire format, a byte that picks a chunk size, and a reply's body.

use remitrun_models::{Api, read_reply};

const APIS: [Api; 3] = [Api::AnthropicMessages, Api::OpenaiResponses, Api::OpenaiChat];

pub fn run(data: &[u8]) -> bool {
    let [api, size, body @ ..] = data else { return false };
    let read = |size: usize| {
        let reply = read_reply(APIS[usize::from(*api) % APIS.len()], body.chunks(size));
        reply.map_err(|error| (error.kind, error.to_string()))
    };
    let whole = read(usize::MAX);
    for size in [1, usize::from(*size) + 2] {
        assert_eq!(whole, read(size), "in chunks of {size}");
    }
    whole.is_ok()
}
