#!/usr/bin/env bash
# Set up .venv and run the offline demo. Extra flags go to run.py.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

bash "$root/scripts/setup.sh"
"$root/.venv/bin/python" "$root/run.py" "$@"
printf '\nNext, from %s:\n  source .venv/bin/activate\n  python run.py --data ETTh1 --pred_len 96\n' "$root"
