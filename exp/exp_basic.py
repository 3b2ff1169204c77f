"""What both tasks do: set up the data, fit a model, and test it. Nothing here touches a file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.origins import Origins
from data_provider.outliers import without_outliers
from data_provider.panel import Panel, Values
from data_provider.splits import Part
from exp.config.options import Config, DataOptions
from exp.config.resolve import with_label_len
from exp.config.sources import ModelSource, code_version
from exp.evaluation import protocol
from exp.evaluation.errors import REPORTED
from exp.evaluation.gains import measured_edges
from exp.evaluation.metrics import QUANTILES
from exp.forecast.calibration import bounds
from exp.forecast.fit import calibrated, fit, refit
from exp.forecast.matching import on_the_clock
from exp.forecast.predictor import Predictor
from exp.training.auto.complete import complete
from exp.training.auto.effort import affordable_windows
from exp.training.auto.lookback import choose_long_lookback, choose_lookback, usual_season
from exp.training.auto.peers import choose_peers
from exp.training.auto.seasons import choose_seasons
from exp.training.data import with_roles
from exp.training.network import Network
from exp.training.pretrained import pinned
from exp.training.trainer import Resumable, validate


class Exp_Basic:
    """A task says how the rows are split, and which cycle a model has unless it is told."""

    is_strict = True

    def __init__(self, config: Config, panel: Panel, trained: Predictor | None = None) -> None:
        """With `trained`, the experiment only tests that model, on its channels and its scale."""
        self.config, self.chosen = config, config.auto
        if trained:
            self.network, self.data = trained.network, self._as_trained(trained, panel)
            return
        self.config = config = pinned(config)
        # Under a protocol, a channel that was asked for is never left out.
        self.needed = [*(config.columns or ()), *(config.target or ())] * self.is_strict
        chosen = with_roles(panel, config.only(DataOptions), config.holidays, self.needed)
        if config.enc_in not in (None, len(chosen.columns), len(panel.columns)):
            raise InputError(
                f"--enc_in is {config.enc_in}, but {panel.name} has {len(panel.columns)} channels. "
                "Leave it out: it is taken from the file."
            )
        self.needed += chosen.schema.targets if config.features != "M" and self.is_strict else ()
        if config.gives_quantiles and not config.seasons:
            seasons = choose_seasons(chosen, config.pred_len, config.cycle)
            self.config = config = replace(config, seasons=seasons or None)
            self.chosen |= {"seasons"} if seasons else set()
        if "seq_len" in config.auto:
            lookback = choose_lookback(chosen, config.pred_len, config.cycle)
            if config.gives_quantiles:
                lookback = choose_long_lookback(chosen, config.pred_len, config.seasons or ())
            if config.library and config.library.lookback:  # all rows, with room for more to come
                lookback = min(2 * int(chosen.series.lengths.max()), config.library.lookback)
            self.config = with_label_len(
                replace(config, seq_len=lookback, auto=config.auto - {"seq_len"})
            )
        if "test_windows" in config.auto:
            self.config = replace(self.config, test_windows=affordable_windows(chosen))
        self.data = self._sampled(self.split(chosen, may_drop=True))
        self._check_targets()
        self.config = complete(self.config, self.training_data, self.usual_cycle())

    def split(self, panel: Panel, *, may_drop: bool) -> Dataset:
        """It `may_drop` channels that cannot be learned or validated."""
        raise NotImplementedError

    def usual_cycle(self) -> int:
        raise NotImplementedError

    def season(self, panel: Panel) -> int:
        """The one that errors and outliers are measured by, whatever the model."""
        return usual_season(panel) or self.config.cycle or 1

    @property
    def training_data(self) -> Dataset:
        return self.data

    @cached_property
    def cleaned(self) -> Dataset:
        """Without lone outliers: for calibration and a refit, which are no part of a protocol."""
        panel = without_outliers(self.data.panel, self.season(self.data.panel))
        return self.data if panel is self.data.panel else replace(self.data, panel=panel)

    @cached_property
    def network(self) -> Network:
        panel, peers = self.data.panel, choose_peers(self.config, self.training_data)
        return Network(self.config, panel.schema, panel.path, peers)

    @cached_property
    def code(self) -> str:
        return code_version(self.config.only(ModelSource))

    def train(self, resume: Resumable | None = None) -> Predictor:
        return fit(self.network, self.training_data, resume)

    def calibrate(self, predictor: Predictor) -> Predictor:
        return calibrated(predictor, self.cleaned)

    def validated(self, resume: Resumable | None = None) -> Predictor:
        """Trained, with what the validation rows say of its quantiles and of its graph."""
        predictor = self.calibrate(self.train(resume))
        return replace(predictor, edges=measured_edges(predictor.network, self.training_data))

    def finish(self, predictor: Predictor, resume: Resumable | None = None) -> Predictor:
        """The model to store."""
        if self.config.refit:
            return refit(predictor, self.cleaned, resume)
        return self._having_seen_all(predictor)

    def _having_seen_all(self, predictor: Predictor) -> Predictor:
        return replace(predictor, scaling=predictor.scaling.having_seen(self.cleaned.panel))

    def vali(self, predictor: Predictor) -> float:
        network = predictor.network
        return validate(network, network.windows(self.training_data, "val")).mse

    def test(self, predictor: Predictor, keep: protocol.Keep | None = None) -> protocol.Scores:
        c, data = self.config, self.data
        origins = predictor.network.origins(data, "test")
        # A sample is forecast once, for all metrics.
        forecasts = self.test_forecasts(predictor, origins) if c.test_windows else None

        def made(span: slice) -> torch.Tensor:
            if forecasts is None:
                intervals = self.probabilities[len(QUANTILES) :]
                return predictor.stacked(data, origins.some(span), intervals)
            wanted = np.delete(forecasts[:, span], range(1, 1 + len(QUANTILES)), axis=0)
            units = data.scaler[origins.series[span], None, data.targets]
            return torch.from_numpy(units.transform(wanted))

        ready = made if c.test_windows or c.is_blend else None
        scores = protocol.test(predictor, data, self.usual_cycle(), c.level, c.inverse, keep, ready)
        return scores._replace(
            figures=scores.figures | self.more_figures(predictor, scores, forecasts)
        )

    def more_figures(
        self, predictor: Predictor, scores: protocol.Scores, forecasts: Values | None
    ) -> dict[str, Any]:
        """A task's own. `forecasts` are those of a sampled test."""
        return {}

    @property
    def probabilities(self) -> list[float]:
        """The deciles, and then the bounds of the intervals whose coverage a test gives."""
        return [*QUANTILES, *(p for n in self.config.level or REPORTED for p in bounds(n))]

    def test_forecasts(self, predictor: Predictor, origins: Origins) -> Values:
        return self.forecast(predictor, origins, self.probabilities)

    def forecast(
        self, predictor: Predictor, origins: Origins, quantiles: Sequence[float]
    ) -> Values:
        """`[1 + Q, windows, H, targets]`, in the file's units."""
        limits = predictor.scaling.ranges_of(self.data.panel)
        return predictor.forecast(self.training_data, origins, limits, quantiles)

    def _sampled(self, data: Dataset) -> Dataset:
        return replace(data, test_windows=self.config.test_windows)

    def _as_trained(self, trained: Predictor, panel: Panel) -> Dataset:
        schema, panel = trained.schema, trained.with_holidays(trained.matched(panel))
        self.data = data = self._sampled(self.split(on_the_clock(panel, schema), may_drop=False))
        self._check_targets()
        learned = data.panel.cut(0, data.cutoffs[0])
        return replace(data, scaler=trained.scaling.scaler_for(learned, self.config.seq_len))

    def _check_targets(self) -> None:
        data, L, H = self.data, self.config.least_history, self.config.pred_len
        parts: dict[Part, str] = {"train": "learn from", "val": "validate on", "test": "test on"}
        for part, purpose in parts.items() if data.missing else ():
            is_used = part != "test" or not self.config.skip_test
            if is_used and not len(Origins.of(data, part, L, H).with_targets(data, H)):
                raise InputError(
                    f"{data.panel.name} has no value to {purpose}: the targets in those rows are "
                    "missing. Choose another --target, or cut the file to the time that has values."
                )
