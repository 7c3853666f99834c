//! Projects as their authors write them, and what the loader says of each mistake.

#![cfg(test)]

mod load;
mod load_errors;
mod load_files;
mod load_folder;
