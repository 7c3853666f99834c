//! The runtime, from outside.

#![cfg(test)]

mod calls;
mod guard;
mod kept_state;
mod live;
mod long_conversations;
mod outages;
mod pauses;
mod released_api;
mod shop;
mod small_model;
