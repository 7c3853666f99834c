#!/usr/bin/env bash
# Switching off any one of the referee's checks makes a test fail.
set -euo pipefail

python3 .ci/mutate.py --workspace
