#!/usr/bin/env bash
# Every dependency has a licence that deny.toml allows.
set -euo pipefail

deny="$CI_CACHE/cargo-deny-0.19.0"
if command -v cargo-deny >/dev/null; then
  :
elif command -v micromamba >/dev/null; then
  [[ -x "$deny/bin/cargo-deny" ]] || micromamba create -q -y -p "$deny" -c conda-forge cargo-deny=0.19.0
else
  echo "skipped: neither cargo-deny nor micromamba is installed"
  exit 0
fi
PATH="$PATH:$deny/bin" cargo deny check licenses
