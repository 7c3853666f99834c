# The rule engine against the recorded replies of the format's reference, and the golden tests.
rules="$REMIT_SHARED/data/rules"
python "$rules/compare.py" "$rules/cases.jsonl" -- "$REMIT" rules engine --conformance-operators

"$REMIT" rules check --json "$rules/rulesets" | python -c '
import json, sys
report = json.load(sys.stdin)
tests = sum(file["tests"] for file in report["files"])
assert report["ok"] and tests == 56, report
print(tests, "golden tests pass")'
