#!/usr/bin/env bash
# Every benchmark at its four horizons, the widest last. Extra flags go to run.py.
# One that fails does not stop the others. DATASETS="ETTh1 Weather" chooses some.
set -uo pipefail
failed=""
for name in ${DATASETS:-ETTh1 ETTh2 ETTm1 ETTm2 Weather Exchange ILI Electricity Traffic}; do
  bash "$(dirname "${BASH_SOURCE[0]}")/$name.sh" "$@"
  case $? in
    0) ;;
    130) exit 130 ;; # Ctrl-C
    *) failed+=" $name" ;;
  esac
done
if [[ -n "$failed" ]]; then
  echo "error: these failed:$failed" >&2
  exit 1
fi
