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
mod files;
mod project;
mod records;
mod rulesets;
mod runtime;

pub use back_ends::{Fixture, ToolCall, ToolError};
pub use builder::{Builder, Models};
pub use driver::{Event, Watcher};
pub use error::Error;
pub use files::{LoadError, Problem};
pub use project::Project;
pub use records::Records;
pub use remitrun_referee::{
    Action, ActionStatus, Actor, Check, Citation, Claim, Clearance, Confirmation, Consent, Detail,
    Grant, Outcome, PendingCall, Provenance, Request, RunResult, Spent, Step, Usd, Verdict, code,
};
pub use remitrun_rules::{Finding, Resolution, ResolutionKind, Severity, Status as FindingStatus};
pub use remitrun_tools::documents::isolate_pdf_reading;
pub use runtime::Runtime;

/// What Remit's own crates share. It is not API, and may change in any release. Nor are the
/// methods and variants that are hidden from the documentation, which take or give these types.
#[doc(hidden)]
pub mod internal {
    pub use crate::driver::{Drive, Halt, Handled, Relayed, Settled};
    pub use remitrun_models as models;
    pub use remitrun_referee as referee;
    pub use remitrun_rules as rules;
    pub use remitrun_store as store;
    pub use remitrun_tools as tools;

    pub mod files {
        pub use crate::files::*;
    }

    pub mod project {
        pub use crate::project::*;
    }

    pub mod rulesets {
        pub use crate::rulesets::*;
    }
}
