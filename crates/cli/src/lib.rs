//! Run tool-calling AI assistants under a written contract.
