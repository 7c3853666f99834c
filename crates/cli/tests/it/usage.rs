//! What every command shares.

use crate::common::Folder;

#[test]
fn wrong_usage_exits_2() {
    Folder::empty().remit(&["completion", "bash"]).exits(2).warns("completions");
}

#[test]
fn completions_name_the_options() {
    Folder::empty().remit(&["completions", "bash"]).exits(0).prints("--project");
}
