"""The general preset on files that nobody tuned it for."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from exp.config.resolve import resolve
from exp.runner import experiment


def write(values, freq="h"):
    dates = pd.date_range("1990-01-01", periods=len(values), freq=freq, name="date")
    pd.DataFrame(values, dates).add_prefix("sensor").to_csv("data.csv")
    return "data.csv"


def chosen(path, **options):
    config = resolve({"data": "custom", "data_path": path, "seq_len": 24, "pred_len": 12} | options)
    return experiment(config, load(Path(path), FileOptions())).config


def noise(rows, channels=3, seed=0):
    return np.random.RandomState(seed).standard_normal((rows, channels))


def waves(rows, period):
    return np.sin(2 * np.pi * np.arange(rows)[:, None] / period)


@pytest.mark.parametrize(
    ("freq", "rows", "periods", "cycle"),
    [
        ("h", 3000, [24], 24),
        ("h", 3000, [24, 168], 168),
        ("h", 3000, [50], 50),
        ("10min", 3000, [144], 144),
        ("D", 600, [7], 7),
        ("W", 900, [52], 52),
        ("MS", 240, [12], 12),
        ("B", 600, [5], 5),
        ("h", 3000, [], 0),
    ],
)
def test_the_cycle_is_found_under_a_trend(freq, rows, periods, cycle):
    pattern = sum(noise(period, seed=2)[np.arange(rows) % period] for period in periods)
    trend = 0.005 * np.arange(rows)[:, None] + 0.02 * noise(rows, seed=1).cumsum(0)
    assert chosen(write(pattern + trend + 0.3 * noise(rows), freq)).cycle == cycle


def test_windows_are_normalised_unless_levels_are_steady_and_say_something():
    steady = pd.DataFrame(noise(3000)).ewm(alpha=0.2).mean().to_numpy()
    assert chosen(write(steady)).use_norm == 0
    assert chosen(write(steady + np.linspace(0, 3, 3000)[:, None])).use_norm == 1
    assert chosen(write(noise(3000).cumsum(0))).use_norm == 1


def test_batches_and_steps_follow_the_datas_size():
    def effort(rows, channels, **options):
        c = chosen(write(noise(rows, channels)), cycle=0, use_norm=1, **options)
        return c.batch_size, c.train_epochs, c.epoch_fraction, c.patience

    assert effort(200, 3) == (16, 40, 1, 20)
    assert effort(60_000, 3) == (64, 6, 0.33, 3)
    assert effort(1000, 300, neighbors=0) == (4, 6, 1, 3)
    assert effort(1000, 300, neighbors=8)[:2] == (4, 20)  # a graph needs more windows
    assert effort(60_000, 3, train_epochs=2, batch_size=5) == (5, 2, 1, 3)


def test_a_run_names_its_choices_and_they_repeat_it(cli, train):
    run = train()
    (line,) = [line for line in run.out.splitlines() if line.startswith("Chosen from the data: ")]
    assert "--cycle 24" in line and "--batch_size" not in line
    assert train(*line.partition(": ")[2].split()).folder == run.folder
    assert cli("--is_training", 0, "--checkpoint", run.checkpoint, "--cycle", "auto").status == 0


def test_auto_serves_any_model_but_not_any_option(train):
    assert train("--model", "DLinear", "--batch_size", "AUTO").record["config"]["batch_size"] == 64
    assert "or auto, not 'x'" in train("--patience", "x").error
    assert "whole number, not 'auto'" in train("--d_model", "auto").error


@pytest.mark.parametrize("seed", range(4))
def test_on_a_random_walk_it_does_as_well_as_the_last_value(cli, seed):
    steps = noise(600, 1, seed) + 0.3 * noise(600, 1 + 11 * (seed % 2), seed + 9)
    flags = ("--pred_len", 24, "--train_epochs", 8, "--no_plots", "--loss", "TimeFreq")
    record = cli("--data_path", write(steps.cumsum(0), "D"), *flags).record
    assert record["mse"] < 1.02 * record["naive_mse"]


@pytest.mark.parametrize("cycle", ["auto", 12])
def test_a_short_series_with_a_trend_starts_near_its_noise(cli, cycle):
    path = write(waves(120, 12) + 0.02 * np.arange(120)[:, None] + 0.2 * noise(120), "MS")
    flags = "--seq_len 24 --pred_len 6 --train_epochs 1 --learning_rate 1e-9 --no_plots"
    flags += " --loss TimeFreq"
    record = cli("--data_path", path, *flags.split(), "--cycle", cycle).record
    assert record["mse"] < 0.15 < 0.1 * record["naive_mse"]  # the noise alone is 0.05


def test_a_window_that_is_shorter_than_its_cycle_starts_well(cli):
    path = write(waves(3000, 168) + 0.1 * noise(3000) + np.linspace(0, 9, 3000)[:, None])
    flags = "--seq_len 96 --pred_len 24 --train_epochs 1 --learning_rate 1e-9 --no_plots"
    flags += " --loss TimeFreq"
    record = cli("--data_path", path, *flags.split()).record
    assert record["config"]["cycle"] == 168 and record["mse"] < 0.5 * record["naive_mse"]


@pytest.mark.parametrize(("seq_len", "pred_len"), [(1, 1), (2, 5), (59, 10), (60, 10)])
def test_the_least_of_data_and_dead_channels_still_train(cli, seq_len, pred_len):
    values = np.hstack([noise(100, 1), noise(100, 1), np.ones((100, 1))])
    flags = ("--seq_len", seq_len, "--pred_len", pred_len, "--train_epochs", 2, "--no_plots")
    assert np.isfinite(cli("--data", "custom", "--data_path", write(values), *flags).record["mse"])
