# shellcheck shell=bash
# Makes throw-away certificates for the tests of TLS, and exports REMIT_TEST_CERTIFICATES, their folder.
# `authority.pem` signs `localhost.pem`. `stranger.pem` is an authority that has signed nothing.

command -v openssl >/dev/null || apt_install openssl
export REMIT_TEST_CERTIFICATES="$CI_TMP/certificates"
mkdir "$REMIT_TEST_CERTIFICATES"

certificate() {
    local file="$REMIT_TEST_CERTIFICATES/$1" said
    said=$(openssl req -x509 -days 2 -subj "/CN=$1" -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -noenc -keyout "$file.key" -out "$file.pem" "${@:2}" 2>&1) || { echo "$said" >&2; return 1; }
}

certificate authority
certificate stranger
certificate localhost -CA "$REMIT_TEST_CERTIFICATES/authority.pem" -CAkey "$REMIT_TEST_CERTIFICATES/authority.key" \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost
