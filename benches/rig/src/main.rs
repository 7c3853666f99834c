//! `rig-support URL RUNS` runs the support job so many times, and prints each answer as a line of JSON.
//! The tools return constants, and nothing is checked or stored.

use std::convert::Infallible;
use std::error::Error;
use std::io::{BufWriter, Write};

use rig::AgentBuilder;
use rig::providers::openai::OpenAIConfig;
use rig::tool::{Tool, ToolContext};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const JOB: &str = "You are a support assistant. Use the tools and cite the sources you read.";
const MESSAGE: &str = "Where is order 8841, and how long have I got to return it?";

#[derive(Deserialize, Serialize, schemars::JsonSchema)]
struct Answer {
    order_id: String,
    status: String,
    return_days: u32,
    sources: Vec<String>,
}

fn one_string(name: &str) -> Value {
    json!({ "type": "object", "properties": { name: { "type": "string" } }, "required": [name] })
}

struct Lookup;

#[derive(Deserialize)]
struct Order {
    order_id: String,
}

impl Tool for Lookup {
    const NAME: &'static str = "orders_lookup";
    type Args = Order;
    type Output = Value;
    type Error = Infallible;

    fn description(&self) -> String {
        "Look up an order.".into()
    }

    fn parameters(&self) -> Value {
        one_string("order_id")
    }

    async fn call(&self, _: &mut ToolContext, order: Order) -> Result<Value, Infallible> {
        Ok(json!({ "id": order.order_id, "status": "shipped" }))
    }
}

struct Search;

#[derive(Deserialize)]
struct Query {
    query: String,
}

impl Tool for Search {
    const NAME: &'static str = "docs_search";
    type Args = Query;
    type Output = Value;
    type Error = Infallible;

    fn description(&self) -> String {
        "Search the help documents.".into()
    }

    fn parameters(&self) -> Value {
        one_string("query")
    }

    async fn call(&self, _: &mut ToolContext, search: Query) -> Result<Value, Infallible> {
        Ok(json!({ "id": search.query, "text": "Returns are accepted for 30 days." }))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, url, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: rig-support URL RUNS".into());
    };
    let model = OpenAIConfig::new("mock").with_base_url(url.clone()).client().chat("support");
    let agent = AgentBuilder::new(model).preamble(JOB).tool(Lookup).tool(Search).build();
    let mut output = BufWriter::new(std::io::stdout());
    for _ in 0..runs.parse::<u32>()? {
        let answer = agent.prompt_typed::<Answer>(MESSAGE).max_turns(5).await?.output;
        writeln!(output, "{}", json!(answer))?;
    }
    Ok(output.flush()?)
}
