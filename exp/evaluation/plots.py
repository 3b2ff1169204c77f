"""The figures of a backtest."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from exp.evaluation.metrics import METRICS
from exp.forecast.drawing import WIDTH, Canvas, Styles, draw_lines, short
from exp.forecast.fonts import families_for
from exp.forecast.plot import mark_times, on_axis

if TYPE_CHECKING:
    from exp.evaluation.backtest import Backtest

SERIES, TARGETS, WINDOWS = 4, 4, 8  # at most
ROW, LEGEND = 2.0, 0.45  # inches


def forecasts(backtest: "Backtest", styles: Styles) -> Canvas:
    """The last windows of a few series. Their place is fixed, so none is picked for its looks."""
    cases, panel, axis = backtest.cases, backtest.panel, on_axis(backtest.times)
    series = _evenly(np.unique(cases.series), SERIES)
    targets = _evenly(np.arange(len(panel.schema.targets)), TARGETS // len(series) or 1)
    best, H = backtest.best, cases.actual.shape[1]
    canvas = Canvas(LEGEND + ROW * len(series) * len(targets))
    for place, (one, target) in enumerate(product(series, targets)):
        label = panel.series.take(slice(one, one + 1)).names()[0]
        title = short(f"{label} {panel.schema.targets[target]}".strip(), 60)
        axes = canvas.panel(0.85, LEGEND + 0.25 + ROW * place, WIDTH - 1.1, ROW - 0.75)
        axes.set_title(title, family=families_for(title))
        own = np.flatnonzero(cases.series == one)[-WINDOWS:]
        end = min(cases.rows[own[-1]] + H, panel.series.lengths[one])
        rows = np.arange(max(cases.rows[own[0]] - max(2 * H, 24), 0), end)
        actual = panel.targets[panel.series.offsets[one] + rows, target]
        axes.plot(axis[panel.series.starts[one] + rows], actual, color="black", label="actual")
        for (model, seeds), case in product(backtest.models.items(), own):
            values, times = (
                next(iter(seeds.values()))[:, case, :, target],
                axis[backtest.steps[case]],
            )
            look: dict[str, Any] = styles[model] | ({"marker": ""} if H > 1 else {})
            axes.plot(times, values[0], **look, label=short(model, 30) * bool(case == own[0]))
            if model == best:
                axes.fill_between(times, values[1], values[-1], facecolor=look["color"], alpha=0.15)
        mark_times(axes, backtest.times)
    canvas.figure.legend(*axes.get_legend_handles_labels(), ncols=6, frameon=False)
    return canvas


def scores(backtest: "Backtest", styles: Styles) -> Canvas:
    """The loss and the coverage by step, by window, and by hour of the day."""
    tables = {"step": backtest.by_step, "window": backtest.by_window, "hour": backtest.by_hour}
    shown = {key: table for key, table in tables.items() if table is not None}
    canvas, width = Canvas(2 * 2.3), WIDTH / len(shown)
    for (column, (key, table)), (row, metric) in product(
        enumerate(shown.items()), enumerate(("sql", "coverage"))
    ):
        title = f"{METRICS[metric]}, by {key}"
        axes = canvas.panel(0.7 + column * width, 0.3 + 2.3 * row, width - 0.9, 1.5, title)
        for model, part in table.groupby("model", sort=False):
            draw_lines(axes, {str(model): part[metric]}, styles, key, part[key])
        if metric == "coverage":
            axes.axhline(0.8, color="#bbbbbb", linewidth=0.8)
    return canvas


def _evenly(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers[np.unique(np.linspace(0, len(numbers) - 1, most).round().astype(int))]
