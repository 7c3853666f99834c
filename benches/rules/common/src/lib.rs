//! One round of the benchmark, which is the same for every engine.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

/// The `remit` program uses this allocator, so every engine gets it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SHORTEST_ROUND: Duration = Duration::from_millis(100);

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// An engine that has loaded and compiled its policy.
pub trait Engine {
    type Request<'a>;
    type Answer;

    /// Turns `{ entity, operation, data, original, actor }` into the engine's own request.
    fn request<'a>(&self, json: &'a Value) -> Outcome<Self::Request<'a>>;

    fn decide(&self, request: &Self::Request<'_>) -> Outcome<Self::Answer>;

    /// Whether the answer allows the request, and the ids of the rules that fired. It is not timed.
    fn verdict(&self, answer: Self::Answer) -> Outcome<(bool, Vec<String>)>;
}

/// Prints the verdict on each request in the file, and the nanoseconds that a decision takes.
pub fn round(engine: &impl Engine, requests: impl AsRef<Path>) -> Outcome {
    let values: Vec<Value> = serde_json::from_slice(&std::fs::read(requests)?)?;
    let built = values.iter().map(|value| engine.request(value)).collect::<Outcome<Vec<_>>>()?;
    // This pass also warms the caches.
    let mut verdicts = Vec::new();
    for request in &built {
        let (allowed, mut fired) = engine.verdict(engine.decide(request)?)?;
        fired.sort();
        verdicts.push((allowed, fired));
    }
    let from_json = nanoseconds(&values, |value| engine.decide(&engine.request(value)?))?;
    let from_request = nanoseconds(&built, |request| engine.decide(request))?;
    let report =
        json!({ "verdicts": verdicts, "from_json": from_json, "from_request": from_request });
    println!("{report}");
    Ok(())
}

/// The mean time for one input, which includes freeing the answer.
fn nanoseconds<I, A>(inputs: &[I], decide: impl Fn(&I) -> Outcome<A>) -> Outcome<f64> {
    let (start, mut count) = (thread_time(), 0);
    loop {
        for input in inputs {
            black_box(decide(black_box(input))?);
        }
        count += inputs.len();
        let spent = thread_time() - start;
        if spent >= SHORTEST_ROUND {
            return Ok(spent.as_nanos() as f64 / count as f64);
        }
    }
}

/// Unlike the wall clock, this one stops while other programs run.
fn thread_time() -> Duration {
    let now = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
