"""The optional dependencies, which pip installs as extras of the package."""

import importlib.util

from w2v_cli.errors import W2VError

# The module that each extra installs.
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
    """Refuse to go on if an extra is not installed. `purpose` names the feature that needs it."""
    if importlib.util.find_spec(_MODULES[extra]) is None:
        raise W2VError(f"{purpose} needs {_MODULES[extra]}; run pip install 'w2v-cli[{extra}]'")
