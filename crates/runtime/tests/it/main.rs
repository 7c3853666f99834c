//! The runtime, from outside.

mod load;
mod load_errors;
mod load_files;
mod load_folder;
