//! Keeps together the code that a run executes. Linux maps a program's pages in blocks, so code
//! that lies scattered costs several times its size in memory.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=run_order.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    // Not every linker reads such a script, so one that the user chose is not given it.
    let has_own_linker = !variable("RUSTC_LINKER").is_empty()
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") == "release"
        && variable("TARGET") == "x86_64-unknown-linux-gnu"
        && !has_own_linker
    {
        println!("cargo::rustc-link-arg-bins=-T{}/run_order.ld", variable("CARGO_MANIFEST_DIR"));
    }
}
