# shellcheck shell=bash
# Installs the official Python MCP SDK. Exports REMIT_TEST_MCP_PYTHON, a Python that has it.

pip_install mcp==2.4.1
export REMIT_TEST_MCP_PYTHON="$CI_VENV/bin/python"
