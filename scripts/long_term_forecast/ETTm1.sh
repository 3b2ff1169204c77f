#!/usr/bin/env bash
# ETTm1 at its four horizons. Extra flags go to run.py.
source "$(dirname "${BASH_SOURCE[0]}")/_horizons.sh"
run_horizons "96 192 336 720" --data ETTm1 "$@"
