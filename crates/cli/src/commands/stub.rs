//! `remit stub`.

use std::ffi::OsString;

use remitrun_server::{Bill, StandIn};
use serde_json::json;

use crate::error::Result;
use crate::options::Global;
use crate::output::{self, count, dim, line, warn};
use crate::{child, signals};

/// Serve the scripts as a model server, for any SDK
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The stub to serve [default: the project's only stub]
    #[arg(long, value_name = "NAME@VERSION")]
    stub: Option<String>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
    port: u16,
    /// Run this against the server, with no real key, and end with its status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let stub = project.stub(args.stub.as_deref())?;
    project.pin(&stub, false)?;
    let id = stub.id();
    let server = StandIn::bind(project.clone(), stub, args.port, |problem| {
        note!("{} {}", warn("stub:"), line(problem))
    })?;
    let origin = format!("http://{}", server.address());
    let stop = signals::stop()?;

    let mut command = child::pointed_at(&args.command, &origin);
    if let Some(command) = &mut command {
        note!("{}", dim(format!("serving the stub {} at {origin}/v1", line(&id))));
        child::replace_keys(command, &project, child::KEY);
    } else if global.json {
        output::json_line(&json!({ "stub": id, "url": format!("{origin}/v1") }))?;
    } else {
        out!("serving the stub {} at {origin}/v1", line(&id))?;
    }
    let (status, bill) = server.serve(child::run(command, stop)).await;
    status.inspect(|_| report(&bill))
}

fn report(bill: &Bill) {
    let Bill { turns, usage, .. } = *bill;
    let mut parts = vec![
        format!("served {}", count(turns, "turn")),
        format!("{} tokens in, {} out", usage.total_input(), usage.output),
        format!("live, this would have cost ${}", bill.cost_usd),
    ];
    parts.extend((bill.unpriced > 0).then(|| format!("{} with no price", bill.unpriced)));
    parts.extend(
        (bill.unanswered > 0).then(|| warn(format!("{} with no turn to play", bill.unanswered))),
    );
    note!("{}", parts.join(" · "));
}
