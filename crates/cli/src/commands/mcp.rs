//! `remit mcp`: an assistant as an MCP server on standard input and output.

use futures_util::stream::{self, StreamExt};
use remitrun_runtime::Runtime;
use remitrun_server::{Mcp, Offer};

use crate::error::{Error, Result, Status};
use crate::input::Lines;
use crate::options::{self, Global, ModelOptions, RequestOptions};
use crate::{output, signals};

/// Serve an assistant's tools over MCP on standard input, each call under its contract
#[derive(clap::Args)]
#[command(mut_arg("grant", |option| option.hide(true)))]
#[command(mut_arg("conversation", |option| option.requires("ask")))]
#[command(mut_arg("live", |option| option.requires("ask")))]
#[command(mut_arg("model", |option| option.requires("ask")))]
pub(crate) struct Args {
    /// The assistant's name
    assistant: String,
    /// Serve the whole assistant, with its own model, as the one tool `ask`
    #[arg(long)]
    ask: bool,
    /// Write each dot in a tool's name as `_`, for a client that refuses dots, such as Claude Desktop
    #[arg(long)]
    plain_names: bool,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    models: ModelOptions,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let request = args.request.request(options::assistant(&project, &args.assistant)?, "")?;
    if !request.grants.is_empty() {
        return Err(Error::usage("`--grant` covers one write, and a server takes many calls")
            .help("let the person confirm, or give the tool `authorize: always`"));
    }
    let (offer, runtime) = if args.ask {
        (Offer::Ask, args.models.runtime(&project).await?)
    } else {
        let offer = if args.plain_names { Offer::PlainTools } else { Offer::Tools };
        (offer, Runtime::builder(project, options::no_model()).build().await?)
    };
    // What the assistant lacks is said now, where a client shows why its server did not start.
    runtime.contract(&args.assistant).await?;

    let mut input = Lines::stdin().in_background();
    let mut fault = None;
    let lines = stream::poll_fn(|context| {
        input.poll_recv(context).map(|line| line?.map_err(|error| fault = Some(error)).ok())
    });
    let lines = lines.map(|line| line.text).take_until(signals::stop()?);
    Mcp::new(runtime, request, offer).serve(lines, output::json_line).await?;
    fault.map_or(Ok(Status::OK), |error| Err(error.into()))
}
