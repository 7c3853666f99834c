# `init --from` on the files that FastAPI writes and on public ones, and then the retail example against its service.
export REMIT_TEST_OPENAPI="$CI_TMP/openapi"
for package in @readme/oas-examples@8.2.2 @blockfrost/openapi@0.1.93; do
  folder="$REMIT_TEST_OPENAPI/$(basename "${package%@*}")"
  mkdir -p "$folder"
  archive=$(npm pack "$package" --pack-destination "$folder" --cache "$CI_CACHE/npm" --prefer-offline --loglevel error)
  tar -xzf "$folder/$archive" -C "$folder" --strip-components 1
done
PYTHONDONTWRITEBYTECODE=1 pytest --quiet -p no:cacheprovider crates/cli/tests/openapi examples/retail
