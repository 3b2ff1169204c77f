#!/usr/bin/env bash
# ILI at its four horizons, from the benchmark's lookback of 36 weeks. Extra flags go to run.py.
source "$(dirname "${BASH_SOURCE[0]}")/_horizons.sh"
run_horizons "24 36 48 60" --data ILI --seq_len 36 "$@"
