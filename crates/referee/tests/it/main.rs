//! The referee, driven through its public API.

#![cfg(test)]

mod approvers;
mod calls;
mod clearance;
mod confirmation;
mod desk;
mod evidence;
mod limits;
mod origins;
mod outcomes;
mod quotas;
mod random;
mod relay;
mod repeats;
mod rules;
mod shop;
mod transcripts;
mod words;
