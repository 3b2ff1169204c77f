"""Auto: try several models, weigh them on held-out rows, and keep those that add something.

Each member is fitted on the train rows and forecasts a sample of the validation rows. That gives
the blend that is tested. Those that may still count then forecast the test rows and are refitted,
and the stored blend is weighted on both samples.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from data_provider.errors import InputError
from data_provider.log import log
from data_provider.origins import Origins
from data_provider.panel import Panel, Values
from data_provider.splits import Part
from exp.config.options import Config
from exp.config.resolve import member_configs
from exp.evaluation.metrics import QUANTILES, Cases, Losses
from exp.evaluation.weights import choose_weights
from exp.exp_basic import Exp_Basic
from exp.exp_forecast import Exp_Forecast
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.forecast.blend import Blend, Member, weighted_mean
from exp.forecast.fit import scaling_of
from exp.forecast.predictor import Predictor
from exp.forecast.stretch import Stretch
from exp.members import Members, Result, Results
from exp.storage.learned import restored_member
from exp.training import distributed
from exp.training.auto.effort import affordable_windows
from exp.training.history import History
from exp.training.pretrained import pinned

CLOSE = 1.1  # times the best validation loss. So good a member goes on, even without a weight.


class Exp_Auto(Exp_Basic):
    def __init__(self, config: Config, panel: Panel, trained: Predictor | None = None) -> None:
        if distributed.size() > 1:
            raise InputError("Auto shares its members out by itself. Start it without torchrun.")
        super().__init__(config, panel, trained)
        self.panel = panel
        self.first: Results = {}
        self.second: Results = {}

    def train(self, resume: Any = None) -> Predictor:
        c = self.config
        self.configs = {label: pinned(own) for label, own in member_configs(c).items()}
        log.info(f"Members: {', '.join(self.configs)}")
        members = Members(c, self.configs, self.panel, resume)
        self.first = members.validate(self._origins("val"))
        if not (tried := _succeeded(self.first)):
            label, result = next(iter(self.first.items()))
            raise InputError(f"every member of Auto failed. {label}: {result.failure}")

        cases, forecasts = self._held_out({"val": tried})
        self.losses, weights = _losses(cases, forecasts), self._weights(cases, forecasts)
        if c.refit or (c.test_windows and not c.skip_test):
            bar = CLOSE * min(self.losses.values(), default=0) * c.refit
            rest = {n: r for n, r in tried.items() if n in weights or self.losses.get(n, bar) < bar}
            self.second = members.go_on(rest, self._origins("test"), self.probabilities)

        mean = weighted_mean([forecasts[label][0] for label in weights], weights.values())
        scale = self.data.scaler.scale[cases.series, None, self.data.targets]
        error = float(np.nanmean(np.square((mean - cases.actual) / scale)))
        return self._blend(weights, tried, {}, History(val_mse=error, seconds=members.seconds))

    def calibrate(self, predictor: Predictor) -> Predictor:
        return predictor

    def finish(self, predictor: Predictor, resume: Any = None) -> Predictor:
        assert isinstance(predictor, Blend)
        done, losses = _succeeded(self.second), dict[str, float]()
        weights = {member.label: member.weight for member in predictor.members}
        if self.config.refit and weights.keys() <= done.keys():
            cases, forecasts = self._held_out({"val": self.first, "test": done})
            weights, losses = self._weights(cases, forecasts), _losses(cases, forecasts)
        # A member whose second step failed stays as it was tested, and so do all weights.
        blend = self._blend(weights, self.first | done, losses, predictor.history)
        members = [m._replace(predictor=self._having_seen_all(m.predictor)) for m in blend.members]
        return replace(blend, members=members, scaling=members[0].predictor.scaling)

    def vali(self, predictor: Predictor) -> float:
        data, network = self.training_data, predictor.network
        windows = network.windows(data, "val")
        target = windows.batch(torch.arange(len(windows), device=network.device)).target.cpu()
        errors = predictor.stacked(data, windows.origins, ())[0] - target[..., data.targets]
        return errors.square().nanmean().item()

    def test_forecasts(self, predictor: Predictor, origins: Origins) -> Values:
        """In training, the members have made them already."""
        assert isinstance(predictor, Blend)
        made = {label: each.forecasts.numpy() for label, each in _succeeded(self.second).items()}
        for label, _, member in predictor.members:
            if label not in made:
                made[label] = self.forecast(member, origins, self.probabilities)
        return predictor.mean([made[member.label] for member in predictor.members])

    def _origins(self, part: Part) -> Origins:
        most = self.config.test_windows or affordable_windows(self.data.panel)
        return Origins.horizons(self.data, part, self.config.pred_len, most)

    def _held_out(self, parts: Mapping[Part, Results]) -> tuple[Cases, dict[str, Values]]:
        """The sampled cases of these parts, and their forecasts by the members of the last."""
        origins, panel, H = list(map(self._origins, parts)), self.data.panel, self.config.pred_len
        series, rows, ends = np.hstack([(o.series, o.rows, o.until[o.series]) for o in origins])
        cases = Cases.of(panel, 0 * rows, series, rows, H, self.season(panel))
        return cases.only((rows[:, None] + np.arange(H) < ends[:, None])[..., None]), {
            label: np.hstack([p[label].forecasts[: 1 + len(QUANTILES)] for p in parts.values()])
            for label in [*parts.values()][-1]
        }

    def _weights(self, cases: Cases, forecasts: Mapping[str, Values]) -> dict[str, float]:
        """Of those that have any, the heaviest first."""
        is_slow = [self.configs[label].hands_out for label in forecasts]
        found = choose_weights(cases, list(forecasts.values()), is_slow).tolist()
        weights = sorted(zip(forecasts, found, strict=True), key=lambda pair: -pair[1])
        return {label: weight for label, weight in weights if weight}

    def _blend(
        self, weights: dict[str, float], fits: Results, held_out: dict[str, float], history: History
    ) -> Blend:
        board: list[dict[str, Any]] = []
        for label, first in self.first.items():
            second = self.second.get(label, Result(failure=None))
            late = second.failure and f"after validation: {second.failure}"
            losses = {"val_sql": self.losses.get(label), "held_out_sql": held_out.get(label)}
            rest = {"seconds": first.seconds + second.seconds, "failure": first.failure or late}
            board.append({"model": label, "weight": weights.get(label, 0.0), **losses, **rest})
        board.sort(key=lambda row: (-row["weight"], self.losses.get(row["model"], np.inf)))
        members = [
            Member(label, weight, restored_member(label, fits[label].model, self.config))
            for label, weight in weights.items()
        ]
        scaling = scaling_of(self.training_data, self.data.cutoffs[0])
        return Blend(self.network, scaling, Stretch.none(self.network), history, members, board)


class Exp_Auto_Forecast(Exp_Auto, Exp_Forecast):
    pass


class Exp_Auto_Long_Term_Forecast(Exp_Auto, Exp_Long_Term_Forecast):
    pass


def _succeeded(results: Results) -> Results:
    return {label: result for label, result in results.items() if not result.failure}


def _losses(cases: Cases, forecasts: Mapping[str, Values]) -> dict[str, float]:
    """Empty if no history has a change to scale them by."""
    losses = {label: Losses(cases, own).overall(["sql"])["sql"] for label, own in forecasts.items()}
    return {label: loss for label, loss in losses.items() if loss is not None}
