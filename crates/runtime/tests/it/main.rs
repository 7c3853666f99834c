//! The runtime, from outside.

#![cfg(test)]

mod calls;
mod live;
mod pauses;
mod shop;
mod small_model;
