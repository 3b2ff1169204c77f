"""A panel for each channel: the rows that the model saw, its forecast and its intervals."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib import dates
from matplotlib.figure import Figure
from numpy.typing import NDArray

from exp.forecast.fonts import families_for
from exp.forecast.predictor import Forecast
from exp.report.drawing import COLOURS, WIDTH, Sheet, short

LEGEND, ROW, TITLE, TIMES, VALUES, END = 0.3, 1.65, 0.3, 0.5, 0.85, 0.25  # inches


def draw(forecast: Forecast, names: Sequence[str]) -> Figure:
    across = 1 if len(names) < 4 else 2
    sheet = Sheet(LEGEND + ROW * math.ceil(len(names) / across) + TIMES)
    width = (WIDTH - END) / across
    past = forecast.history.iloc[-max(4 * len(forecast.values), 96) :]
    before, ahead = _places(past.index), _places(forecast.values.index)
    band = ahead if len(ahead) > 1 else ahead + (ahead - before[-1]) * [-0.4, 0.4]
    titles = [short(name, 50) for name in names]
    families = families_for("".join(titles))
    for place, name in enumerate(names):
        row, column = divmod(place, across)
        left, top = column * width + VALUES, LEGEND + row * ROW + TITLE
        axes = sheet.panel(left, top, width - VALUES, ROW - TITLE)
        axes.set_title(titles[place], family=families)
        middle = forecast.values[name].to_numpy()
        axes.plot(before, past[name], ".-", color="black", markersize=2, label="history")
        axes.plot(ahead, middle, ".-", color=COLOURS[0], markersize=3, label="forecast")
        for rank, (level, widths) in enumerate(sorted(forecast.half_widths.items())):
            bounds = (middle + sign * widths[name].to_numpy() for sign in (-1, 1))
            alpha, label = 0.25 / (1 + rank / 2), f"{level:g}% interval"
            axes.fill_between(band, *bounds, facecolor=COLOURS[0], alpha=alpha, label=label)
        axes.set_xlim(before[0], band[-1] + (band[-1] - before[0]) / 50)
        if place < len(names) - across:  # the lowest panels show the time for all
            axes.set_xticks([])
        elif isinstance(past.index, pd.DatetimeIndex):
            axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator("UTC", 4, 9))
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, "UTC"))
    sheet.figure.legend(*axes.get_legend_handles_labels(), ncols=6, frameon=False)
    return sheet.figure


def _places(time: pd.Index) -> NDArray[Any]:
    """On the axis, which shows the file's own clock."""
    if isinstance(time, pd.DatetimeIndex):
        return dates.date2num(time.tz_localize(None).to_numpy())
    return time.to_numpy()
