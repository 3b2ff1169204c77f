import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from exp.config.resolve import resolve
from exp.parallel.worker import Share
from exp.studies.grid.axes import Grid
from exp.training.gpus import shared_out


def records():
    return {
        p.parent.name: json.loads(p.read_text()) for p in Path("results").glob("*/metrics.json")
    }


def stamps():
    return {p: p.stat().st_mtime_ns for p in Path("checkpoints").glob("*/*")}


def test_a_grid_writes_four_formats_and_run_again_trains_nothing(cli, real_data, table):
    line = "compare --data ETTh2 --models Naive DLinear GraphPatchTST --pred_lens 24 48 --itr 2"
    line += " --epoch_fraction 0.02 --seq_len 24"
    first = cli(*line.split(), "--train_epochs", 1)
    assert first.status == 0 and "[12/12]" in first.out and " left)" in first.out
    written = {path.suffix for path in Path("results/report").glob("report.*")}
    assert written == {".md", ".tex", ".csv", ".html"}
    before, figures = stamps(), table()
    assert list(figures.seeds) == [2] * 6 and not list(Path().rglob("pred.npy"))
    assert figures.peak_memory_mb.between(50, 5000).all()

    assert "12 reused, 0 to train" in cli(*line.split(), "--train_epochs", 1).out
    assert stamps() == before and table().equals(figures)
    assert cli("report").status == 0
    assert sorted(table().mse) == sorted(figures.mse)


def test_an_entry_with_flags_is_one_more_row(compare, table):
    models = ("DLinear", "dlinear --loss mae", "DLinear --mixer none --label Same", "DLinear")
    run = compare("--models", *models)
    assert list(table().model) == ["DLinear", "DLinear loss=MAE", "Same"]
    assert table().mse[0] == table().mse[2] != table().mse[1]
    assert "3 to train" in run.out and "Not used by Same: mixer." in run.out
    assert "Not used by Same: mixer." in compare("--models", *models, "--plots").out
    assert len(list(Path("results").glob("DLinear*/report.html"))) == 3


def test_a_run_of_a_grid_is_the_run_of_that_command_line(compare, cli, table):
    compare("--models", "GraphPatchTST")
    (record,) = records().values()
    Path("again.yaml").write_text(json.dumps(record["config"]))
    threads = torch.get_num_threads()
    again = cli("--config", "again.yaml").record
    torch.set_num_threads(threads)
    assert (again["setting"], again["mse"]) == (record["setting"], record["mse"])
    assert "1 reused" in compare("--models", "GraphPatchTST").out


@pytest.mark.slow
def test_a_yaml_grid_takes_mappings_and_yields_to_flags(cli, csv, table):
    Path("grid.yaml").write_text(
        f"data: {csv}\npred_lens: [6, 12]\nseq_len: 24\nitr: 3\nmodels:\n"
        "  - Naive\n  - {model: SeasonalNaive, cycle: 12, label: Half a day, itr: 1}\n"
    )
    assert cli("compare", "--grid", "grid.yaml", "--itr", 2, "--output", "out").status == 0
    lines = table("out")[["horizon", "model", "seeds"]].values.tolist()
    assert lines == [[h, *row] for h in (6, 12) for row in (("Naive", 2), ("Half a day", 1))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seeds: 3", "is called itr"),
        ("jobs: 2", "for the command line"),
        ("models: [Naive]\nmodels: [Ridge]", "models is set twice"),
        ("models:\n- DLinear: {loss: MAE}", "{model: DLinear, loss: MAE}"),
        ("model: Naive, Rigde", "Did you mean Ridge?"),
    ],
)
def test_a_yaml_grid_as_people_mistype_it(compare, content, message):
    Path("grid.yaml").write_text(content)
    assert message in compare("--grid", "grid.yaml").error


def test_all_models_get_one_task_and_baselines_their_published_settings():
    axes = {"data": ["demo", "ili"], "models": ["GraphPatchTST", "PatchTST"]}
    configs = [point.config for point in Grid.of(None, axes, {}).points()]
    lengths = [(96, 24), (36, 24), (36, 36), (36, 48), (36, 60)]
    assert [(c.seq_len, c.pred_len) for c in configs] == [x for x in lengths for _ in range(2)]
    assert [c.d_model for c in configs[1::2]] == [512, 1024, 2048, 2048, 2048]


def test_other_data_or_a_damaged_run_is_not_reused(compare, csv, frame):
    compare("--models", "Naive", "Ridge")
    next(Path("results").glob("Ridge*/errors.npz")).write_bytes(b"PK")
    assert "1 reused" in compare("--models", "Naive", "Ridge").out
    frame.assign(heat=frame.heat + 1).to_csv(csv, index=False)
    assert "0 reused" in compare("--models", "Naive", "Ridge").out


@pytest.mark.slow
def test_an_edit_retrains_the_models_that_it_touches(root, process, csv):
    for folder in ("layers", "models", "data_provider", "exp", "configs"):
        shutil.copytree(root / folder, folder)
    shutil.copy(root / "run.py", ".")
    line = ("compare", "--data", csv, "--pred_len", 6, "--models", "Naive", "DLinear")
    assert "2 to train" in process(*line, command=(sys.executable, "run.py")).out
    for name in ("models/DLinear.py", "exp/studies/report/plots.py"):
        Path(name).write_text(Path(name).read_text() + "\nEDITED = True\n")
    again = process(*line, "--skip_test", command=(sys.executable, "run.py"))
    assert again.status == 0 and "[1/1] DLinear" in again.out
    assert all(record["mse"] for record in records().values())  # the same weights keep their test


def test_failures_are_reported_and_stop_nothing_else(compare, checkout, table):
    checkout("Raises", forward="1 / 0")
    folder = checkout("Dies", top="import os", forward="os.kill(os.getpid(), 9)")
    checkout("Typo", top="def (")
    models = ("Typo", "Raises", "Dies", "DLinear --learning_rate 1e30", "Naive")
    run = compare("--model_dir", folder, "--models", *models, "--pred_lens", 12, 500)
    assert run.status == 1 and "9 run(s) failed" in run.err
    assert list(table().model) == ["Naive"]
    report = Path("results/report/report.md").read_text()
    for cause in ("ZeroDivisionError", "died with status -9", "diverged", "needs about 5,000"):
        assert cause in run.out and cause in report


def test_skip_test_shows_no_test_error_even_of_a_reused_run(compare, table):
    compare("--models", "Naive")
    run = compare("--models", "Naive", "Ridge", "--skip_test")
    assert "1 reused" in run.out and "mse" not in table() and table().val_mse.notna().all()
    assert "Forecasts" not in Path("results/report/report.html").read_text()
    assert "[1/1] Ridge" in compare("--models", "Naive", "Ridge").out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_grid_leaves_no_process_and_goes_on(root, cli, csv, checkout, stop):
    gate = Path("gate").absolute()
    os.mkfifo(gate)
    wait = f"if os.path.exists(r'{gate}'): pipe = open(r'{gate}', 'w'); time.sleep(300)"
    folder = checkout("Slow", top="import os, time", init=wait)
    line = f"compare --data {csv} --pred_len 6 --model_dir {folder} --models Naive Slow".split()
    # A shell's background job ignores Ctrl-C, and its children inherit that.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    grid = subprocess.Popen([sys.executable, root / "run.py", *line], stderr=subprocess.PIPE)
    signal.signal(signal.SIGINT, earlier)
    with gate.open() as pipe:
        grid.send_signal(stop)
        assert pipe.read() == ""  # which ends when the run's process does
    assert b"Traceback" not in grid.communicate()[1]
    gate.unlink()
    assert "1 reused, 1 to train" in cli(*line).out


@pytest.mark.parametrize("written", [r"a\b#1.yaml", r"'a b\c.yaml'", r'"a b\\c.yaml"'])
@pytest.mark.slow
def test_a_path_in_a_model_entry_keeps_its_backslashes(compare, written):
    file = Path(written.strip("'\""))
    file.parent.mkdir(exist_ok=True)
    file.write_text("seed: 7")
    assert compare("--models", f"Naive --config {written}").status == 0
    assert [record["config"]["seed"] for record in records().values()] == [7]


def test_jobs_share_out_cores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 7)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    configs = [shared_out(resolve({}), Share(place, 3)) for place in range(3)]
    assert [config.threads for config in configs] == [2, 2, 2]
    assert shared_out(resolve({"threads": 5}), Share(0, 3)).threads == 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--models", "Naive", "Dlinaer"], "Did you mean DLinear?"),
        (["--models", "DLinear --los MAE"], "Did you mean --loss?"),
        (["--models", "DLinear --pred_len 3"], "the same for all models"),
        (["--models", "DLinear --label 'a"], "no closing quotation"),
        (["--data", "custom", "absent.csv"], "absent.csv does not exist"),
        (["--data", "ETTh1", "ETTh2"], "Add custom to the data sets"),
        (["--data", "custom", "ETTh3"], "Did you mean ETTh"),
        (["--pred_lens", "12", "x"], "must be a whole number"),
        (["--pred_lens", "500"], "needs about 5,000"),
        (["--jobs", "0"], "--jobs must be from 1"),
        (["--jobs", "2", "--scheduler", "x"], "Remove --jobs"),
        (["--itr", "30000"], "150,000 runs"),
        (["--is_training", "0"], "use report"),
        (["--grid", "absent.yaml"], "No such file"),
        (["--output", "../plant.csv/x"], "cannot write"),
        (["--modles", "Naive"], "Did you mean --models?"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(compare, flags, message):
    assert message in compare(*flags).error
    assert list(Path().iterdir()) == []
