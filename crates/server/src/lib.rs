//! Remit's servers.
