#!/usr/bin/env bash
# The official SDKs and an agent framework complete tool loops against the stand-in model server.
set -euo pipefail

pip_install pytest==9.2.0 openai==3.76.1 anthropic==2.25.0 pydantic-ai-slim==2.82.0
cd examples/sdks
"$REMIT" stub -- pytest -q -p no:cacheprovider
