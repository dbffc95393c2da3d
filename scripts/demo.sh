#!/usr/bin/env bash
# Installs w2v into .venv-demo, trains on the standard library's docstrings and comments, and asks some questions.
set -euo pipefail
cd "$(dirname "$0")/.."

"${PYTHON:-python3}" -m venv .venv-demo
.venv-demo/bin/pip install --quiet --disable-pip-version-check --editable .
PATH="$PWD/.venv-demo/bin:$PATH"
mkdir -p demo
cd demo

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

python ../scripts/stdlib_text.py > corpus.txt
show w2v train corpus.txt --lowercase -o model.npz
show w2v similar model.npz socket directory -n 6
show w2v analogy model.npz read reading write -n 3
show w2v eval analogies
printf '\nTo go on: source .venv-demo/bin/activate; cd demo; w2v --help\n'
