//! The runtime, from outside.

#![cfg(test)]

mod calls;
mod live;
mod load;
mod load_errors;
mod load_files;
mod load_folder;
mod pauses;
mod shop;
mod small_model;
