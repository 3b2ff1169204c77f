"""scripts/setup.sh, with a stand-in for Python that notes what pip is asked for."""

import os
import shutil
from pathlib import Path

import pytest

PYTHON = """#!/bin/sh
case "$*" in
  *platform*) echo "$SYSTEM" ;;
  *"-m venv"*) mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
  *--no-index*) exit "$NO_WHEEL" ;;
  *--index-url*) echo "$*" >> fetched; exit "$OFFLINE" ;;
  *"-m pip"*) echo "$*" >> fetched ;;
esac
"""


@pytest.fixture
def set_up(process, root):
    """The outcome has pip's command lines that would use the network."""
    for name in ("scripts/setup.sh", "requirements.txt", "pyproject.toml"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(root / name, name)
    for name, text in {"python": PYTHON, "nvidia-smi": '#!/bin/sh\nexit "$NO_GPU"'}.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    laptop = {"SYSTEM": "Linux x86_64", "NO_GPU": 1, "NO_WHEEL": 1, "OFFLINE": 0}
    laptop |= {"PYTHON": "./python", "PATH": f"{Path.cwd()}:{os.environ['PATH']}"}

    def run(TORCH_BUILD=None, extra="", **machine):
        Path("fetched").write_text("")
        command = ("bash", "scripts/setup.sh", extra)
        outcome = process(command=command, TORCH_BUILD=TORCH_BUILD, **laptop | machine)
        outcome.fetched = Path("fetched").read_text().splitlines()
        return outcome

    return run


@pytest.mark.parametrize(
    ("machine", "index", "is_large"),
    [
        ({}, "/whl/cpu", False),
        ({"OFFLINE": 1}, "/whl/cpu", True),
        ({"NO_WHEEL": 0}, None, False),
        ({"NO_GPU": 0}, None, True),
        ({"NO_GPU": 0, "TORCH_BUILD": "cpu"}, "/whl/cpu", False),
        ({"SYSTEM": "Darwin arm64"}, None, False),
    ],
)
def test_torch_suits_the_machine_and_a_large_one_is_announced(set_up, machine, index, is_large):
    run = set_up(**machine)
    *torch, rest = run.fetched
    assert run.status == 0 and "requirements.txt" in rest and ("GB" in run.out) == is_large
    assert [index in line for line in torch] == ([True] if index else [])


def test_it_installs_once_and_again_for_another_build(set_up):
    assert set_up().fetched and not set_up().fetched
    assert "+cu126 --index-url" in set_up("cu126").fetched[0]


def test_the_baselines_libraries_come_only_on_request(set_up):
    assert "baselines" not in "".join(set_up().fetched)
    assert ".[baselines]" in "".join(set_up(extra="baselines").fetched)
    assert not set_up().fetched and not set_up(extra="baselines").fetched


def test_a_chosen_build_is_not_replaced_by_another(set_up):
    run = set_up("cu126", OFFLINE=1)
    assert "TORCH_BUILD" in run.error and len(run.fetched) == 1


def test_an_intel_mac_is_told_before_anything_is_installed(set_up):
    assert "Intel Mac" in set_up(SYSTEM="Darwin x86_64").error and not Path(".venv").exists()
