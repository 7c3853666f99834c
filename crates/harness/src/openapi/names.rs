//! Names that a project and every model API take.

use std::collections::{HashMap, HashSet};

use remitrun_referee::{FINISHING_TOOLS, Tool};

const LONGEST: usize = 64;

/// The names given so far.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// How often each name has been wanted.
    wanted: HashMap<String, usize>,
    are_of_tools: bool,
}

impl Names {
    pub(super) fn of_tools() -> Self {
        let taken = FINISHING_TOOLS.iter().map(|name| (*name).to_owned()).collect();
        Self { taken, are_of_tools: true, ..Self::default() }
    }

    /// Whether this very name can be had.
    pub(super) fn is_free(&self, name: &str) -> bool {
        (1..=LONGEST).contains(&name.len())
            && name.chars().all(is_plain)
            && !self.taken.contains(name)
            && !(self.are_of_tools && Tool::rule_tool(name).is_some())
    }

    /// Takes the nearest name that can be had.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let words: Vec<_> = wanted.split(|c| !is_plain(c)).filter(|it| !it.is_empty()).collect();
        let mut stem = words.join("_");
        if stem.is_empty() || (self.are_of_tools && !stem.starts_with(char::is_alphabetic)) {
            stem.insert_str(0, if self.are_of_tools { "op_" } else { "value" });
        }
        stem.truncate(LONGEST);
        let mut name = stem.clone();
        while !self.is_free(&name) {
            let count = self.wanted.entry(stem.clone()).or_insert(1);
            *count += 1;
            let suffix = format!("_{count}");
            name = format!("{stem:.room$}{suffix}", room = LONGEST - suffix.len());
        }
        self.taken.insert(name.clone());
        name
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-".contains(letter)
}
