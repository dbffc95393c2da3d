"""Libraries that only some features need."""

import importlib.util

from w2v_cli.errors import W2VError

_MODULES = {
    "plot": "matplotlib",
    "tables": "duckdb",
    "zh": "rjieba",
    "labels": "sklearn",
    "tune": "optuna",
    "mpi": "mpi4py",
    "gensim": "gensim",
}


def require_extra(extra: str, purpose: str) -> None:
    if importlib.util.find_spec(_MODULES[extra]) is None:
        raise W2VError(f"{purpose} needs {_MODULES[extra]}; run pip install 'w2v-cli[{extra}]'")
