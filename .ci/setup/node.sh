# shellcheck shell=bash
# Installs Chromium, and the tools of package.json into node_modules.

apt_install chromium
npm ci --cache "$CI_CACHE/npm" --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel error
