"""Runs on files with missing values, dead sensors and constant columns."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from exp.training.losses import LOSSES

CHANNELS = ["flow", "heat", "load"]


@pytest.fixture
def holed(frame, csv):
    frame[CHANNELS] = frame[CHANNELS].mask(np.random.RandomState(1).rand(600, 3) < 0.2)
    frame.loc[:5, "heat"] = frame.loc[520:550, "load"] = np.nan
    frame["flow"] = frame.flow.fillna(1000)  # so that no row is empty
    frame.to_csv(csv, index=False)
    return frame[CHANNELS]


def test_inputs_come_from_the_past_and_missing_targets_are_not_scored(train, holed):
    run = train("--model", "Naive", "--inverse")
    values, filled, scale = holed.to_numpy(), holed.ffill().to_numpy(), holed[:420].std(ddof=0)

    def errors(origins):
        return np.array([values[t : t + 12] - filled[t - 1] for t in origins])

    tested, stored = errors(range(480, 589)), np.load(run.folder / "errors.npz")
    assert run.record["mse"] == pytest.approx(np.nanmean(tested**2), rel=1e-5)
    assert run.record["mae"] == run.record["naive_mae"] == pytest.approx(np.nanmean(abs(tested)))
    validated = errors(range(420, 469)) / scale.to_numpy()
    assert run.record["val_mse"] == pytest.approx(np.nanmean(validated**2), rel=1e-5)
    assert_allclose(stored["mse_by_step"], np.nanmean(tested**2, (0, 2)), rtol=1e-4)
    assert_allclose(stored["mse_by_channel"], np.nanmean(tested**2, (0, 1)), rtol=1e-4)
    assert stored["mse_by_window"].mean() == pytest.approx(run.record["mse"])
    assert (np.isnan(np.load(run.folder / "true.npy")) == np.isnan(tested)).all()
    assert np.isfinite(np.load(run.folder / "metrics.npy")).all()
    assert 0.8 < run.record["coverage"]["90"] < 0.98
    assert f"{np.isnan(values).sum()} value(s) are missing" in run.out


@pytest.mark.parametrize("loss", LOSSES)
def test_a_missing_target_gives_no_gradient(train, frame, csv, add_model, loss):
    class Probe(nn.Module):
        def __init__(self, configs):
            super().__init__()
            self.by_hour = nn.Parameter(torch.ones(24, 3))

        def forward(self, *inputs, clock):
            return self.by_hour[(clock[:, None] + 24 + torch.arange(12)) % 24]

    add_model(Probe)
    frame.loc[frame.when.dt.hour == 5, "heat"] = np.nan
    frame.to_csv(csv, index=False)
    unmoved = train("--model", "Probe", "--loss", loss).weights["by_hour"] == 1
    assert unmoved.nonzero().tolist() == [[5, 1]]


def test_a_long_gap_moves_no_row_into_another_part(train, frame, csv):
    frame.loc[300:, "when"] += pd.Timedelta("100D")
    frame.to_csv(csv, index=False)
    record = train("--init", "fitted", "--plots").record
    assert record["data"]["borders"] == [2820, 2880, 3000]
    assert record["mse"] < 0.2 * record["naive_mse"]


def test_useless_columns_are_left_out_and_named_and_change_nothing(train, frame, csv):
    expected, row = train().record, frame.index
    useless = {"died": frame.heat.where(row < 430), "new": frame.heat.where(row > 450)}
    frame.assign(**useless, line=row + 1, state="on", spare=np.nan).to_csv(csv, index=False)
    run = train()
    assert run.record["mse"] == expected["mse"]
    for note in ("validated: died", "learned: new", "time: line", "text: state", "empty: spare"):
        assert note in run.out
    assert "died cannot be forecast" in train("--target", "died").error
    assert "new cannot be forecast" in train("--columns", "heat", "new").error
    assert train("--columns", "line", "heat").record["data"]["columns"] == ["line", "heat"]


def test_a_sensor_that_comes_back_after_validation_has_not_died(train, frame, csv):
    frame.assign(heat=frame.heat.mask(frame.index.isin(range(410, 490)))).to_csv(csv, index=False)
    record = train("--init", "fitted").record
    assert "heat" in record["data"]["columns"] and record["coverage"]["90"] > 0.8


def test_a_target_without_test_values_is_refused_before_training(train, frame, csv):
    frame.assign(load=frame.load.where(frame.index < 480)).to_csv(csv, index=False)
    assert "no value to test on" in train("--features", "MS").error
    assert np.isnan(np.load(train("--plots").folder / "errors.npz")["mse_by_channel"][2])


@pytest.mark.parametrize("use_norm", [0, 1])
def test_a_constant_column_is_forecast_as_that_constant(train, cli, frame, csv, use_norm):
    frame.assign(setpoint=0.002).to_csv(csv, index=False)
    run = train("--init", "fitted", "--use_norm", use_norm)
    assert run.record["mse"] < 0.2 * run.record["naive_mse"]
    cli("predict", "--checkpoint", run.checkpoint, "--input", csv, "--level", 90)
    assert_allclose(pd.read_csv("forecast.csv").filter(like="setpoint"), 0.002, atol=1e-4)


def test_runs_that_score_other_values_are_not_compared(train, cli, table, frame):
    for flags in ((), ("--na_values", frame.heat[500])):
        train("--model", "Naive", *flags)
    assert "missing)" in cli("report").out and len(table()) == 2
