//! A seed that its parser has come to refuse would leave the fuzzer with nowhere to start.

use std::fs;
use std::path::Path;

use remitrun_fuzz::{expressions, patterns, spellings, streams, templates, transcripts};

fn accepts_its_seeds(target: &str, run: fn(&[u8]) -> bool) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
    let seeds: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!seeds.is_empty());
    for seed in seeds {
        assert!(run(&fs::read(&seed).unwrap()), "{}", seed.display());
    }
}

#[test]
fn each_target_accepts_its_seeds() {
    accepts_its_seeds("expressions", expressions::run);
    accepts_its_seeds("patterns", patterns::run);
    accepts_its_seeds("spellings", spellings::run);
    accepts_its_seeds("streams", streams::run);
    accepts_its_seeds("templates", templates::run);
    accepts_its_seeds("transcripts", transcripts::run);
}
