"""The checks that every file in models/ has to pass, but for the baselines on other libraries."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from tests.models.building import NETWORKS, built

pytestmark = pytest.mark.parametrize("name", NETWORKS)
SMALL = {"d_model": 8, "d_ff": 8, "n_heads": 3, "patch_len": 8, "cycle": 6, "preset": "none"}
SMALL |= {"use_norm": 1}


def build(name, L, H, C):
    """In evaluation mode, with random weights so that no branch is silent."""
    model = built(SMALL | {"model": name, "seq_len": L, "pred_len": H, "enc_in": C})
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return model.eval()


def call(model, x, marks, clock):
    return model(x, marks, None, None, **{"clock": clock} if hasattr(model, "phase") else {})


@pytest.mark.parametrize(("L", "H", "C"), [(30, 7, 4), (1, 1, 1), (5, 40, 2), (97, 3, 9)])
def test_any_lengths_and_channel_count_give_a_finite_forecast(name, L, H, C):
    forecast = call(
        build(name, L, H, C), torch.randn(3, L, C), torch.rand(3, L, 4), torch.arange(3)
    )
    assert forecast.shape == (3, H, C)
    assert forecast.isfinite().all()


def test_a_forecast_does_not_depend_on_the_rest_of_its_batch(name):
    model, inputs = (
        build(name, 30, 7, 4),
        (torch.randn(5, 30, 4), torch.rand(5, 30, 4), torch.arange(5)),
    )
    alone = [call(model, *(part[i, None] for part in inputs)) for i in range(5)]
    assert_close(call(model, *inputs), torch.cat(alone))


@pytest.mark.parametrize(("features", "channels"), [("M", 3), ("S", 1), ("MS", 1)])
def test_it_trains_and_its_checkpoint_gives_the_same_forecasts(
    train, cli, name, features, channels
):
    run = train("--model", name, "--features", features, "--target", "flow", "--cycle", 0)
    forecasts = np.load(run.folder / "pred.npy")
    assert forecasts.shape == (109, 12, channels)
    (run.folder / "pred.npy").unlink()
    again = cli("--is_training", 0, "--checkpoint", run.checkpoint, "--no_plots")
    assert np.array_equal(np.load(again.folder / "pred.npy"), forecasts)


def test_a_last_batch_of_one_short_window_trains(train, name):
    run = train("--model", name, "--features", "S", "--seq_len", 8, "--batch_size", 400)
    assert run.record["mse"] < 100


def test_it_learns_a_daily_cycle(train, name):
    flags = "--learning_rate 0.01 --lradj constant --train_epochs 6 --batch_size 32 --d_model 16"
    record = train("--model", name, *flags.split()).record
    if name == "Naive":
        assert record["mse"] == record["naive_mse"] > 1.5
    else:
        assert record["mse"] < 0.2  # the noise alone is 0.06


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_forecasts_a_panel_and_unseen_series_with_quantiles(forecaster, shops, name):
    small = {"d_model": 8, "d_ff": 8, "train_epochs": 2, "learning_rate": 0.01, "seq_len": 21}
    shops["sales"] *= shops.shop != "s1"
    model = forecaster(model=name, **small, batch_size=128, known="promo").fit(shops)
    history = shops[shops.day <= "2023-01-23"]
    twin = history.query("shop == 's0'")
    new = twin.assign(shop="new", sales=1000 * twin.sales), twin[-2:].assign(shop="short")
    future = shops.query("shop == 's0'")[-14:][["day", "promo"]]
    quantiles = [0.01, 0.1, 0.25, 0.5, 0.51, 0.9, 0.99]
    forecast = model.predict(pd.concat([history, *new]), future=future, quantiles=quantiles)

    table = forecast.set_index("shop").iloc[:, 1:]
    assert table.shape == (8 * 14, 8) and (table >= 0).all(axis=None)
    assert (table.iloc[:, 1:].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert (table.loc["s1"] == 0).all(axis=None)
    np.testing.assert_allclose(table.loc["new"], 1000 * table.loc["s0"], rtol=0.05, atol=300)
    # Two rows say little about a series' noise, and so about the size of a promotion's effect.
    is_plain = future.promo.to_numpy() == 0
    assert table.loc["short", "sales"][is_plain].between(5, 20).all()
    assert table.loc["short", "sales"].between(5, 35).all()
    assert 0.8 < model.metrics_["coverage"]["90"] < 0.99
