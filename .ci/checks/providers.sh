# Requests fit the official SDKs' types, and the documented set-up of each host works. Uses .ci/setup/models.sh.
pytest --quiet -p no:cacheprovider crates/cli/tests/python/test_requests.py crates/cli/tests/python/test_providers.py
