"""A forecast of the user's own data: any series, however short, judged in the file's units."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.outliers import without_outliers
from data_provider.panel import Panel, Values
from data_provider.sensors import without_ended, without_late
from data_provider.splits import Borders, forecast_split
from exp.config.options import Config
from exp.evaluation.metrics import QUANTILES, Cases, Losses
from exp.evaluation.protocol import Scores
from exp.exp_basic import Exp_Basic
from exp.forecast.fit import calibrated
from exp.forecast.predictor import Predictor
from exp.training.auto.lookback import usual_season
from exp.training.network import Network

JUDGED_BY = ("sql", "mase", "wape")
MOST_CELLS, LEAST_WINDOWS = 1 << 18, 20  # of the test, for those metrics


class Exp_Forecast(Exp_Basic):
    is_strict = False

    def split(self, panel: Panel, *, may_drop: bool) -> Dataset:
        (L, H), panel = self.config.lengths, panel.history()
        cutoffs = forecast_split(panel, H)
        train, val, test = np.diff(cutoffs[:, 0], prepend=0)
        is_single = len(panel.series) == 1
        if is_single and may_drop:
            panel = without_late(panel, len(panel), self.needed)
            panel = without_ended(panel, Borders(*cutoffs[:, 0]), self.needed)
        is_plain = bool(is_single and train >= 2 * (L + H) and min(val, test) >= H)
        # The test scores an outlier like any value, but the model and its scale never see it.
        cleaned = without_outliers(panel, self.season(panel))
        data = Dataset.fit(cleaned, cutoffs, is_plain=is_plain)
        return replace(data, panel=replace(panel, notes=cleaned.notes))

    def usual_cycle(self) -> int:
        season = usual_season(self.data.panel)
        return season if season <= self.config.seq_len else 0

    @property
    def training_data(self) -> Dataset:
        return self.cleaned

    def more_figures(
        self, predictor: Predictor, scores: Scores, forecasts: Values | None
    ) -> dict[str, Any]:
        figures = self._judged(predictor, forecasts)
        seasons = {1, scores.figures["season"], scores.figures["baseline_season"]}
        if figures["sql"] is not None:
            rules = [
                self._judged(self._repeating(n, predictor)) | {"season": n} for n in sorted(seasons)
            ]
            figures["rule"] = min(rules, key=lambda rule: rule["sql"])
        return figures

    @cached_property
    def _cases(self) -> tuple[Origins, Cases]:
        (L, H), panel = self.config.lengths, self.data.panel
        most = max(MOST_CELLS // (H * len(panel.schema.targets)), LEAST_WINDOWS)
        origins = Origins.of(self.data, "test", L, H).sample(self.config.test_windows or most)
        season = self.season(panel)
        return origins, Cases.of(panel, 0 * origins.rows, origins.series, origins.rows, H, season)

    def _judged(self, predictor: Predictor, forecasts: Values | None = None) -> dict[str, Any]:
        origins, cases = self._cases
        if forecasts is None:
            forecasts = self.forecast(predictor, origins, QUANTILES)
        return Losses(cases, forecasts[: 1 + len(QUANTILES)]).overall(JUDGED_BY)

    def _repeating(self, season: int, model: Predictor) -> Predictor:
        """A simple rule, with quantiles that are calibrated as the model's are."""
        c = self.config
        rule = Config(task_name=c.task_name, model="SeasonalNaive", cycle=season, use_gpu=False)
        rule = replace(rule, seq_len=max(c.seq_len, season), pred_len=c.pred_len)
        with self.network.same_random_numbers_after():
            network = Network(rule, self.data.panel.schema)
            return calibrated(Predictor(network, model.scaling, None, model.history), self.cleaned)
