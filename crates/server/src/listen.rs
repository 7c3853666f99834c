//! Accepts connections, and closes them gracefully.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::{Router, middleware};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

use crate::ServeError;
use crate::body::{cut_off, discard_unread};

/// Thousands of clients may connect at once.
const BACKLOG: u32 = 4096;
/// How long a connection may idle, or take over a request's head. It is longer than the minute
/// after which load balancers let go, so that they never send on a connection that is closing.
const IDLE: Duration = Duration::from_secs(75);
/// How long a stop waits for the rest of a body.
const LAST_CALL: Duration = Duration::from_secs(1);
const MAX_HEAD_BYTES: usize = 64 << 10;

/// Listens at an address, with room for as many connections as the system allows, and gives
/// the address with its real port.
pub(crate) fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), ServeError> {
    raise_file_limit();
    let refused = |error| ServeError::Listen(address, error);
    let listener = open(address).map_err(refused)?;
    let bound = listener.local_addr().map_err(refused)?;
    Ok((listener, bound))
}

fn open(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// A run holds a connection from its client and one to its model, and the usual limit is 1,024.
fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // macOS has no hard limit, and takes at most this.
        const WITHOUT_HARD_LIMIT: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(WITHOUT_HARD_LIMIT);
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
}

/// Serves until `stop`, and then until the requests under way are answered.
pub(crate) async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let router = router.layer(middleware::from_fn(discard_unread));
    let (stopping, _) = watch::channel(());
    let mut stop = pin!(stop);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) => {
                tokio::spawn(converse(stream, router.clone(), stopping.subscribe()));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!(%error, "a connection could not be accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}

async fn converse(stream: TcpStream, router: Router, mut stopping: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let (router, has_asked, stop) =
        (TowerToHyperService::new(router), AtomicBool::new(false), stopping.clone());
    let service = service_fn(|request: Request<Incoming>| {
        has_asked.store(true, Ordering::Relaxed);
        let mut stop = stop.clone();
        let too_late = async move {
            let _ = stop.changed().await;
            tokio::time::sleep(LAST_CALL).await;
        };
        router.call(request.map(|body| cut_off(Body::new(body), too_late)))
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    // An error here is the client's, and nobody is left to tell.
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    // hyper closes a connection between two requests, but would wait for the whole head of the first.
    if has_asked.load(Ordering::Relaxed) {
        let _ = connection.await;
    }
}
