# shellcheck shell=bash
# The packages that the price table and the list of retired models are made from.

pip_install genai-prices==0.4.1 anthropic==2.25.0 openai==3.76.1 pydantic-ai-slim==2.82.0
