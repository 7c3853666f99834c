# shellcheck shell=bash
# The packages that the price table and the list of retired models are made from.

pip_install genai-prices==0.4.1 anthropic==2.25.0 openai==3.76.1 pydantic-ai-slim==2.82.0
# The packages that the formats of each language are made from.
pip_install babel==2.19.0 unicode-rbnf==2.4.1
