# shellcheck shell=bash
# Lints and type-checks the lab's page, and drives it in headless Chromium.

npx --no-install eslint crates/server/src/console/page tests/browser crates/server/tests/node eslint.config.js
npx --no-install tsc -p crates/server/src/console/page
node --test --test-concurrency 2 --test-reporter spec tests/browser/*.test.js

# The benchmark of docs/lab.md still runs.
python3 benches/console.py "$REMIT" --runs 100 --limit inf
