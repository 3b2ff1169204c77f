"""GraphPatchTST as TSlib's runner builds and calls it."""

import sys
from argparse import Namespace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from data_provider.time_marks import time_marks
from exp.config.tslib_flags import TSLIB_FLAGS
from models.GraphPatchTST import Model

L, H, TRAIN, ROWS = 24, 8, 1100, 1500


@pytest.fixture
def inside(monkeypatch):
    """The model, its forecast of the last windows, and their targets. Rows have a daily pattern."""

    def build(minutes=60, open_hours=24, **options):
        flags = {"task_name": "long_term_forecast", "features": "M", "embed": "timeF", "freq": "h"}
        flags |= {"enc_in": 2, "seq_len": L, "pred_len": H, "d_model": 8, "d_ff": 8, "n_heads": 1}
        flags |= {"e_layers": 1, "patch_len": 8, "dropout": 0.0, "use_norm": 0, "batch_size": 32}
        configs = Namespace(**TSLIB_FLAGS | flags | {"learning_rate": 1e-3} | options)
        steps, random = np.arange(ROWS) + 5, np.random.RandomState(0)
        steps += steps // open_hours * (24 - open_hours)
        stamps = np.datetime64("2024-03-01T00:00") + steps * np.timedelta64(minutes, "m")
        marks = time_marks(stamps, ROWS, configs.embed, configs.freq)
        rows = random.randn(1440, 2)[steps * minutes % 1440] + 0.1 * random.randn(ROWS, 2)
        rows = rows[:, : 1 if configs.features == "S" else 2]

        def data_provider(args, flag):
            part = {"train": slice(TRAIN), "val": slice(TRAIN - L, 1300)}[flag]
            return Namespace(data_x=rows[part], data_stamp=marks[part]), None

        factory = Namespace(data_provider=data_provider, __spec__=None)
        monkeypatch.setitem(sys.modules, "data_provider.data_factory", factory)
        model = Model(configs)
        x, m = (torch.tensor(a[1300:]).float().unfold(0, L + H, 1).mT for a in (rows, marks))
        return model, lambda: model(x[:, :L], m[:, :L], None, m[:, L - 4 :]), x[:, L:]

    return build


@pytest.mark.parametrize(
    ("minutes", "options"),
    [(60, {}), (15, {}), (120, {}), (15, {"freq": "t", "embed": "fixed"}), (30, {"features": "S"})],
)
def test_it_starts_with_the_cycle_that_the_hour_marks_show(inside, minutes, options):
    model, forecast, target = inside(minutes, **options)
    model.eval()
    assert model.cycle == 1440 // minutes and (forecast() - target).square().mean() < 0.02


@pytest.mark.parametrize(
    ("minutes", "options"), [(1440, {}), (1, {}), (60, {"freq": "d"}), (60, {"task_name": "other"})]
)
def test_without_hours_or_rows_it_has_no_cycle(inside, minutes, options):
    model, forecast, target = inside(minutes, **options)
    assert not model.cycle and forecast().shape == target.shape


def test_a_day_may_have_only_some_hours(inside):
    model, forecast, target = inside(open_hours=8)
    model.eval()
    assert model.cycle == 8 and (forecast() - target).square().mean() < 0.02


def test_it_is_tested_and_stored_with_the_average_of_its_weights(inside):
    model, forecast, _ = inside()
    for bias in (1.0, 2.0, 6.0):
        model.network.head.bias.data.fill_(bias)
        latest = forecast()
    model.eval()
    assert_close(forecast(), latest - 3, atol=1e-4, rtol=0)
    other, theirs, _ = inside()
    other.eval().load_state_dict(model.state_dict())
    assert_close(theirs(), forecast())
