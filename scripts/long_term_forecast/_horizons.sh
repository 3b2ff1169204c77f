# Sourced by the scripts beside it.
# Usage: run_horizons "96 192" [flags for run.py]. Results go under the working directory.
# A baseline runs with its published settings.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)"

# One copy of the data serves every working directory.
export GRAPHMIXER_DATA="${GRAPHMIXER_DATA:-$root/dataset}"

# PYTHON, else the active environment, else the checkout's.
python="${PYTHON:-python3}"
if [[ -z "${PYTHON:-}${VIRTUAL_ENV:-}" && -x "$root/.venv/bin/python" ]]; then
  python="$root/.venv/bin/python"
fi

run_horizons() {
  local horizons="$1" horizon flag
  shift
  for flag in "$@"; do
    if [[ "$flag" == --pred_len || "$flag" == --pred_len=* ]]; then # one horizon, so one run
      "$python" "$root/run.py" --preset published "$@"
      return
    fi
  done
  for horizon in $horizons; do
    "$python" "$root/run.py" --preset published --pred_len "$horizon" "$@"
    echo
  done
}
