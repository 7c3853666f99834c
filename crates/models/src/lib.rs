//! Remit's models: wire formats, scripts, prices and credentials.
