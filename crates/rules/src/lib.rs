//! Remit's business rules: compile and evaluate.
