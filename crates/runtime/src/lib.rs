//! Loads a Remit project and runs its assistants.
//!
//! ```no_run
//! use remitrun_runtime::{Actor, Models, Project, Request, Runtime};
//!
//! # async fn example() -> Result<(), remitrun_runtime::Error> {
//! let project = Project::load("examples/support")?;
//! let models = Models::stub(&project, None)?;
//! let runtime = Runtime::builder(project, models).build().await?;
//! let request = Request::new("support", "Where is order 8841?").actor(Actor::new("c-17"));
//! let result = runtime.run(request).await?;
//! println!("{}: {}", result.outcome, result.text);
//! # Ok(())
//! # }
//! ```

mod assistant;
mod back_ends;
mod builder;
mod driver;
mod error;
mod guard;
mod pauses;
mod proxy;
mod quotas;
mod records;
mod runtime;

pub use back_ends::{Fixture, ToolCall, ToolError};
pub use builder::{Builder, Models};
#[doc(hidden)]
pub use driver::{Chat, Drive, Halt, Handled, Relayed, Settled};
pub use driver::{Event, Watcher};
pub use error::Error;
#[doc(hidden)]
pub use guard::GUARDED;
pub use guard::{
    Conversation, ConversationError, GuardError, GuardMode, Guarded, GuardedStep, Shadow,
};
#[doc(hidden)]
pub use pauses::Pause;
#[doc(hidden)]
pub use proxy::{ProxyRequest, ProxyResponse};
pub use records::Records;
pub use remitrun_project::Project;
pub use remitrun_project::files::{LoadError, Problem};
pub use remitrun_referee::{
    Action, ActionStatus, Actor, Check, Citation, Claim, Clearance, Confirmation, Consent, Detail,
    Grant, Outcome, PendingCall, Provenance, Request, RunResult, Spent, Step, UntracedValue, Usd,
    Verdict, code,
};
pub use remitrun_rules::{Finding, Resolution, ResolutionKind, Severity, Status as FindingStatus};
pub use remitrun_tools::documents::isolate_pdf_reading;
pub use runtime::Runtime;
