"""--model Auto"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.stats import norm

from data_provider.reader.file_format import FileOptions
from exp.config.resolve import member_configs, resolve
from exp.evaluation.metrics import QUANTILES, Cases
from exp.evaluation.weights import choose_weights
from exp.runner import experiment
from exp.storage.resume import ResumeState
from exp.training.data import read_panel
from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BROKEN = "DLinear --moving_avg 0"
ENDLESS = "DLinear --train_epochs 1000000 --patience 1000000 --lradj constant"


@pytest.fixture
def auto(cli, csv):
    flags = ("--data_path", csv, "--pred_len", 12, "--model", "auto", "--no_plots", "--members")
    return lambda *more: cli(*flags, *more)


def test_members_that_err_apart_share_the_weight_and_a_poor_one_gets_none():
    random, none = np.random.RandomState(0), np.zeros(300, int)
    cases = Cases(none, none, none, random.randn(300, 4, 1), np.ones((300, 1, 1)))
    spread = norm.ppf([0.5, *QUANTILES])[:, None, None, None]
    forecasts = [cases.actual + size * (random.randn(300, 4, 1) + spread) for size in (1, 20, 1)]
    assert_allclose(choose_weights(cases, forecasts, [True] * 3), [0.5, 0, 0.5], atol=0.06)
    twins = [forecasts[0], forecasts[0] + 0.01]
    assert choose_weights(cases, twins, [False, False]).all()
    assert choose_weights(cases, twins, [False, True]).tolist() == [1, 0]


def test_its_forecast_is_the_weighted_mean_of_its_members(forecaster, shops):
    history, future = shops[shops.day <= "2023-01-23"], shops[shops.day > "2023-01-23"]
    lookbacks = {"Ridge --seq_len 70": 70, "Ridge --seq_len 77": 77}
    model = forecaster(model="Auto", members=[*lookbacks, "Naive"], known="promo").fit(history)
    weights = model.leaderboard_.weight
    assert weights["Naive"] == 0 and weights.sum() == pytest.approx(1) and weights.max() < 1

    def forecast(model):
        return model.predict(history, future=future, level=80).iloc[:, 2:]

    members = {n: forecaster(seq_len=L, known="promo").fit(history) for n, L in lookbacks.items()}
    assert_allclose(forecast(model), sum(weights[n] * forecast(m) for n, m in members.items()))
    model.save("auto.pth")
    assert len(torch.load("auto.pth", weights_only=True)["blend"]["members"]) == 2
    assert forecast(Forecaster.load("auto.pth")).equals(forecast(model))
    effects = model.explain(history, future=future).merge(future)
    assert_allclose(
        effects.effect, 0.4 * effects.promo * 10 * 3 ** effects.shop.str[1].astype(int), rtol=0.15
    )


@pytest.mark.parametrize("task", ["forecast", "long_term_forecast"])
def test_it_outlives_a_failure_and_its_checkpoint_tests_alike(auto, cli, csv, task):
    run = auto("Ridge", BROKEN, "SeasonalNaive", "--task_name", task)
    board = {row["model"]: row for row in run.record["leaderboard"]}
    assert board[BROKEN]["failure"] and board[BROKEN]["failure"] in run.out
    assert board["Ridge"]["weight"] > 0.5 and run.record["mse"] < run.record["seasonal_mse"]
    mse = run.record["mse"]
    again = cli("--is_training", 0, "--checkpoint", run.checkpoint, "--no_plots")
    assert again.record["mse"] == pytest.approx(mse, rel=1e-5)
    assert cli("predict", "--checkpoint", run.checkpoint, "--input", csv, "--level", 90).status == 0


def test_the_tested_blend_knows_nothing_of_the_test_rows(frame):
    def tested(rows):
        Forecaster(model="Auto", members=["Ridge", "SeasonalNaive"], pred_len=12).fit(rows).save(
            "m"
        )
        members = torch.load("m", weights_only=True)["held_out"]["blend"]["members"]
        return [member[:2] for member in members]

    repeated = frame.copy()
    repeated.iloc[480:, 1:] = np.tile(frame.iloc[456:480, 1:], (5, 1))
    assert tested(repeated) == tested(frame)


def test_a_member_past_the_time_limit_is_stopped(auto):
    run = auto("Ridge", f"{ENDLESS} --time_limit 600", "--time_limit", 1, "--jobs", 2)
    assert [row["weight"] for row in run.record["leaderboard"]] == [1, 0]
    assert "not finished within --time_limit" in run.out


def test_a_stopped_run_goes_on_with_the_members_that_are_done(auto, monkeypatch):
    flags, write = ("Ridge", "SeasonalNaive", "--jobs", 1), ResumeState.write

    def write_and_stop(self, state):
        write(self, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(ResumeState, "write", write_and_stop)
        assert auto(*flags).status == 130
    resumed = auto(*flags)
    assert "Going on with Ridge" in resumed.out and "Ridge: validated" not in resumed.out
    mse = resumed.record["mse"]
    assert [file.name for file in resumed.checkpoint.parent.iterdir()] == ["checkpoint.pth"]
    assert auto(*flags).record["mse"] == mse


def test_members_get_the_lookback_only_if_it_was_given(csv):
    def lookback(**given):
        config = resolve({"data_path": str(csv), "model": "Auto", "members": ("Ridge",), **given})
        completed = experiment(config, read_panel(config, config.only(FileOptions))).config
        return member_configs(completed)["Ridge"].to_dict()["seq_len"]

    assert (lookback(), lookback(seq_len=30)) == ("auto", 30)


def test_by_default_its_members_need_no_download():
    pytest.importorskip("statsforecast"), pytest.importorskip("lightgbm")
    usual = ("GraphPatchTST", "LightGBM", "Theta", "Croston", "ETS", "ARIMA")
    assert resolve({"model": "Auto"}).members == usual


@pytest.mark.parametrize(
    ("members", "words"),
    [
        (["Rigde"], "Did you mean Ridge"),
        (["Auto"], "Remove this one"),
        (["Ridge --pred_len 3"], "outside the quotes"),
        ([BROKEN], "every member of Auto failed"),
    ],
)
def test_wrong_members_are_named(auto, members, words):
    assert words in auto(*members).error


@pytest.mark.slow
def test_a_script_needs_no_guard_for_its_processes(process, csv):
    Path("script.py").write_text(
        "from graphmixer import Forecaster\nprint('started')\n"
        f"model = Forecaster(model='Auto', members='Naive', pred_len=4).fit({str(csv)!r})\n"
        "model.leaderboard_.to_csv('board.csv')"
    )
    run = process(command=(sys.executable, "script.py"))
    assert run.out == "started\n" and pd.read_csv("board.csv").weight.tolist() == [1]
