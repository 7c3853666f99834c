//! The runtime, from outside.

mod calls;
mod live;
mod load;
mod load_errors;
mod load_files;
mod load_folder;
mod pauses;
mod shop;
