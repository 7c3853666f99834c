//! Loads a Remit project and runs its assistants.
