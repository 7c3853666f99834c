# The command from outside, under a cap on memory and time: files as people save them, input past each
# limit, text that must stay text, and a store that cannot be written. Each core takes about half.
tests=crates/cli/tests/inputs
pytest --quiet -p no:cacheprovider "$tests/test_limits.py" &
limits=$!
status=0
pytest --quiet -rs -p no:cacheprovider "$tests" --ignore "$tests/test_limits.py" || status=$?
wait "$limits"
exit "$status"
