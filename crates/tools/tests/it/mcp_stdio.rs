//! The `mcp` back end on standard input, against servers that misbehave.
#![cfg(unix)]

use remitrun_tools::McpServer;
use serde_json::json;
use tempfile::TempDir;

use crate::command::shell;
use crate::support::{assert_failed, assert_unknown, briefly, eventually, read, write};

/// Notes each line that it is sent. `$PROBE` is what it does at `server/discover`.
const SERVER: &str = r#"
    reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
    echo 'Starting up'
    while read -r line; do
      printf '%s\n' "$line" >> seen
      id=${line#*\"id\":}; id=${id%%,*}
      case $line in
        *server/discover*) eval "$PROBE" ;;
        *\"initialize\"*) reply '"result":{"protocolVersion":"2024-11-05"}' ;;
        *\"crash\"*) echo 'out of memory' >&2; exit 1 ;;
        *\"hang\"*) ;;
        *\"flood\"*) yes | tr -d '\n' ;;
        *tools/call*)
          yes noise | head -c 1000000 >&2
          echo '{"jsonrpc":"2.0","id":"s1","method":"sampling/createMessage"}'
          reply '"result":{"content":[{"type":"text","text":"done"}]}' ;;
      esac
    done"#;

const REFUSE: &str = r#"reply '"error":{"code":-32601,"message":"unknown"}'"#;

fn server(probe: &str) -> (McpServer, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (McpServer::command(shell(SERVER, folder.path()).env("PROBE", probe)), folder)
}

fn count(folder: &TempDir, words: &str) -> usize {
    std::fs::read_to_string(folder.path().join("seen")).unwrap().matches(words).count()
}

#[tokio::test]
async fn a_server_that_floods_standard_error_still_answers() {
    let (server, folder) = server(REFUSE);
    let calls = (0..3).map(|_| server.call("noisy", read(json!({}))));
    assert_eq!(futures_util::future::try_join_all(calls).await, Ok(vec![json!("done"); 3]));
    assert_eq!(count(&folder, "\"initialize\""), 1);
    // Its own requests are refused.
    eventually(async || count(&folder, r#""id":"s1","error""#) == 3).await;
}

#[tokio::test]
async fn a_write_during_which_the_server_dies_is_unknown_and_never_sent_again() {
    let (server, folder) = server(REFUSE);
    assert_unknown(server.call("crash", write(json!({}))).await, "exited: out of memory");
    assert_eq!(server.call("other", write(json!({}))).await, Ok(json!("done")));
    assert_eq!((count(&folder, "crash"), count(&folder, "\"initialize\"")), (1, 2));
    assert_unknown(server.call("flood", write(json!({}))).await, "16 MiB");
}

#[tokio::test]
async fn a_call_times_out_and_only_a_read_is_cancelled() {
    let (server, folder) = server(REFUSE);
    server.call("connect", read(json!({}))).await.unwrap();
    assert_unknown(server.call("hang", briefly(write(json!({})))).await, "time limit");
    assert_failed(server.call("hang", briefly(read(json!({})))).await, "time limit");
    server.call("after", read(json!({}))).await.unwrap();
    assert_eq!((count(&folder, "hang"), count(&folder, "notifications/cancelled")), (2, 1));
}

#[tokio::test]
async fn an_old_server_may_ignore_the_probe_or_die_of_it() {
    for probe in [":", "exit 1"] {
        let (server, _folder) = server(probe);
        assert_eq!(server.call("t", write(json!({}))).await, Ok(json!("done")), "{probe}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_start_says_why() {
    let broken = McpServer::command(shell("echo 'no module named shop' >&2", ".".as_ref()));
    assert_failed(broken.call("t", write(json!({}))).await, "no module named shop");
}
