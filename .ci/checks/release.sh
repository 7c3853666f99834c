# Each crate can be packaged, and the benchmark of the support job still runs and passes its own checks.
cargo package --quiet --locked --workspace --no-verify --allow-dirty
python benches/support.py "$REMIT" --runs 20 --repeats 1 --job support --job write --job kept
