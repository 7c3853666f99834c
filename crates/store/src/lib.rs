//! Remit's store: run log, working state, write journal, ledger and leases.
