# The command reaches a provider and a tool over HTTPS, and refuses a server that it should not trust.
pytest --quiet -p no:cacheprovider crates/cli/tests/python/test_https.py
