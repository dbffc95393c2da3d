#!/usr/bin/env bash
# Installs the project and its test tools into .venv, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

"${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
PATH="$PWD/.venv/bin:$PATH"

ruff check .
ruff format --check .
mypy
python -m compileall -q w2v_cli  # many tests start the command afresh
pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
