# Each crate can be packaged, and the benchmark of the support job still runs and passes its own checks.
cargo package --quiet --locked --workspace --no-verify --allow-dirty
python benches/support.py "$REMIT" --runs 20 --repeats 1

# Only a release build is given the linker script, so a small program tries it here.
rustc -O -C link-arg=-Tcrates/cli/run_order.ld -o "$CI_TMP/ordered" - <<<'fn main() { println!("linked") }'
[[ "$("$CI_TMP/ordered")" == linked ]]
readelf --sections "$CI_TMP/ordered" | grep -F .text.run >/dev/null
