//! A service on loopback that notes each request, and a project whose tools call it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::common::Folder;

/// A request as it came over the wire.
#[derive(Debug)]
pub(crate) struct Seen {
    /// Such as `GET /orders/1`.
    pub(crate) line: String,
    pub(crate) headers: Vec<String>,
    pub(crate) body: Value,
}

pub(crate) struct Service {
    pub(crate) url: String,
    seen: Receiver<Seen>,
}

impl Service {
    /// `answer` gives the status and the body of each reply.
    pub(crate) fn start(answer: impl Fn(&Seen) -> (u16, Value) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (note, seen)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let mut reader = BufReader::new(&stream);
                let lines = reader.by_ref().lines().map(Result::unwrap);
                let mut headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let line = headers.remove(0).replace(" HTTP/1.1", "");
                let length = headers.iter().find_map(|it| it.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
                reader.read_exact(&mut body).unwrap();
                let seen =
                    Seen { line, headers, body: serde_json::from_slice(&body).unwrap_or_default() };
                let (status, body) = answer(&seen);
                note.send(seen).unwrap();
                write!(&stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}").unwrap();
            }
        });
        Self { url, seen }
    }

    /// The requests since this was last called.
    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.try_iter().collect()
    }
}

/// A project with these tools, whose assistant `desk` may use them all with nobody's leave.
pub(crate) fn desk(tools: &Value) -> Folder {
    let folder = Folder::empty();
    let mut tools = tools.clone();
    let mut entries = Vec::new();
    for (name, tool) in tools.as_object_mut().unwrap() {
        tool["description"] = json!(name);
        let is_write = tool["effect"] == "write";
        entries.push(if is_write {
            json!({ "tool": name, "authorize": "always" })
        } else {
            json!(name)
        });
    }
    folder.write("remit.yaml", format!("{:#}", json!({ "remit": 1, "tools": tools })));
    let contract = json!({
        "remit": 1, "name": "desk", "version": 1, "job": "Help.", "model": "anthropic/claude-haiku-4-5",
        "tools": entries, "limits": { "tool_calls": 40 }, "failure_patterns": ["\"error\""],
    });
    folder.write("assistants/desk.yaml", contract.to_string());
    folder
}

/// Has an assistant answer `Go.` with these calls, one a turn.
pub(crate) fn script(folder: &Folder, assistant: &str, calls: &[(&str, Value)]) {
    let turns =
        calls.iter().map(|(tool, it)| json!({ "calls": [{ "tool": tool, "arguments": it }] }));
    let turns: Vec<_> = turns.chain([json!({ "text": "That is all." })]).collect();
    let scripts = json!([{ "assistant": assistant, "message": "Go.", "turns": turns }]);
    let stub = json!({ "remit": 1, "name": "calls", "version": 1, "scripts": scripts });
    folder.write("stubs/calls.yaml", stub.to_string());
    std::fs::remove_file(folder.path().join("remit.lock")).ok();
}

/// Plays the script for this actor, in a conversation, and gives the result.
pub(crate) fn go(folder: &Folder, assistant: &str, actor: &Value) -> Value {
    let request =
        json!({ "assistant": assistant, "message": "Go.", "actor": actor, "conversation": "c" });
    folder.remit_with_input(&["run", "--batch", "-"], format!("{request}\n")).json()
}

/// All that the project's store holds, as text.
pub(crate) fn stored(folder: &Folder) -> String {
    let files =
        std::fs::read_dir(folder.path().join(".remit")).unwrap().map(|it| it.unwrap().path());
    let bytes: Vec<_> = files.filter_map(|path| std::fs::read(path).ok()).flatten().collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
