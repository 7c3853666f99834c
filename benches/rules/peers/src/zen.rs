//! ZEN, with its graph compiled once and no trace.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bench_common::{Engine, Outcome};
use serde_json::Value;
use zen_engine::model::GraphContent;
use zen_engine::{Decision, Variable};

pub struct Zen(Decision);

impl Zen {
    pub fn new(text: &str) -> Outcome<Self> {
        let mut decision = Decision::from(serde_json::from_str::<GraphContent>(text)?);
        decision.compile();
        Ok(Self(decision))
    }
}

impl Engine for Zen {
    type Request<'a> = Variable;
    type Answer = Variable;

    fn request(&self, json: &Value) -> Outcome<Variable> {
        Ok(json.into())
    }

    fn decide(&self, request: &Variable) -> Outcome<Variable> {
        // A table never waits, so ZEN is spared the cost of an async runtime.
        let evaluation = pin!(self.0.evaluate(request.clone()));
        match evaluation.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(response) => Ok(response.map_err(|error| error.to_string())?.result),
            Poll::Pending => Err("the graph waits for something".into()),
        }
    }

    fn verdict(&self, answer: Variable) -> Outcome<(bool, Vec<String>)> {
        let rows: Vec<Value> = serde_json::from_value(answer.into())?;
        let fired = rows.iter().map(|row| serde_json::from_value(row["rule"].clone()));
        Ok((rows.is_empty(), fired.collect::<Result<_, _>>()?))
    }
}
