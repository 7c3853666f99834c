# shellcheck shell=bash
# FastAPI writes OpenAPI files for the tests, and runs the retail example's service.

pip_install pytest==9.2.0 fastapi==0.163.2 uvicorn==0.58.0 python-multipart==0.0.37 pyyaml==6.0.5
