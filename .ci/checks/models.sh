# Prices and retirements agree with their sources, and the projects that ship name current models.
pytest --quiet -p no:cacheprovider crates/cli/tests/python/test_models.py
