#!/usr/bin/env bash
# Set up .venv and run every check. Extra arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

unset PYTHONDONTWRITEBYTECODE  # the libraries are compiled as they are first imported
bash scripts/setup.sh baselines
.venv/bin/python -m ruff check .
.venv/bin/python -m ruff format --check .
.venv/bin/python -m mypy &
types=$!
# One process per core, each with one thread. -n 0 runs the tests in this process.
OMP_NUM_THREADS=1 .venv/bin/python -m pytest -n auto --maxprocesses 4 --dist worksteal "$@"
wait "$types"
