# shellcheck shell=bash
# Packs the debug build as a wheel and for npm, installs both outside the checkout, and uses them as the manual says.

set -euo pipefail

repository=$PWD work="$CI_TMP/packages"
mkdir -p "$work/app" "$work/prebuilt"
export npm_config_cache="$work/npm-cache" npm_config_offline=true npm_config_audit=false npm_config_fund=false
export npm_config_loglevel=error npm_config_update_notifier=false

npx --no-install eslint packages/npm
npx --no-install tsc -p packages/npm

# Compressing takes most of the time, so the symbols go, and the two packages are made side by side.
strip -o "$work/remit" "$REMIT"
cp "$work/remit" "$work/prebuilt" # maturin moves its input
node packages/npm/pack.js "$work/dist" "$work/remit" &
packing=$!

pip_install maturin==1.16.0
CARGO="$repository/.ci/prebuilt_cargo.py" PREBUILT="$work/prebuilt/remit" maturin build --quiet --locked --profile dev \
  --compression-method stored --target-dir "$work/target" --out "$work/dist"

cd "$work"
python -m venv --without-pip venv
python -m pip --python venv/bin/python install --quiet --disable-pip-version-check --no-index dist/*.whl
venv/bin/python -c 'import remitrun'
venv/bin/python "$repository/packages/tutorial.py" venv/bin/remit

# Only now does the wheel get company: pytest and the frameworks.
site='import sysconfig; print(sysconfig.get_path("purelib"))'
python -c "$site" >"$(venv/bin/python -c "$site")/ci.pth"
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
  venv/bin/python -m pytest --quiet -p no:cacheprovider -p remitrun "$repository/packages/python/tests"

wait "$packing"
cd app
echo '{ "type": "module" }' >package.json
npm install ../dist/*.tgz
python "$repository/packages/tutorial.py" node_modules/.bin/remit
cp "$repository"/packages/npm/tests/* .
REPOSITORY=$repository node --test --test-reporter spec ./*.test.js
