# shellcheck shell=bash
# moto, an emulator of AWS Secrets Manager, on loopback, for the test of key rotation.
# Its `server` extra would bring what every other AWS service needs.
pip_install moto==5.2.7 flask==3.1.3 flask-cors==6.0.5

"$CI_VENV/bin/moto_server" --host 127.0.0.1 --port 0 >"$CI_TMP/moto.log" 2>&1 &
on_exit kill $!
for _ in {1..300}; do
  REMIT_TEST_MOTO="$(grep -Eom1 'http://127\.0\.0\.1:[0-9]+' "$CI_TMP/moto.log")" && break
  sleep 0.2
done
[[ -n "$REMIT_TEST_MOTO" ]] || { cat "$CI_TMP/moto.log" >&2; exit 1; }
export REMIT_TEST_MOTO
