import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from data_provider.windows import Windows
from exp.config.options import Config
from exp.training import trainer
from exp.training.losses import LOSSES
from exp.training.schedules import learning_rate


@pytest.mark.slow
def test_the_demo_says_what_it_is_beats_naive_and_finds_its_graph(process):
    run = process()
    assert "generated data" in run.out
    assert run.record["mse"] < 0.5 * run.record["naive_mse"]
    assert 0.85 <= run.record["coverage"]["90"] <= 0.95
    edges = pd.read_csv(run.folder / "graph.csv").sort_values("weight")
    strongest = edges.groupby("target").source.last()
    assert [strongest[f"follower_{i}"] for i in "1234"] == [f"leader_{i}" for i in "1234"]
    assert "4 of 4 followers" in run.out
    assert run.err == ""  # no progress bar in a log


@pytest.mark.slow
def test_graphpatchtst_reaches_its_accuracy_on_etth1(cli, real_data):
    record = cli("--data", "ETTh1", "--pred_len", 96).record
    assert record["mse"] <= 0.380 and 0.85 <= record["coverage"]["90"] <= 0.95


@pytest.mark.parametrize("features", ["M", "S", "MS"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_in_every_mode(train, features, loss):
    record = train("--features", features, "--loss", loss, "--learning_rate", 0.02).record
    assert record["mse"] < 0.2 * record["naive_mse"]


@pytest.mark.slow
def test_each_option_reaches_the_weights(train):
    changes = """--loss MSE|--loss MAE|--lradj onecycle|--learning_rate 0.001|--batch_size 50
        |--graph_lr 0.5|--tau_fw 1|--tau_bw 1|--neighbors 1|--dropout 0|--n_heads 2|--use_norm 0
        |--cycle 12|--d_ff 4|--e_layers 2|--stride 4|--mixer none|--mixer bilinear|--phase 0
        |--revert 0|--init fitted|--graph_start flat|--average 0|--lags 0|"""
    train = partial(train, "--use_norm", 1, "--seq_len", 20, "--neighbors", 2)
    heads = {c: train(*c.split()).weights["head.bias"].tolist() for c in changes.split("|")}
    assert len(set(map(tuple, heads.values()))) == len(heads), heads


def test_a_file_without_dates_trains_without_a_cycle(train, frame, csv):
    assert train().record["config"]["cycle"] == 24
    frame.drop(columns="when").to_csv(csv, index=False)
    assert train().record["config"]["cycle"] == 0
    assert "needs dates" in train("--cycle", 24).error


@pytest.mark.parametrize(("start", "neighbors"), [("random", 2), ("fitted", 2), ("fitted", "auto")])
def test_changing_the_test_rows_changes_nothing_that_training_produces(
    train, frame, csv, start, neighbors
):
    train = partial(train, "--init", start, "--batch_size", "auto", "--absent", "missing")
    train = partial(train, "--neighbors", neighbors)
    before = train()
    frame.loc[480:, ["flow", "heat", "load"]] *= -7
    frame.loc[480:, "when"] += pd.to_timedelta(np.arange(120) * 5, unit="h")
    frame.to_csv(csv, index=False)
    after = train()

    first, second = (torch.load(run.checkpoint, weights_only=True) for run in (before, after))
    assert_close(first.pop("state_dict"), second.pop("state_dict"), atol=0, rtol=0)
    assert_close(first.pop("intervals"), second.pop("intervals"), atol=0, rtol=0)
    assert_close(first.pop("edges"), second.pop("edges"), atol=0, rtol=0)
    for key in ("checksum", "rows", "missing", "last_stamp"):
        assert first["data"].pop(key) != second["data"].pop(key)
    for stored in (first, second):
        del stored["history"]["seconds"], stored["environment"]["peak_memory"]
        del stored["series"]["ranges"]  # which only say what a forecast may be
        del stored["data"]["borders"][2], stored["reading"]["markers"]["limits"]
    assert first == second
    assert (before.folder / "graph.csv").read_text() == (after.folder / "graph.csv").read_text()
    assert before.record["mse"] != after.record["mse"]


@pytest.mark.parametrize(("flags", "parts"), [((), [600]), (("--skip_test",), [])])
def test_the_test_rows_are_touched_once_after_training_or_never(train, monkeypatch, flags, parts):
    events, windows, validate = [], Windows.of, trainer.validate

    def noted(data, *arguments):
        made = windows(data, *arguments)
        first = made.origins.rows[0] - min(made.origins.rows[0], 24)
        events.append(first + len(made.values))  # the last row that it holds, counted from 1
        return made

    monkeypatch.setattr(Windows, "of", noted)
    monkeypatch.setattr(trainer, "validate", lambda *a: events.append("epoch") or validate(*a))
    run = train(*flags, "--neighbors", 2)
    assert events == [480, 420, "epoch", "epoch", 480, 480, *parts]
    assert ("mse:" in run.out) == (run.record["mse"] is not None) == bool(parts)


def test_a_seed_decides_the_result_and_itr_runs_consecutive_ones(train):
    run = train("--itr", 3, "--seed", 5)
    records = [json.loads(path.read_text()) for path in Path("results").glob("*/metrics.json")]
    errors = {record["config"]["seed"]: record["mse"] for record in records}
    assert sorted(errors) == [5, 6, 7] and len(set(errors.values())) == 3
    assert f"test        MSE {np.mean(list(errors.values())):.4f} +/- " in run.out
    assert train("--seed", 6).record["mse"] == errors[6]
    assert len(list(Path("results").iterdir())) == 3


@pytest.mark.slow
def test_another_process_gives_the_same_forecasts_to_the_bit(process, csv):
    flags = ("--data_path", csv, "--pred_len", 12, "--train_epochs", 2, "--init", "random")
    first, second = ((process(*flags).folder / "pred.npy").read_bytes() for _ in range(2))
    assert first == second


def test_every_validation_window_weighs_the_same(train, frame):
    values = frame.drop(columns="when").to_numpy()
    values = values / values[:420].std(0)
    expected = np.mean([(values[t : t + 12] - values[t - 1]) ** 2 for t in range(420, 469)])
    for batch_size in (48, 5):  # 49 windows
        record = train("--model", "Naive", "--batch_size", batch_size).record
        assert record["val_mse"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("promise", "largest"), [(False, 5), (True, 109)])
def test_only_a_streamlined_model_gets_lean_and_larger_batches(train, add_model, promise, largest):
    seen = []

    @add_model
    class Probe(torch.nn.Module):
        streamlined, ignored_options = promise, ("label_len",)

        def __init__(self, configs):
            super().__init__()

        def forward(self, x_enc, x_mark_enc=None, x_dec=None, x_mark_dec=None):
            assert x_mark_enc is not None and (x_mark_dec is None) == promise
            seen.append(len(x_enc))
            return x_enc

    assert train("--model", "Probe", "--batch_size", 5).status == 0
    assert max(seen) == largest


@pytest.fixture
def scripted(add_model, train):
    """A run of a model that forecasts the given constant after each epoch."""

    def run(*levels):
        @add_model
        class Probe(torch.nn.Module):
            def __init__(self, configs):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.zeros(()))
                self.register_buffer("epochs", torch.tensor(0))

            def train(self, mode=True):
                self.epochs += mode
                return super().train(mode)

            def forward(self, x_enc, *_):
                level = self.weight if self.training else levels[self.epochs - 1]
                return torch.zeros_like(x_enc) + level

        return train("--model", "Probe", "--train_epochs", len(levels), "--patience", 2)

    return run


def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch(scripted):
    run = scripted(5, 6, 2, 3, 4, 0)
    assert len(run.record["curves"]["val_mse"]) == 5
    assert run.record["best_epoch"] == run.weights["epochs"] == 3
    assert (np.load(run.folder / "pred.npy") == 2).all()


def test_the_best_checkpoint_survives_a_nan_and_the_run_says_so(scripted):
    run = scripted(3, 2, math.nan, 0)
    assert "diverged in epoch 3" in run.out and run.record["diverged"]
    assert run.weights["epochs"] == 2
    assert (np.load(run.folder / "pred.npy") == 2).all()


def test_diverging_at_once_is_an_error_that_saves_nothing(train):
    run = train("--learning_rate", "1e30")
    assert run.status != 0 and "diverged" in run.err
    assert list(Path().iterdir()) == []


def test_a_fitted_start_is_kept_where_training_does_no_better(train):
    spoilt, diverged = (train("--init", "fitted", "--learning_rate", rate) for rate in (3, "1e30"))
    assert spoilt.record["best_epoch"] == 0 and "(the fitted start)" in spoilt.out
    assert diverged.record["diverged"] and "weights of the fitted start were kept" in diverged.out
    assert spoilt.record["mse"] == diverged.record["mse"] < 0.1 * spoilt.record["naive_mse"]


def test_the_average_is_validated_and_kept_while_training_goes_on_without_it(train, add_model):
    seen = []

    @add_model
    class Probe(torch.nn.Module):
        def __init__(self, configs):
            super().__init__()
            self.level = torch.nn.Parameter(torch.tensor(9.0))

        def forward(self, x_enc, *_):
            seen.extend([self.level.item()] * self.training)
            return torch.zeros_like(x_enc) + self.level

    flags = ("--model", "Probe", "--learning_rate", 0.1)
    last, steps = train(*flags).weights["level"].item(), seen.copy()
    kept = train(*flags, "--average", 0.5).weights["level"].item()
    assert seen == 2 * steps and len(steps) == 14
    expected = 0
    for count, level in enumerate([*steps[1:], last], start=1):
        expected += (level - expected) / min(count, 7)
    assert kept == pytest.approx(expected) and kept > last + 0.3


def test_prepare_gets_the_scaled_rows_and_its_findings_are_saved(train, add_model):
    @add_model
    class Probe(torch.nn.Module):
        def __init__(self, configs):
            super().__init__()
            self.register_buffer("found", torch.zeros(3))

        def prepare(self, train, validation):
            self.found[:] = torch.tensor([len(train), len(validation), train.std(correction=0)])

        def forward(self, x_enc, *_):
            return torch.zeros_like(x_enc) + self.found[2]

    run = train("--model", "Probe")
    assert_close(run.weights["found"], torch.tensor([420.0, 60.0, 1.0]))
    mse = run.record["mse"]
    assert train("--model", "Probe", "--is_training", 0).record["mse"] == mse


def test_an_epoch_draws_its_share_of_the_windows_afresh(train, add_model):
    clocks = []

    @add_model
    class Probe(torch.nn.Linear):
        def __init__(self, configs):
            super().__init__(3, 3)

        def forward(self, x_enc, *_, clock=None):
            clocks.extend(clock.tolist() * self.training)
            return super().forward(x_enc)

    train("--model", "Probe", "--epoch_fraction", 0.2)
    assert len(clocks) == 2 * 77  # of 385
    assert len(set(clocks[:77])) == 77 and set(clocks[:77]) != set(clocks[77:])


@pytest.mark.parametrize(
    ("lradj", "rates"),
    [
        ("type1", [1, 1, 0.5, 0.25, 0.125, 0.0625]),
        ("type2", [1, 1, 5e-5, 5e-5, 1e-5, 1e-5]),
        ("type3", [1, 1, 1, 1, 0.9, 0.81]),
        ("cosine", [1, 0.9330127, 0.75, 0.5, 0.25, 0.0669873]),
        ("constant", [1] * 6),
    ],
)
def test_schedules_by_epoch_are_tslibs(lradj, rates):
    config = Config(lradj=lradj, learning_rate=1, train_epochs=6)
    assert [learning_rate(config, epoch, 0.5) for epoch in range(6)] == pytest.approx(rates)


def test_one_cycle_follows_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1)])
    theirs = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1, total_steps=1000)
    config = Config(lradj="onecycle", learning_rate=1, train_epochs=10)
    for step in range(1000):
        ours = learning_rate(config, step // 100, step % 100 / 100)
        assert ours == pytest.approx(theirs.get_last_lr()[0], abs=0.005)
        optimizer.step()
        theirs.step()


@pytest.mark.parametrize("horizon", [1, 2, 8, 9])
def test_the_time_and_frequency_loss_and_its_gradient_are_its_formulas(horizon):
    forecast, target = torch.randn(4, horizon, 3, requires_grad=True), torch.randn(4, horizon, 3)
    error = forecast - target
    expected = error.abs().mean() / 2 + torch.fft.rfft(error, dim=1, norm="ortho").abs().mean() / 2
    loss = LOSSES["TimeFreq"](forecast, target)
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, forecast), torch.autograd.grad(expected, forecast))


def test_seeds_side_by_side_give_and_print_what_they_do_in_turn(train):
    def errors(run):
        return [line for line in run.out.splitlines() if "MSE" in line]

    beside = train("--itr", 3, "--jobs", 2, "--threads", 1)
    assert len([*Path("results").glob("*/metrics.json")]) == 3 and "Not used" not in beside.out
    assert not [*Path("checkpoints").glob("*/resume*")]
    assert errors(beside) == errors(train("--itr", 3, "--threads", 1))
