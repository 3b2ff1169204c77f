"""Each baseline against a plain twin, or against the size of TSlib's model of that name."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from torch.testing import assert_close

from models.closed_form.least_squares import PENALTIES
from models.closed_form.moments import mean_squared_change, window_gram
from tests.models.building import built


def build(name, **options):
    return built({"model": name, "enc_in": 7} | options).eval()


@given(st.integers(1, 12), st.integers(0, 30), st.sampled_from([1, 3, 70]))
def test_sums_over_windows_equal_those_over_the_windows_themselves(width, extra, channels):
    rows = torch.randn(width + extra, channels, dtype=torch.float64) + 2
    windows = rows.unfold(0, width, 1).flatten(0, 1)
    assert_close(window_gram(rows, width), windows.T @ windows)
    plain = [(rows[k:] - rows[: len(rows) - k]).square().mean() for k in range(width)]
    assert_close(mean_squared_change(rows, width), torch.stack(plain))


def regression(rows, L, H):
    windows = rows.double().unfold(0, L + H, 1).flatten(0, 1).numpy()
    x, y = windows[:, :L], windows[:, L:]
    mean, std = x.mean(1, keepdims=True), np.sqrt(x.var(1, keepdims=True) + 1e-5)
    return SimpleNamespace(x=np.hstack([x - mean, std]), y=y - mean, mean=mean, raw=x)


@pytest.mark.parametrize("features", ["M", "MS"])
def test_ridge_is_scikit_learns_at_the_penalty_with_the_least_validation_error(features):
    L, H = 20, 6
    rows = (torch.randn(160, 3) + torch.arange(160)[:, None].sin()).cumsum(0) * 0.3 + 50
    model = build("Ridge", seq_len=L, pred_len=H, features=features, enc_in=3)
    model.prepare(rows[:100], rows[100:])

    rows = rows[:, -1:] if features == "MS" else rows
    train, val = regression(rows[:100], L, H), regression(rows[100 - L :], L, H)
    fits = [Ridge(p * len(train.x), fit_intercept=False).fit(train.x, train.y) for p in PENALTIES]
    best = np.argmin([np.mean((fit.predict(val.x) - val.y) ** 2) for fit in fits])
    assert 0 < best < len(PENALTIES) - 1
    assert model.penalty == pytest.approx(PENALTIES[best])
    forecast = model(torch.tensor(val.raw).float()[..., None])[..., 0]
    assert forecast.numpy() == pytest.approx(fits[best].predict(val.x) + val.mean, abs=1e-3)


def test_ridge_copes_with_constant_rows():
    model = build("Ridge", seq_len=5, pred_len=2)
    model.prepare(torch.zeros(30, 2), torch.zeros(9, 2))
    assert_close(model(torch.ones(1, 5, 2)), torch.ones(1, 2, 2))


@pytest.mark.parametrize(
    ("cycle", "expected"), [(3, [3, 4, 5, 3, 4]), (6, [0, 1, 2, 3, 4]), (8, [5, 5, 0, 1, 2])]
)
def test_seasonal_naive_takes_the_same_phase_or_else_the_last_value(cycle, expected):
    model = build("SeasonalNaive", seq_len=6, pred_len=5, cycle=cycle)
    assert model(torch.arange(6.0)[None, :, None]).flatten().tolist() == expected


@pytest.mark.parametrize(("rows", "season"), [("weekly", 7), ("walk", 1)])
def test_without_a_cycle_the_season_comes_from_the_train_rows(rows, season):
    rows = torch.randn(7, 2).repeat(300, 1) if rows == "weekly" else torch.randn(2100, 2).cumsum(0)
    model = build("SeasonalNaive", seq_len=30, pred_len=10, cycle=0)
    model.prepare(rows, rows[:0])
    assert model.season == season


def test_every_run_records_the_seasonal_error_whatever_its_own_cycle(train):
    seasonal = train("--model", "SeasonalNaive").record
    other = train("--cycle", 0).record
    assert (other["seasonal_mse"], other["seasonal_mae"]) == (seasonal["mse"], seasonal["mae"])


@pytest.mark.parametrize("batch", [1, 20])  # two maps, and the two merged
def test_dlinear_splits_off_a_centred_moving_average(batch):
    model, x = build("DLinear", seq_len=9, pred_len=4, moving_avg=5), torch.randn(9)
    torch.nn.init.normal_(model.trend.weight)
    trend = torch.tensor(np.convolve(np.pad(x, 2, mode="edge"), np.full(5, 0.2), "valid")).float()
    forecast = model(x[None, :, None].expand(batch, -1, -1))[0, :, 0]
    assert_close(forecast, model.trend(trend) + model.remainder(x - trend))


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("DLinear", {}, 18_624),
        ("PatchTST", {"e_layers": 1, "n_heads": 2}, 3_751_520),
        ("iTransformer", {"d_model": 128, "d_ff": 128, "n_heads": 3}, 222_164),
        ("TSMixer", {}, 222_510),
    ],
)
def test_a_baseline_has_as_many_parameters_as_tslibs(name, options, size):
    assert sum(p.numel() for p in build(name, pred_len=96, **options).parameters()) == size


def test_itransformer_reads_the_calendar_and_patchtst_keeps_channels_apart():
    x, marks, small = torch.randn(2, 96, 7), torch.rand(2, 96, 4), {"d_model": 16, "d_ff": 16}
    inverted, patched = build("iTransformer", **small), build("PatchTST", **small)
    assert not torch.allclose(inverted(x, marks), inverted(x, -marks))
    assert_close(patched(x)[..., :1], patched(x[..., :1]))
