//! Scripts served as a provider would serve them. The turn is chosen from the request alone, so
//! there is no state for concurrent clients to share. There is no I/O here either.

mod error;
mod place;

use std::time::Duration;

pub use self::error::error_body;
use self::place::{Place, reply_id};
use crate::wire::serve::Request;
use crate::{Api, Move, Reply, Script, ScriptedError, Stub, Turn, Usage, wire_name};

/// What to send back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The headers, `content-type` among them.
    pub headers: Vec<(&'static str, String)>,
    /// JSON, or a whole stream of events.
    pub body: String,
    /// How long to wait first.
    pub delay: Option<Duration>,
    /// The model that the request named.
    pub model: String,
    /// The turn that was played, if one was.
    pub served: Option<Served>,
    /// Otherwise, why not.
    pub problem: Option<String>,
}

/// A turn that was played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Served {
    /// The script's position in the stub.
    pub script: usize,
    /// The turn's position in the script.
    pub turn: usize,
    /// What it would have consumed. An error consumes nothing.
    pub usage: Usage,
}

/// The API that a request's path belongs to.
pub fn api_of(path: &str) -> Option<Api> {
    Api::ALL.into_iter().find(|api| path.trim_end_matches('/').ends_with(api.path()))
}

/// Answers one request. `header` gives a header's value by its lowercase name.
pub fn respond<'h>(
    stub: &Stub,
    api: Api,
    body: &[u8],
    header: impl Fn(&str) -> Option<&'h str>,
) -> Response {
    let body = match remitrun_base::json::from_slice(body) {
        Ok(body) => body,
        Err(error) => {
            return problem(api, "bad_request", format!("the request is not JSON: {error}"));
        }
    };
    let mut request = Request::read(api, &body);
    let place = Place::of(&mut request, stub);
    // The official SDKs send the second of these.
    let retries = ["remit-retry-count", "x-stainless-retry-count"]
        .into_iter()
        .find_map(|name| header(name)?.parse().ok());
    let response = match choose_script(stub, &place, header("remit-assistant")) {
        Ok((script, played)) => {
            // The proxy keeps what it needs under a reply's id, so it asks for ids that never repeat.
            let id =
                reply_id(&request, script, played) + header("remit-id-ending").unwrap_or_default();
            play(stub, &request, &place, (script, played), &id, retries.unwrap_or(0))
        }
        Err(why) => problem(api, "no_script", why),
    };
    Response { model: request.model.into(), ..response }
}

/// The script's position, and how many of its replies the client has had.
fn choose_script(
    stub: &Stub,
    place: &Place,
    assistant: Option<&str>,
) -> Result<(usize, usize), String> {
    let earlier = place.continues.filter(|(script, _)| *script < stub.scripts.len());
    let Some(message) = &place.message else {
        let continued = earlier.map(|(script, played)| (script, played.saturating_add(1)));
        return continued.ok_or_else(|| "the request has no user message".into());
    };
    let previous = place
        .previous
        .as_deref()
        .or(earlier.map(|(script, _)| stub.scripts[script].message.as_str()));
    match stub.candidates(assistant, message, previous)[..] {
        [script] => Ok((script, place.replies)),
        [] => {
            let nearest = stub.nearest(assistant, message).or_else(|| stub.nearest(None, message));
            let nearest = nearest.map(|script| format!("; the nearest is {}", describe(script)));
            let start: String = message.chars().take(200).collect();
            Err(format!(
                "stub `{}` has no script for `{start}`{}",
                stub.id(),
                nearest.unwrap_or_default()
            ))
        }
        ref several => {
            let names: Vec<_> =
                several.iter().map(|at| stub.scripts[*at].assistant.as_str()).collect();
            Err(format!(
                "`{}` each have a script for `{message}`; name one in the header `Remit-Assistant`",
                names.join("`, `")
            ))
        }
    }
}

fn describe(script: &Script) -> String {
    let after = script.after.as_ref().map(|after| format!(" after `{after}`")).unwrap_or_default();
    format!("`{}`{after}, of assistant `{}`", script.message, script.assistant)
}

/// Errors leave no trace in a history, so the count of retries steps over them.
fn choose_turn(turns: &[Turn], played: usize, retries: usize) -> Option<usize> {
    let mut replies = (0..turns.len()).filter(|at| !matches!(turns[*at].action, Move::Error(_)));
    let first = match played.checked_sub(1) {
        Some(last) => replies.nth(last)? + 1,
        None => 0,
    };
    let last = replies.next().or(turns.len().checked_sub(1))?;
    (first <= last).then(|| first.saturating_add(retries).min(last))
}

fn play(
    stub: &Stub,
    request: &Request<'_>,
    place: &Place,
    (at, played): (usize, usize),
    id: &str,
    retries: usize,
) -> Response {
    let script = &stub.scripts[at];
    let Some(index) = choose_turn(&script.turns, played, retries) else {
        let why = format!(
            "the model was asked again after the last turn of the script {}",
            describe(script)
        );
        return problem(request.api, "script_exhausted", why);
    };
    let turn = &script.turns[index];
    let (response, usage) = match (&turn.action, turn.reply(place.earlier_replies + place.replies))
    {
        (_, Ok(reply)) => {
            let reply = adapt(reply, turn, request);
            let (content_type, body) = request.answer(id, &reply);
            let headers = vec![("content-type", content_type.into())];
            (Response { status: 200, headers, body, ..Response::default() }, reply.usage)
        }
        (Move::Error(error), Err(_)) => (self::error::response(request.api, error), None),
        (_, Err(error)) => return problem(request.api, "bad_script", error.to_string()),
    };
    let served = Served { script: at, turn: index, usage: usage.unwrap_or_default() };
    Response { delay: turn.delay, served: Some(served), ..response }
}

/// Fits a reply to the client: an application with no finishing tools gets their words.
fn adapt(mut reply: Reply, turn: &Turn, request: &Request<'_>) -> Reply {
    if let Some((tool, arguments)) = turn.action.finish()
        && (request.forbids_calls || !request.tools.contains(&tool))
    {
        reply.calls.clear();
        reply.text = match arguments["text"].as_str() {
            Some(words) if !request.wants_json => words.into(),
            _ => arguments.to_string(),
        };
    }
    for call in reply.calls.iter_mut().filter(|call| !request.tools.contains(&call.name.as_str())) {
        call.name = wire_name(&call.name).into_owned();
    }
    reply
}

/// Status 400, which no SDK retries.
fn problem(api: Api, code: &str, why: String) -> Response {
    let error = ScriptedError {
        code: Some(code.into()),
        message: Some(why.clone()),
        ..ScriptedError::new(400)
    };
    Response { problem: Some(why), ..self::error::response(api, &error) }
}
