# shellcheck shell=bash
# What the server's Python tests use: signers and parsers by others.

pip_install pytest==9.2.0 schemathesis==4.32.5 pyjwt==2.15.1 cryptography==51.0.1 \
    opentelemetry-proto==1.46.2 prometheus-client==0.27.0 types-protobuf==7.37.0.20261218

# The store and the databases are tried behind a real pooler.
apt_install pgbouncer

# The benchmark of growth reads peak memory from it.
apt_install time
