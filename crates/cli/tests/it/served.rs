//! A running `remit serve`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::common::Folder;

/// It is killed when dropped.
pub(crate) struct Served {
    pub(crate) url: String,
    child: Child,
    log: Receiver<String>,
    client: Client,
}

impl Served {
    pub(crate) fn start(folder: &Folder, options: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut command = folder.command(&["serve", "--port", "0"]);
        command.args(options).envs(variables.iter().copied());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (lines, log) = mpsc::channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|it| lines.send(it))
        });
        let mut said = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut said).unwrap();
        let Some(url) = said.trim().strip_prefix("listening on ") else {
            panic!("the server did not start: {:?}", log.iter().collect::<Vec<_>>())
        };
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url: url.to_owned(), child, log, client }
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).json(body)
    }

    /// `name` is such as `HUP`.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for the next line of the log that holds this.
    #[track_caller]
    pub(crate) fn logs(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.log.recv_timeout(Duration::from_secs(60)).ok());
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no `{text}` was logged"))
    }

    /// Waits for the server to end, and gives its exit status.
    pub(crate) fn ends(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The status of the reply, and its JSON if it has any.
pub(crate) async fn ask(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}
