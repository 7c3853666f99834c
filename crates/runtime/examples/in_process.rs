//! An assistant whose tools are Rust closures: `cargo run -p remitrun-runtime --example in_process`.
//!
//! Its project is the folder `lamp` beside this file. A stub stands in for the model.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use remitrun_runtime::{Actor, Consent, Error, Models, Outcome, Project, Request, Runtime};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let project = Project::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/lamp"))?;
    let models = Models::stub(&project, Some("lamp@1"))?;

    let is_on = Arc::new(AtomicBool::new(false));
    let (seen, switched) = (is_on.clone(), is_on.clone());
    let runtime = Runtime::builder(project, models)
        .tool("lamp.read", move |_| {
            let on = seen.load(Ordering::SeqCst);
            async move { Ok(json!({ "on": on })) }
        })
        .tool("lamp.switch", move |call| {
            let on = call.arguments["on"] == true;
            switched.store(on, Ordering::SeqCst);
            async move { Ok(json!({ "on": on })) }
        })
        .temporary_store()
        .build()
        .await?;

    let request = Request::new("lamp", "Switch the lamp on.").actor(Actor::new("resident"));
    let mut result = runtime.run(request).await?;
    if let Some(confirmation) = &result.confirmation {
        assert!(!is_on.load(Ordering::SeqCst), "nothing is written before a person agrees");
        println!("{}", result.text);
        result = runtime.confirm(&confirmation.id, Consent::yes()).await?;
    }
    println!("{}: {}", result.outcome, result.text);
    assert_eq!((result.outcome, is_on.load(Ordering::SeqCst)), (Outcome::Acted, true));
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Error> {
    main()
}
