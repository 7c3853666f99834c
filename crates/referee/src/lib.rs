//! Remit's referee: a state machine that holds a run to its contract.
