# shellcheck shell=bash
# The agent frameworks that the guard's recipes are tested with.

pip_install pytest==9.2.0 pydantic-ai-slim==2.82.0 openai-agents==0.28.0
