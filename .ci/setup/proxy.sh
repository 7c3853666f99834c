# shellcheck shell=bash
# The frameworks that are run through the proxy, besides those of agents.sh and package.json.
pip_install langgraph==1.3.6 langchain-openai==1.8.11
