//! MCP as lines of JSON, one message each.

use std::io;
use std::pin::pin;

use futures_util::stream::{FuturesUnordered, Stream, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;

use super::Mcp;
use super::client::{Client, Questions, shows_forms};
use super::rpc::{self, Fault};
use crate::server::tidy_later;

/// While this many requests are unanswered, no further line is read.
const MAX_OPEN: usize = 256;

impl Mcp {
    /// Serves until `lines` ends and every call under way is over. An error is why a line is bad.
    pub async fn serve(
        self,
        lines: impl Stream<Item = Result<String, String>>,
        write: impl FnMut(&Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let tidying = async {
            loop {
                tidy_later(&self.runtime).await;
            }
        };
        tokio::select! {
            served = self.exchange(lines, write) => served,
            never = tidying => never,
        }
    }

    async fn exchange(
        &self,
        lines: impl Stream<Item = Result<String, String>>,
        mut write: impl FnMut(&Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let (requests, mut outgoing) = mpsc::unbounded_channel();
        let questions = Questions::default();
        let mut client = Client { name: String::new(), shows_forms: false, questions, requests };
        let (mut lines, mut open) = (pin!(lines), FuturesUnordered::new());
        let (mut is_reading, mut written) = (true, Ok(()));
        while is_reading || !open.is_empty() {
            let message = tokio::select! {
                biased;
                Some(request) = outgoing.recv() => Some(request),
                Some(reply) = open.next() => Some(reply),
                line = lines.next(), if is_reading && open.len() < MAX_OPEN => match line.map(read) {
                    Some(Ok((messages, is_batch))) => {
                        if let Some(first) = messages.iter().find(|it| it["method"] == "initialize") {
                            client.shows_forms = shows_forms(&first["params"]["capabilities"]);
                        }
                        let (requests, client) = (client.hear(messages), client.clone());
                        if !requests.is_empty() {
                            open.push(async move { self.answer(&client, requests, is_batch).await });
                        }
                        None
                    }
                    Some(Err(fault)) => Some(fault.reply(&Value::Null)),
                    None => {
                        is_reading = false;
                        None
                    }
                },
            };
            // Even if nobody listens, a write that is under way must be settled.
            if let Some(message) = message {
                written = written.and_then(|()| write(&message));
                is_reading &= written.is_ok();
            }
            if !is_reading {
                outgoing.close();
            }
        }
        written
    }
}

fn read(line: Result<String, String>) -> Result<(Vec<Value>, bool), Fault> {
    let unreadable = |why| Fault::new(rpc::PARSE_ERROR, format!("a line cannot be read: {why}"));
    rpc::parse(line.map_err(unreadable)?.as_bytes())
}
