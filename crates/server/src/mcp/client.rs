//! The other end: what it can do, and the questions that it has yet to answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::rpc::{Asked, Message};

/// How long a call stays open for a person, under the handshake revisions.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// The open questions of all clients, by id.
#[derive(Clone, Default)]
pub(super) struct Questions(Arc<Mutex<HashMap<String, Question>>>);

struct Question {
    client: String,
    /// The id of the request that waits.
    request: Value,
    answer: oneshot::Sender<Value>,
}

impl Questions {
    fn open(&self) -> MutexGuard<'_, HashMap<String, Question>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client, as its transport knows it.
#[derive(Clone)]
pub(super) struct Client {
    /// Tells it from every other, so that only it can answer its questions.
    pub(super) name: String,
    /// Whether its handshake said that it shows forms.
    pub(super) shows_forms: bool,
    pub(super) questions: Questions,
    /// Carries requests to it. Closed when it can no longer answer.
    pub(super) requests: mpsc::UnboundedSender<Value>,
}

/// The requests of a line or a body. An error is the reply to a message that is none.
pub(super) type Requests = Vec<Result<Asked, Value>>;

impl Client {
    /// Acts on notifications and replies at once, and gives what must be answered.
    pub(super) fn hear(&self, messages: Vec<Value>) -> Requests {
        let mut requests = Vec::new();
        for message in messages.into_iter().map(Message::read) {
            match message {
                Ok(Message::Request(asked)) => requests.push(Ok(asked)),
                Ok(Message::Reply { id, result }) => self.take_answer(&id, result),
                Ok(Message::Notification { method, params }) => {
                    if method == "notifications/cancelled" {
                        self.withdraw(&params["requestId"]);
                    }
                }
                Err(reply) => requests.push(Err(reply)),
            }
        }
        requests
    }

    /// Has the client show a form. Null if it gives no answer.
    pub(super) async fn elicit(&self, waiting: &Asked, form: Value) -> Value {
        let (id, (answer, answered)) = (Uuid::new_v4().simple().to_string(), oneshot::channel());
        let question = Question { client: self.name.clone(), request: waiting.id.clone(), answer };
        self.questions.open().insert(id.clone(), question);
        let request =
            json!({ "jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": form });
        // If this fails the channel is closed, which ends the wait.
        let _ = self.requests.send(request);
        let answer = tokio::select! {
            biased;
            answer = answered => answer.unwrap_or_default(),
            () = self.requests.closed() => Value::Null,
            () = tokio::time::sleep(PATIENCE) => Value::Null,
        };
        self.questions.open().remove(&id);
        answer
    }

    fn take_answer(&self, id: &Value, result: Value) {
        let (mut open, id) = (self.questions.open(), id.as_str().unwrap_or_default());
        if open.get(id).is_some_and(|question| question.client == self.name)
            && let Some(question) = open.remove(id)
        {
            let _ = question.answer.send(result);
        }
    }

    /// The model has been told that the call is off, so a late yes must not make the write.
    fn withdraw(&self, request: &Value) {
        self.questions
            .open()
            .retain(|_, open| open.client != self.name || open.request != *request);
    }
}

/// Whether a client with these capabilities shows forms. One that names no mode does.
pub(super) fn shows_forms(capabilities: &Value) -> bool {
    let modes = capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}
