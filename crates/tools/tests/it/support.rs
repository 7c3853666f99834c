//! What the tests of several back ends share.

use std::time::Duration;

use remitrun_tools::{Call, Failure};
use serde_json::{Map, Value};
use tokio::net::TcpListener;

/// Long enough never to be reached on a loaded machine.
pub(crate) const AMPLE: Duration = Duration::from_secs(60);

/// For a call that is meant to run out of time.
pub(crate) const BRIEF: Duration = Duration::from_millis(500);

fn arguments(json: Value) -> &'static Map<String, Value> {
    Box::leak(Box::new(serde_json::from_value(json).unwrap()))
}

pub(crate) fn read(json: Value) -> Call<'static> {
    Call::read(arguments(json), AMPLE)
}

pub(crate) fn write(json: Value) -> Call<'static> {
    Call::write(arguments(json), "key-1", AMPLE)
}

pub(crate) fn briefly(mut call: Call<'_>) -> Call<'_> {
    call.time_left = BRIEF;
    call
}

#[track_caller]
pub(crate) fn assert_failed<T: std::fmt::Debug>(result: Result<T, Failure>, words: &str) {
    assert!(matches!(&result, Err(Failure::Failed(t)) if t.contains(words)), "{words}: {result:?}");
}

#[track_caller]
pub(crate) fn assert_unknown<T: std::fmt::Debug>(result: Result<T, Failure>, words: &str) {
    assert!(
        matches!(&result, Err(Failure::Unknown(t)) if t.contains(words)),
        "{words}: {result:?}"
    );
}

/// Serves on loopback until the test ends, and gives the URL.
pub(crate) async fn serve(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

/// Drops the connection of the request being handled, with no reply.
pub(crate) fn hang_up() -> ! {
    std::panic::resume_unwind(Box::new(()))
}

/// A port of our own on which nothing listens, for as long as the socket is kept.
pub(crate) fn closed_port() -> (tokio::net::TcpSocket, std::net::SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Waits until something has happened.
pub(crate) async fn eventually(mut happened: impl AsyncFnMut() -> bool) {
    let start = std::time::Instant::now();
    while !happened().await {
        assert!(start.elapsed() < AMPLE, "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
