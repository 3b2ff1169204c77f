"""predict --explain, and Forecaster.explain"""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def days():
    """A promotion adds 30, each unit of price over 5 takes 8 away, and the sky does nothing."""
    random, day = np.random.RandomState(0), pd.date_range("2022-01-03", periods=600)
    table = pd.DataFrame({"day": day, "promo": 1 * (random.rand(600) < 0.2)})
    table["price"] = random.choice([4, 5, 5, 5, 6], 600)
    table["sky"] = random.choice(["sun", "sun", "rain"], 600)
    usual = 100 + 20 * (day.day_of_week > 4) + random.randn(600)
    return table.assign(sales=usual + 30 * table.promo - 8 * (table.price - 5))


@pytest.mark.parametrize(
    ("name", "slack"), [("Ridge", 1), pytest.param("GraphPatchTST", 5, marks=pytest.mark.slow)]
)
def test_it_recovers_the_effects_of_known_inputs(days, name, slack, brief):
    history, plan = days[:-14], days[-14:].drop(columns="sales")
    roles = {"target": "sales", "known": ["promo", "price", "sky"]}
    model = Forecaster(model=name, pred_len=14, skip_test=True, **roles).fit(history)
    table = model.explain(history, future=plan)
    assert list(table) == ["day", "target", "source", "role", "usual", "effect", "forecast"]
    effects = table.pivot(index="day", columns="source", values="effect")
    assert_allclose(effects.promo, 30 * plan.promo, atol=slack)
    assert_allclose(effects.price, -8 * (plan.price - 5), atol=slack)
    assert_allclose(effects.sky, 0, atol=slack)
    assert dict(zip(table.source, table.usual, strict=True)) == {
        "promo": "0",
        "price": "5",
        "sky": "sun",
    }


@pytest.mark.slow
def test_it_finds_what_a_leading_series_tells(forecaster, following, brief):
    history, ahead = following[following.day < "2023-02"], following[following.day >= "2023-02"]
    model = forecaster(model="GraphPatchTST", pred_len=4, skip_test=True).fit(history)
    table = model.explain(history).query("shop.str.startswith('follower')")
    own = table[table.source.str[-1].eq(table.shop.str[-1])].merge(ahead)
    assert set(table.role) == {"neighbour"} and own.source.str.startswith("leader").all()
    assert own.effect.abs().sum() > 0.5 * table.effect.abs().sum()
    # Without its leader, a forecast misses what the effect makes up for.
    missed = own.sales - (own.forecast - own.effect)
    assert np.corrcoef(missed, own.effect)[0, 1] > 0.8


@pytest.mark.slow
def test_a_wide_table_has_effects_of_the_channels_that_lead(following, brief):
    wide = following.pivot(index="day", columns="shop", values="sales")[["leader0", "follower0"]]
    model = Forecaster(pred_len=4, skip_test=True, target="follower0").fit(wide[:-4])
    table = model.explain(wide[:-4])
    missed = wide.follower0[-4:].to_numpy() - model.predict(wide[:-4]).follower0.to_numpy()
    assert set(table.source) == {"leader0"} and set(table.role) == {"past"}
    assert np.abs(missed).mean() < 0.6 * np.abs(missed + table.effect).mean()


def test_the_command_writes_a_table_and_a_plot_and_spares_your_files(cli, days):
    days.assign(sales=days.sales[:-7]).to_csv("days.csv", index=False)
    flags = "--data_path days.csv --target sales --known promo price sky --holidays US --no_plots"
    checkpoint = cli(*flags.split(), "--model", "Ridge", "--pred_len", 7).checkpoint
    predict = ("predict", "--checkpoint", checkpoint, "--input", "days.csv", "--explain")
    assert cli(*predict).status == cli(*predict).status == 0
    assert Path("effects.png").read_bytes().startswith(b"\x89PNG")
    model, written = Forecaster.load(checkpoint), pd.read_csv("effects.csv")
    assert set(written.source) == {"promo", "price", "sky", "holiday"}
    assert_allclose(written.effect, model.explain(pl.read_csv("days.csv"))["effect"], atol=1e-6)
    assert len(model.plot_effects("days.csv").axes[0].get_legend().texts) == 4

    Path("why.png").write_text("mine")
    assert "why.png" in cli(*predict, "why.csv").error and Path("why.png").read_text() == "mine"
    assert "another name" in cli(*predict, "forecast.csv").error


def test_a_model_without_inputs_says_so(train, cli, csv):
    checkpoint = train("--model", "Ridge").checkpoint
    run = cli("predict", "--checkpoint", checkpoint, "--input", csv, "--explain")
    assert "nothing to explain" in run.error and not Path("forecast.csv").exists()
