//! Loads a Remit project and runs its assistants.

#[doc(hidden)]
pub mod files;
