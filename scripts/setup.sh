#!/usr/bin/env bash
# Make .venv in the checkout and install the project into it. Does nothing if that is up to date.
# PYTHON names the interpreter to make it from.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

wanted="$(pwd -P) $(cat requirements.txt pyproject.toml | cksum)"
if [[ -f .venv/installed && "$(cat .venv/installed)" == "$wanted" ]]; then
  exit 0
fi

python="${PYTHON:-python3}"
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "error: graphmixer needs Python 3.11 or newer. Set PYTHON to one, such as python3.12." >&2
  exit 1
fi
echo "Installing graphmixer and its dependencies into .venv ..."
"$python" -m venv .venv
.venv/bin/python -m pip install --quiet --requirement requirements.txt
echo "$wanted" > .venv/installed
