//! JSON that comes a message at a time: a line of input, or the body of a request.

use serde::de::DeserializeOwned;

/// Reads one message, within the bounds on its values and nesting, or says why it cannot.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    remitrun_rules::check_value_count(bytes)?;
    remitrun_base::json::from_slice(bytes).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        cause.replace("recursion limit exceeded", "it nests more than 127 deep")
    })
}
