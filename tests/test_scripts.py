import json
import sys
from pathlib import Path

import pytest

from data_provider.registry import BENCHMARKS


@pytest.fixture
def script(process, root):
    def run(name, *flags, **environment):
        path = root / "scripts/long_term_forecast" / f"{name}.sh"
        return process(*flags, command=("bash", path), **environment)

    return run


@pytest.mark.slow
def test_a_script_runs_four_horizons_from_anywhere_and_passes_flags_on(script, real_data):
    flags = ("--model", "Naive", "--des", "two words", "--no_save_pred")
    assert script("ETTh2", *flags, PYTHON=sys.executable, GRAPHMIXER_DATA=real_data).status == 0
    configs = [json.loads(p.read_text())["config"] for p in Path("results").glob("*/metrics.json")]
    assert sorted(config["pred_len"] for config in configs) == [96, 192, 336, 720]
    assert {(c["data"], c["model"], c["des"]) for c in configs} == {("ETTh2", "Naive", "two words")}


def test_all_runs_every_benchmark(script):
    lines = [line.split() for line in script("all", "-x", PYTHON="echo").out.splitlines() if line]
    assert len(lines) == 4 * len(BENCHMARKS)
    assert {line[line.index("--data") + 1] for line in lines} == set(BENCHMARKS)
    assert {line[-1] for line in lines} == {"-x"}


def test_a_given_horizon_runs_once(script):
    assert script("ILI", "--pred_len", 12, PYTHON="echo").out.count("run.py") == 1


def test_all_goes_on_past_a_failure_and_reports_it(script):
    run = script("all", PYTHON="false", DATASETS="ETTh1 ILI")
    assert "these failed: ETTh1 ILI" in run.error


@pytest.mark.slow
def test_the_layer_benchmark_runs(process, root, reference_file):
    flags = ("--reference", reference_file, "--rounds", 1, "--shape", 2, 3, 2, 8)
    run = process(*flags, command=(sys.executable, "-m", "benchmarks.layer"), PYTHONPATH=root)
    assert "| 2, 3, 2, 8 |" in run.out and "| geometric mean |" in run.out
