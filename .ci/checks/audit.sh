# The airline contract on recorded conversations, with a small form of the benchmark.
python benches/audit.py "$REMIT" "$REMIT_SHARED/data/conversations/airline.jsonl.gz" \
  --least-failed 28 --most-passed 12 --guard-every 4 --times 1

# Small forms of the benchmarks of checked words and of origins.
python benches/words.py "$REMIT" "$REMIT_SHARED/data/conversations" --every 40 --most 10 --repeats 0
python benches/origins.py "$REMIT" "$REMIT_SHARED/data/conversations" --every 20
