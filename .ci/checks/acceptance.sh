#!/usr/bin/env bash
# The acceptance projects pass unchanged. Each is copied, since a test writes remit.lock.
set -euo pipefail

for project in "$REMIT_SHARED"/acceptance/*/; do
  copy="$CI_TMP/acceptance-$(basename "$project")"
  cp -R "$project" "$copy"
  chmod -R u+w "$copy"
  "$REMIT" check --project "$copy"
  "$REMIT" test --project "$copy"
done
