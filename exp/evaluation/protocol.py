"""The test of TSlib's protocol: errors in scaled units, beside those of repeating the past."""

import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.scaler import Scaler
from exp.evaluation.errors import REPORTED, Coverage, Errors, Observed, RelativeErrors
from exp.evaluation.examples import Examples
from exp.evaluation.seasons import Baseline, other_seasons
from exp.forecast.predictor import Predictor
from models.Naive import Model as Naive
from models.SeasonalNaive import Model as SeasonalNaive

Keep = Callable[[Tensor, Tensor], None]
# For these test windows, scaled: `[1 + Q, windows, H, targets]`, with the bounds of each level.
Ready = Callable[[slice], Tensor]


class Scores(NamedTuple):
    model: Errors
    relative: RelativeErrors
    examples: Examples
    figures: dict[str, Any]  # as `metrics.json` has them


def units(data: Dataset, *, inverse: bool) -> Scaler:
    """What takes the targets that a test hands on to the units of its errors."""
    scaler = data.scaler[0, data.targets]
    if inverse and len(data.panel.series) == 1:
        return scaler
    return Scaler(np.zeros_like(scaler.mean), np.ones_like(scaler.scale))


@torch.no_grad()
def test(
    predictor: Predictor,
    data: Dataset,
    cycle: int,
    levels: Sequence[float] | None,
    inverse: bool,
    keep: Keep | None = None,
    ready: Ready | None = None,
) -> Scores:
    """Score the test windows. `keep` is handed each batch's forecast and target.

    `cycle` is the data's usual one, so that every run has the same baselines. `ready` stands
    in for the network.
    """
    network, targets, done = predictor.network, data.targets, 0
    windows, scale = network.windows(data, "test"), units(data, inverse=inverse)
    L, H = network.shape[:2]
    configs = Namespace(seq_len=L, pred_len=H, cycle=cycle, targets=targets)
    naive = {"naive": Naive(configs), "seasonal": (seasonal := SeasonalNaive(configs))}
    if not cycle:
        longest = data.longest()
        seasonal.find_season(torch.from_numpy(longest.scaled(longest.borders.rows("train"))))
    seasonal.to(network.device)

    observed = Observed.of(windows, targets)
    errors = {name: Errors(observed, scale) for name in naive}
    model, relative = Errors(observed, scale, by_step=True), RelativeErrors(observed, scale)
    examples = Examples(windows, data)
    coverage = Coverage((levels or REPORTED) if predictor.calibration else (), observed)
    for batch in network.batches(windows, "Test"):
        seen = batch.x_enc[..., targets]  # used first, since a model may write to its input
        simple = [batch.by_row(baseline(seen)) for baseline in naive.values()]
        simple[0] = simple[0][:, :1].clone().expand_as(simple[0])
        span = slice(done, done := done + len(seen))
        if ready:
            made, target = ready(span).to(seen), batch.target[..., targets]
            forecast, quantiles = made[0], made[1:].movedim(0, 3) if len(made) > 1 else None
        else:
            forecast, target, quantiles, _ = predictor.scaled(batch, coverage.probabilities)
        coverage.add(quantiles, target)
        examples.add(forecast)
        series = windows.origins.series[span]
        if inverse and len(data.panel.series) > 1:  # each has units of its own
            own = data.scaler[series, None, targets]
            forecast, target, *simple = (
                torch.from_numpy(own.inverse(each.cpu().numpy())).float()
                for each in (forecast, target, *simple)
            )
        for baseline, rows in zip(errors.values(), simple, strict=True):
            baseline.add(rows, target)
        model.add(forecast, target)
        relative.add(forecast, target)
        if keep:
            keep(forecast, target)
    if not math.isfinite(model.mse + errors["naive"].mse):
        raise InputError("the test error is not finite. Look for extreme values in the data.")

    season, figures = int(seasonal.season), {"mse": model.mse, "mae": model.mae}
    for name, baseline in errors.items():
        figures |= {f"{name}_mse": baseline.mse, f"{name}_mae": baseline.mae}
    rules = [Baseline(e.mse, n, e.mae) for n, e in zip((1, season), errors.values(), strict=True)]
    if data.is_plain and not data.test_windows:
        rules += other_seasons(data, L, H, scale, season)
    figures |= {f"baseline_{name}": value for name, value in min(rules)._asdict().items()}
    more = {"windows": model.windows, "season": season, "coverage": coverage.shares()}
    return Scores(model, relative, examples, figures | more)
