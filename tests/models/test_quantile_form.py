"""GraphPatchTST in the forecast task: what it hears, and how it trains."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from exp.config.resolve import resolve
from graphmixer import Forecaster

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.usefixtures("brief")]


def loss(rows, windows=10, **options):
    return Forecaster(**options).backtest(rows, windows).scores.sql.iloc[0]


@pytest.mark.slow
def test_it_hears_a_known_input_and_through_the_mixer_an_earlier_one():
    wind, noise = np.random.RandomState(0).randn(2, 3000)
    rows = pd.DataFrame({"wind": wind, "now": wind**2, "later": np.roll(wind, 4)})
    rows[["now", "later"]] += 0.1 * noise[:, None]

    def with_wind(target, **options):
        given = rows[["wind", target]]
        return loss(given, pred_len=8, seq_len=32, target=target, known="wind", **options)

    assert with_wind("now") < 0.5 * loss(rows[["now"]], pred_len=8, seq_len=32)
    longer = {"train_epochs": 6, "epoch_fraction": 1}
    assert with_wind("later", **longer) < 0.5 * with_wind("later", mixer="none", **longer)


@pytest.mark.slow
def test_a_new_series_is_forecast_by_its_static_input_and_a_text_is_heard():
    random, days = np.random.RandomState(0), pd.date_range("2024", periods=120)

    def shop(number):
        kind, event = (
            ["mall", "beach"][number % 2],
            random.choice(["no", "rain"], 120, p=[0.7, 0.3]),
        )
        sales = 100 + (event == "rain") * (20 if kind == "mall" else -20) + random.randn(120)
        return pd.DataFrame({"id": number, "day": days, "kind": kind, "event": event, "y": sales})

    model = Forecaster(pred_len=7, id_column="id", target="y", known="event", static="kind")
    model.set_params(train_epochs=3).fit(pd.concat(map(shop, range(40))))
    new = pd.concat([shop(40), shop(41)]).assign(event="no", y=100 + random.randn(240))
    plan = pd.DataFrame({"day": pd.date_range("2024-04-30", periods=7), "event": "rain"})
    mall, beach = model.predict(new, future=plan).groupby("id").y.mean()
    assert mall > beach + 2


def test_series_find_their_leaders_and_never_hear_their_later_rows(forecaster, following):
    options = {"model": "GraphPatchTST", "pred_len": 4, "train_epochs": 2, "epoch_fraction": 1}
    past = following[following.day < "2023-01-01"]
    model, alone = (forecaster(mixer=m, **options).fit(past) for m in ("attention", "none"))
    assert model.metrics_["sql"] < 0.9 * alone.metrics_["sql"]
    edges = {*model.graph_.query("gain > 0.02").set_index(["target", "source", "lag"]).index}
    assert {(f"follower{i}", f"leader{i}", 5) for i in range(4)} <= edges
    gains = model.graph_.groupby("target").gain.max()
    assert gains.filter(like="follower").min() > 3 * gains.filter(like="leader").max()

    def follower(rows):
        return model.predict(rows).query("shop == 'follower0'").sales.to_numpy()

    longer = pd.concat([past, following.drop(past.index).query("shop == 'leader0'")])
    np.testing.assert_allclose(follower(longer), follower(past), rtol=1e-4)
    assert np.abs(follower(past.query("shop != 'leader0'")) - follower(past)).max() > 1


def test_unrelated_series_get_no_neighbours(forecaster, following):
    leaders = following[following.shop.str.startswith("leader")]
    assert forecaster(model="GraphPatchTST", pred_len=4, train_epochs=1).fit(leaders).graph_.empty


def test_a_fit_does_not_depend_on_the_order_of_the_series(forecaster, following):
    model = forecaster(model="GraphPatchTST", pred_len=4, train_epochs=1, epoch_fraction=0.1)
    one, other = (model.fit(rows).predict(following) for rows in (following, following[::-1]))
    assert_frame_equal(one, other, rtol=1e-4)


@pytest.mark.slow
def test_the_epoch_is_chosen_by_the_loss_that_is_trained(cli, csv):
    run = cli("--data_path", csv, "--pred_len", 12, "--target", "flow", "--no_plots")
    losses = [
        line.split("Quantile loss ")[1][:6]
        for line in run.out.splitlines()
        if "Quantile loss " in line
    ]
    assert float(losses[run.record["best_epoch"]]) == min(map(float, losses)) < float(losses[0])


@pytest.mark.parametrize("model", ["GraphPatchTST", "DLinear"])
def test_a_time_limit_ends_training_and_the_refit(cli, csv, monkeypatch, model):
    monkeypatch.setattr(time, "perf_counter", itertools.count().__next__)  # a second at each look
    flags = ("--model", model, "--pred_len", 12, "--train_epochs", 500, "--patience", 500)
    run = cli("--data_path", csv, *flags, "--time_limit", 60, "--no_plots")
    assert run.out.count("Stopped by --time_limit") >= 1 and "Refit epoch 1" in run.out
    assert len(run.record["curves"]["val_mse"]) < 10 and run.checkpoint.exists()


def test_a_model_without_quantiles_cannot_learn_from_their_loss(train):
    assert "no quantiles of its own" in train("--model", "DLinear", "--loss", "Quantile").error


def test_series_without_times_are_never_neighbours(forecaster, following):
    model = forecaster(model="GraphPatchTST", pred_len=4, train_epochs=1, epoch_fraction=0.1)
    assert model.fit(following.drop(columns="day")).graph_.empty


def test_its_graph_names_known_inputs_and_starts_another_run(cli, csv):
    flags = "--target flow --known load --pred_len 12 --train_epochs 1 --no_plots --data_path"
    edges = pd.read_csv(cli(*flags.split(), csv).folder / "graph.csv")
    assert sorted(edges.source) == ["heat", "load"]
    edges.assign(weight=edges.source.map({"heat": 1, "load": 3})).to_csv("own.csv", index=False)
    again = cli(*flags.split(), csv, "--graph_start", "own.csv", "--graph_lr", 1e-9)
    weights = pd.read_csv(again.folder / "graph.csv").set_index("source").weight
    assert weights["load"] == pytest.approx(0.75, abs=1e-3)


def test_grids_and_searches_keep_the_forecast_tasks_default():
    assert resolve({"data_path": "a.csv", "preset": "published"}).loss == "Quantile"
    assert resolve({"data_path": "a.csv", "preset": "ETTh1"}).loss == "TimeFreq"


def test_a_plan_in_another_unit_is_named(forecaster, shops):
    history = shops[shops.day < "2023-01-20"]
    model = forecaster(known="promo").fit(history)
    with pytest.warns(UserWarning, match="promo is planned as 20, but has been 0 to 1"):
        model.predict(history, future=shops.assign(promo=20))
