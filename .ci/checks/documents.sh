#!/usr/bin/env bash
# The benchmark of docs/documents.md still runs.
set -euo pipefail

python3 benches/documents.py "$REMIT" --passages 100
