"""TSlib's task: its split and its lookback, for errors that compare with published ones."""

import numpy as np

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.panel import Panel
from data_provider.registry import BENCHMARKS
from data_provider.sensors import without_ended, without_late
from data_provider.splits import split
from exp.exp_basic import Exp_Basic

DAYS_TO_LEARN_FROM = 7  # with fewer, a table of one day would learn noise by heart


class Exp_Long_Term_Forecast(Exp_Basic):
    def split(self, panel: Panel, *, may_drop: bool) -> Dataset:
        if len(panel.series) > 1:
            raise InputError(
                "TSlib's protocol has a channel for each series, and no --known or --static inputs "
                "for them. Use --task_name forecast."
            )
        benchmark = BENCHMARKS.get(self.config.data)
        panel = panel.history() if panel.schema.given_known else panel
        borders = split(panel, benchmark.borders if benchmark else None, *self.config.lengths)
        if may_drop:
            panel = without_late(panel, borders.train, self.needed)
            panel = without_ended(panel, borders, self.needed)
        return Dataset.fit(panel, np.array(borders)[:, None])

    def usual_cycle(self) -> int:
        day = self.data.calendar.per_day() if self.data.calendar else 0
        return day if self.data.borders.train >= DAYS_TO_LEARN_FROM * day else 0
