#!/usr/bin/env bash
# Run the tests with each dependency at its lower bound in pyproject.toml.
# Usage: test_lowest.sh FOLDER [arguments for pytest]. The environment is kept in FOLDER.
# PYTHON names a Python 3.11: some of these releases have no wheels for later ones.
# Chronos is left out, since it needs a newer huggingface_hub than the rest does.
set -euo pipefail
"${PYTHON:-python3}" -m venv "${1:?name a folder for the environment}"
venv="$(cd "$1" && pwd)"
shift
cd "$(dirname "${BASH_SOURCE[0]}")/.."

grep -oE '[a-z][a-z0-9_-]*>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > "$venv/lowest.txt"
"$venv/bin/python" -m pip install --constraint "$venv/lowest.txt" --editable '.[test,lightgbm,stats]'
OMP_NUM_THREADS=1 "$venv/bin/python" -m pytest -n auto --maxprocesses 4 --dist worksteal "$@"
