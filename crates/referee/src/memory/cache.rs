//! What is worked out from the memory and never saved.

use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use super::Memory;

/// A value that a check may fill in, although a check changes no fact. A copy starts empty.
#[derive(Debug, Default)]
pub(crate) struct Cache<T>(Mutex<T>);

impl<T> Cache<T> {
    pub(crate) fn open(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Default> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// How much of the memory a cache has taken in.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    words: usize,
    /// A place in [`Memory::arrivals`], or none before the first look.
    arrivals: Option<usize>,
}

/// What the memory has gained since a cache last looked.
pub(crate) struct News<'a> {
    pub(crate) words: &'a [String],
    /// The ids of the sources that are new or have been replaced.
    pub(crate) sources: IndexSet<&'a str>,
}

impl Progress {
    pub(crate) fn catch_up<'a>(&mut self, memory: &'a Memory) -> News<'a> {
        let words = memory.words.get(self.words..).unwrap_or_default();
        self.words = memory.words.len();
        let sources = match self.arrivals.replace(memory.arrivals.len()) {
            Some(seen) => memory.arrivals.iter().skip(seen).map(String::as_str).collect(),
            None => memory.source_ids().collect(),
        };
        News { words, sources }
    }
}
