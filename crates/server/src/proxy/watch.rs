//! `remit proxy --watch`: passes everything on unchanged, and saves the conversations.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use futures_util::stream;
use remitrun_models::proxy::{Conversations, Incoming, Reading};
use remitrun_models::{Api, Endpoint, stand_in};
use serde_json::{Map, Value};
use tokio::net::TcpListener;

use super::refusal;
use crate::auth::only_local;
use crate::problem::Problem;
use crate::{ServeError, body, listen};

/// Headers that belong to one connection, or that ask for a compressed body, which could not be read.
const NOT_PASSED: [header::HeaderName; 6] = [
    header::HOST,
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::ACCEPT_ENCODING,
    header::EXPECT,
];

/// A proxy that changes nothing.
pub struct Watch {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// What a [`Watch`] has saved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Watched {
    /// How many conversations.
    pub conversations: usize,
}

struct Shared {
    upstream: Endpoint,
    saved: Mutex<(Conversations, Box<dyn Write + Send>)>,
    on_problem: Box<dyn Fn(&str) + Send + Sync>,
}

impl Watch {
    /// Listens on a port of loopback. `on_problem` is told of each exchange that could not be saved.
    pub fn bind(
        upstream: Endpoint,
        port: u16,
        file: impl Write + Send + 'static,
        on_problem: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, ServeError> {
        let (listener, address) = listen::bind((Ipv4Addr::LOCALHOST, port).into())?;
        let saved =
            Mutex::new((Conversations::new(&upstream), Box::new(file) as Box<dyn Write + Send>));
        Ok(Self {
            listener,
            address,
            shared: Arc::new(Shared { upstream, saved, on_problem: Box::new(on_problem) }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop`, and then writes the conversations that have not been written yet.
    pub async fn serve<T>(self, stop: impl Future<Output = T>) -> (T, io::Result<Watched>) {
        let router = Router::new().fallback(answer).with_state(self.shared.clone());
        let serving = tokio::spawn(listen::serve(self.listener, router, std::future::pending()));
        let stopped = stop.await;
        serving.abort();
        let (conversations, file) =
            &mut *self.shared.saved.lock().unwrap_or_else(PoisonError::into_inner);
        let written = conversations.write(0, file).and_then(|()| file.flush());
        (stopped, written.map(|()| Watched { conversations: conversations.written() }))
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let api = stand_in::api_of(request.uri().path());
    let passed = pass_on(shared, api, request).await;
    passed.unwrap_or_else(|problem| refusal(api.unwrap_or(Api::AnthropicMessages), problem))
}

async fn pass_on(
    shared: Arc<Shared>,
    api: Option<Api>,
    request: Request,
) -> Result<Response, Problem> {
    only_local(request.headers())?;
    let (head, body) = request.into_parts();
    let body: axum::body::Bytes = body::read(body, crate::stand_in::MAX_BODY_BYTES).await?.into();
    let path = head.uri.path().strip_prefix("/v1").unwrap_or(head.uri.path());
    let key = api.map(|api| source_of_key(api, &head.headers)).unwrap_or_default();
    let sent = Incoming::relay(
        &shared.upstream,
        head.method,
        (path, head.uri.query()),
        passed(head.headers),
        body.clone(),
    );
    let (incoming, headers) =
        sent.await.map_err(|error| Problem::new(StatusCode::BAD_GATEWAY, error))?;
    let status = StatusCode::from_u16(incoming.status).map_err(Problem::internal)?;

    // A reply is saved before its last bytes go out, since the agent may end as soon as it has them.
    let reading =
        api.filter(|_| status.is_success()).map(|api| (Reading::new(api), api, body, key));
    let chunks = stream::try_unfold(
        (incoming, reading, shared),
        |(mut incoming, mut reading, shared)| async move {
            let chunk = incoming.chunk().await?;
            if let (Some((it, ..)), Some(chunk)) = (&mut reading, &chunk)
                && let Err(error) = it.push(chunk)
            {
                (shared.on_problem)(&error.to_string());
                reading = None;
            }
            if let Some((it, api, body, key)) =
                reading.take_if(|(it, ..)| chunk.is_none() || it.is_complete())
            {
                shared
                    .save(api, &body, it, key)
                    .unwrap_or_else(|why| (shared.on_problem)(&why.to_string()));
            }
            Ok::<_, remitrun_models::ModelError>(
                chunk.map(|chunk| (chunk, (incoming, reading, shared))),
            )
        },
    );
    let mut response = Response::new(Body::from_stream(chunks));
    (*response.status_mut(), *response.headers_mut()) = (status, passed(headers));
    Ok(response)
}

/// Where a project would find the agent's key: the name of a variable that holds it, and never the key.
fn source_of_key(api: Api, headers: &HeaderMap) -> Map<String, Value> {
    let sent =
        |name| Some((name, headers.get(name)?.to_str().ok()?.trim_start_matches("Bearer ").trim()));
    let Some((header, key)) = ["x-api-key", "api-key", "authorization"].into_iter().find_map(sent)
    else {
        return Map::new();
    };
    let usual = if api == Api::AnthropicMessages { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" };
    let holders = std::env::vars_os()
        .filter(|(_, value)| value == key)
        .filter_map(|(name, _)| name.into_string().ok());
    let variable = holders.min_by_key(|name| name != usual).unwrap_or_else(|| usual.to_owned());
    let header = (header == "api-key").then(|| ("key_header".to_owned(), header.into()));
    [("key_variable".to_owned(), variable.into())].into_iter().chain(header).collect()
}

fn passed(mut headers: HeaderMap) -> HeaderMap {
    NOT_PASSED.iter().for_each(|name| _ = headers.remove(name));
    headers
}

impl Shared {
    fn save(
        &self,
        api: Api,
        request: &[u8],
        reply: Reading,
        key: Map<String, Value>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        /// A conversation may go on at any time, so it is written only when this many newer ones wait.
        const MOST_OPEN: usize = 1000;
        let reply = reply.finish()?;
        let (conversations, file) = &mut *self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        conversations.add(api, request, &reply, key)?;
        Ok(conversations.write(MOST_OPEN, file)?)
    }
}
