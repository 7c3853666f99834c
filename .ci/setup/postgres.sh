# shellcheck shell=bash
# Starts a throw-away PostgreSQL on loopback. It offers TLS if certificates.sh has run.
# Exports REMIT_TEST_POSTGRES, its URL, and REMIT_TEST_POSTGRES_BIN, the folder of its programs.

postgres_programs() {
    find /usr/lib/postgresql -path '*/bin/initdb' -printf '%h\n' 2>/dev/null | sort -V | tail -n 1
}

# The server refuses to run as root.
as_postgres() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

[ -n "$(postgres_programs)" ] || apt_install postgresql
REMIT_TEST_POSTGRES_BIN=$(postgres_programs)

# Not under $CI_TMP, which the server's user may be unable to enter.
postgres_data=$(as_postgres mktemp -d /tmp/remit-postgres.XXXXXX)
postgres_port=${REMIT_TEST_POSTGRES_PORT:-$(python3 -c '
import socket
with socket.create_server(("127.0.0.1", 0)) as free:
    print(free.getsockname()[1])')}

as_postgres "$REMIT_TEST_POSTGRES_BIN/initdb" --pgdata "$postgres_data" --username remit \
    --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
if [ -n "${REMIT_TEST_CERTIFICATES:-}" ]; then
    # The server wants a key that it owns, and that nobody else can read.
    postgres_owner=$(as_postgres id -un)
    install -m 600 -o "$postgres_owner" "$REMIT_TEST_CERTIFICATES/localhost.pem" "$postgres_data/server.crt"
    install -m 600 -o "$postgres_owner" "$REMIT_TEST_CERTIFICATES/localhost.key" "$postgres_data/server.key"
    echo 'ssl = on' >>"$postgres_data/postgresql.conf"
fi
as_postgres "$REMIT_TEST_POSTGRES_BIN/pg_ctl" start --silent --wait --pgdata "$postgres_data" \
    --log "$postgres_data/log" \
    --options "-h 127.0.0.1 -p $postgres_port -k $postgres_data -N 300 -c fsync=off"
on_exit "as_postgres $REMIT_TEST_POSTGRES_BIN/pg_ctl stop --silent --mode immediate --pgdata $postgres_data; rm -rf $postgres_data"

export REMIT_TEST_POSTGRES="postgres://remit@127.0.0.1:$postgres_port/postgres"
export REMIT_TEST_POSTGRES_BIN
