#!/usr/bin/env bash
# Installs the project and its test tools into .venv, then lints, type-checks and tests.
# With --quick first, it leaves out the type check and the tests marked slow. Other arguments go to pytest.
# PYTHON names the interpreter, which is python3 by default.
set -euo pipefail
cd "$(dirname "$0")/.."

quick=false
if [[ "${1:-}" == --quick ]]; then
    quick=true
    shift
    set -- -m "not slow" "$@"
fi

"${PYTHON:-python3}" -m venv .venv
# Compiling every installed module would take longer than caching those that the tests import.
.venv/bin/pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
unset PYTHONDONTWRITEBYTECODE
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1  # The tests already run on every core.
PATH="$PWD/.venv/bin:$PATH"

ruff check .
ruff format --check .
$quick || mypy
python -m compileall -q w2v_cli  # Many tests start the command afresh.
pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
