#!/usr/bin/env bash
# Make .venv in the checkout and install the project into it. Does nothing if that is up to date.
# With the argument "baselines", the libraries of ETS, LightGBM and Chronos come too.
# PYTHON names the interpreter to make it from.
# On Linux, TORCH_BUILD names a build of torch, such as cpu, cu126 or cu130.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build="${TORCH_BUILD:-}"
wanted="$(pwd -P) $(cat requirements.txt pyproject.toml | cksum) $build"
extra="${1:-}"
installed="$(cat .venv/installed 2> /dev/null || true)"
if [[ "$installed" == "$wanted $extra" || "$installed" == "$wanted baselines" ]]; then
  exit 0
fi

fail() {
  echo "error: $*" >&2
  exit 1
}

# Install the requirement $2 from PyTorch's index for the build $1, unless pip has it at hand.
install_torch() {
  local install=(.venv/bin/python -m pip install --no-deps ${extra:+--no-compile} "$2")
  local index="https://download.pytorch.org/whl/$1"
  "${install[@]}" --no-index &> /dev/null && return
  echo "Fetching the $1 build of torch from $index ..."
  "${install[@]}" --index-url "$index" --retries 0 --timeout 15
}

python="${PYTHON:-python3}"
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "graphmixer needs Python 3.11 or newer. Set PYTHON to one, such as python3.12."
system="$("$python" -c 'import platform; print(platform.system(), platform.machine())')"
[[ "$system" != "Darwin x86_64" ]] ||
  fail "graphmixer needs torch 2.10 or newer, and PyPI has none for Intel Macs." \
    "On Apple silicon, set PYTHON to an arm64 Python. On an Intel Mac, use a Linux container."

echo "Installing graphmixer, torch and the other dependencies into .venv ..."
"$python" -m venv .venv
rm -f .venv/installed
if [[ "$system" == Linux* ]]; then
  torch="$(grep ^torch requirements.txt)"
  if [[ -n "$build" ]]; then
    install_torch "$build" "torch==${torch##*=}+$build" ||
      fail "could not get the $build build of torch. Check TORCH_BUILD and the connection."
  elif nvidia-smi --list-gpus &> /dev/null; then
    echo "This machine has an NVIDIA GPU, so torch is PyPI's CUDA build, a download of several GB."
    echo "For the small CPU build, press Ctrl-C and run: TORCH_BUILD=cpu bash scripts/setup.sh"
  elif ! install_torch cpu "$torch"; then
    echo "The CPU build is out of reach, so torch is PyPI's CUDA build, a download of several GB."
  fi
fi
install=(.venv/bin/python -m pip install --prefer-binary)
if [[ -z "$extra" ]]; then
  "${install[@]}" --requirement requirements.txt
else
  # Most of these libraries' files are never imported, and compiling them takes minutes.
  "${install[@]}" --no-compile --requirement requirements.txt --editable ".[$extra]"
  # statsforecast asks for pandas 2, which test_lowest.sh covers. Its models run on 3 as well.
  "${install[@]}" --no-compile --no-deps --no-warn-conflicts --upgrade pandas
fi
echo "$wanted $extra" > .venv/installed
