"""Whatever stops a run, the same command ends with the result of an unbroken one."""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from exp.storage.checkpoint import Checkpoint
from exp.training.optimizer import Adam

TINY = "--seq_len 24 --pred_len 12 --d_model 8 --d_ff 8 --patch_len 8 --init random --no_plots"
TINY += " --train_epochs 12 --patience 12 --batch_size 16 --epoch_fraction 0.2"


def outcome():
    """All that the runs in this folder have left, but for times and memory."""
    records = [json.loads(path.read_text()) for path in sorted(Path().glob("results/*/*.json"))]
    models = [torch.load(path) for path in sorted(Path().glob("checkpoints/*/checkpoint.pth"))]
    learned = [t for m in models for part in ("state_dict", "intervals") for t in m[part].values()]
    tensors = filter(torch.is_tensor, learned)
    return (
        sorted(str(path) for path in Path().rglob("*")),
        [
            [record[key] for key in ("mse", "curves", "coverage", "best_epoch")]
            for record in records
        ],
        [tensor.numpy().tobytes() for tensor in tensors],
        Path("result_long_term_forecast.txt").read_text(),
    )


@pytest.fixture
def elsewhere(monkeypatch, tmp_path):
    def move():
        (tmp_path / "second").mkdir()
        monkeypatch.chdir(tmp_path / "second")

    return move


def interrupt(monkeypatch, owner, name, calls):
    """Ctrl-C, once, at that call of the method."""
    method, count = getattr(owner, name), iter(range(1, 10**6))

    def counted(*arguments):
        if next(count) == calls:
            raise KeyboardInterrupt
        return method(*arguments)

    monkeypatch.setattr(owner, name, counted)


@pytest.mark.parametrize(
    ("flags", "step", "epochs"),  # an epoch has 7 steps, and 9 in a refit
    [
        (("--neighbors", 2), 17, ["Epoch 3/3"]),
        (("--init", "fitted", "--lradj", "onecycle"), 8, ["Epoch 2/3", "Epoch 3/3"]),
        (("--model", "PatchTST"), 17, ["Epoch 3/3"]),
        (("--itr", 2), 38, ["Epoch 3/3"]),
        (("--refit", "--neighbors", 2), 42, ["Refit epoch 3/3"]),
        (("--loss", "Quantile"), 17, ["Epoch 3/3"]),
        (("--loss", "Quantile", "--refit"), 42, ["Refit epoch 3/3"]),
    ],
)
def test_after_ctrl_c_it_goes_on_from_the_last_epoch(
    train, monkeypatch, elsewhere, flags, step, epochs
):
    flags += ("--train_epochs", 3)
    train(*flags)
    unbroken = outcome()
    elsewhere()
    interrupt(monkeypatch, Adam, "step", step)
    assert "The same command goes on" in train(*flags).err
    lines = train(*flags).out.splitlines()
    assert [line.partition(":")[0] for line in lines if "train loss" in line] == epochs
    assert outcome() == unbroken


def test_every_generator_that_a_model_draws_from_goes_on(train, monkeypatch, elsewhere, add_model):
    class Probe(nn.Module):
        def __init__(self, configs):
            super().__init__()
            self.linear = nn.Linear(24, 12)

        def forward(self, x, *others):
            return self.linear(x.mT).mT + random.random() + np.random.randn() + torch.rand(())

    add_model(Probe)
    flags = ("--model", "Probe", "--train_epochs", 9, "--patience", 1)
    assert len(train(*flags).record["curves"]["val_mse"]) < 9
    unbroken = outcome()
    elsewhere()
    interrupt(monkeypatch, Adam, "step", 9)
    interrupt(monkeypatch, Checkpoint, "save", 1)  # after it has stopped early
    assert [train(*flags).status for _ in range(3)] == [130, 130, 0]
    assert outcome() == unbroken


def test_a_damaged_bookmark_or_one_of_other_code_is_not_used(train, monkeypatch, cli, csv):
    interrupt(monkeypatch, Adam, "step", 9)
    train()
    assert "has not ended" in cli("predict", "--checkpoint", "checkpoints", "--input", csv).error
    (path,) = Path().glob("checkpoints/*/resume.pth")
    content = path.read_bytes()
    path.write_bytes(content[:-50])
    first = train()
    weights = first.weights
    path.write_bytes(content)
    monkeypatch.setattr("exp.exp_basic.code_version", lambda config: "newer")
    for run in (first, train()):
        assert "Starting anew" in run.out and "Epoch 1/" in run.out
    assert_close(run.weights, weights, atol=0, rtol=0)


def test_a_grid_goes_on_with_a_stopped_repeat_of_a_finished_run(train, compare, monkeypatch):
    flags = ("--model", "DLinear", "--preset", "none", "--train_epochs", 1, "--batch_size", 64)
    train(*flags, "--refit")
    assert "1 reused" in compare(*flags, "--refit").out
    interrupt(monkeypatch, Adam, "step", 9)
    assert train(*flags, "--refit").status == 130
    assert "0 reused" in compare(*flags, "--refit").out
    assert [path.name for path in Path().glob("checkpoints/*/*")] == ["checkpoint.pth"]


@pytest.fixture
def start(root, csv):
    command = [sys.executable, root / "run.py", "--data_path", csv, *TINY.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda **settings: subprocess.Popen(command, **pipes, **settings)


@pytest.mark.slow
def test_killed_at_random_moments_it_ends_as_an_unbroken_run(start, elsewhere):
    start().communicate()
    unbroken = outcome()
    elsewhere()
    moments = random.Random(0)
    for cue in ("Epoch 1/", "Epoch", "Epoch"):
        with start() as run:
            if any(line.startswith(cue) for line in run.stdout):
                time.sleep(moments.uniform(0, 0.05))
            run.kill()
    assert "Going on after epoch" in start().communicate()[0]
    assert outcome() == unbroken


@pytest.mark.slow
def test_two_runs_of_one_command_at_once_both_end_well(start, elsewhere):
    start().communicate()
    alone = outcome()
    elsewhere()
    runs = [start(), start()]
    printed = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], printed
    assert outcome()[:3] == alone[:3]


@pytest.mark.slow
def test_a_full_disk_is_named_and_leaves_the_checkpoint_whole(start):
    start().communicate()
    before = outcome()
    run = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    last = run.communicate()[0].splitlines()[-1]
    assert last.startswith("error: checkpoints/") and "Make room" in last
    assert outcome() == before
