//! Remit's tool back ends: JSON in, JSON out.

pub mod documents;
