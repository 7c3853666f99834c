# The server from outside: tokens, telemetry and Schemathesis. Then the small forms of the
# chaos test and of the benchmarks; 600 runs at once need more than the usual 1,024 open files.
pytest --quiet -p no:cacheprovider crates/server/tests/python
python crates/server/tests/python/chaos.py --runs 150 --kills 6 --crashes 1
python crates/server/tests/python/chaos.py --runs 150 --kills 6 --crashes 1 --no-cap --quota 12
python benches/server.py "$REMIT" --clients 600 --runs 1 --seconds 0 --stores sqlite postgres
python benches/proxy.py "$REMIT" --seconds 0.2 --streams 200
python benches/scale.py "$REMIT" --times 1 --repeats 1
