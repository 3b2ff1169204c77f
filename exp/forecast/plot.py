"""A plot for each series and target: the rows that the model saw, the forecast and intervals."""

import math
from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from exp.forecast.calibration import bounds
from exp.forecast.drawing import COLOURS, WIDTH, Canvas, short
from exp.forecast.fonts import families_for
from exp.forecast.forecast import Forecast

PLOTTED = 12
LEGEND, ROW, TITLE, TIMES, VALUES, END = 0.3, 1.65, 0.3, 0.5, 0.85, 0.25  # inches


def draw(forecast: Forecast, levels: Sequence[float]) -> Figure:
    """The first `PLOTTED` series and targets. A level's band needs both of its quantiles."""
    panel, H = forecast.panel, forecast.mean.shape[1]
    shown = list(islice(product(range(len(panel.series)), forecast.targets.items()), PLOTTED))
    labels, times = panel.series.take(slice(PLOTTED)).names(), panel.time.index()
    titles = [short(f"{labels[series]} {name}".strip(), 50) for series, (name, _) in shown]
    across, families = 1 if len(shown) < 4 else 2, families_for("".join(titles))
    canvas = Canvas(LEGEND + ROW * math.ceil(len(shown) / across) + TIMES)
    width, is_one_time = (WIDTH - END) / across, len(set(panel.series.ends[:PLOTTED])) == 1
    longest = min(max(4 * H, 96), panel.series.lengths[:PLOTTED].max() - H)
    for place, (series, (_, target)) in enumerate(shown):
        row, column = divmod(place, across)
        left, top = column * width + VALUES, LEGEND + row * ROW + TITLE
        axes = canvas.panel(left, top, width - VALUES, ROW - TITLE - 0.25 * (not is_one_time))
        axes.set_title(titles[place], family=families)
        length, end = panel.series.lengths[series], panel.series.ends[series]
        span = on_axis(times[max(end - H - longest, 0) : end])
        past = panel.targets[panel.series.offsets[series] :, target][: length - H][-longest:]
        before, ahead = span[:-H][-len(past) :], span[-H:]
        band = ahead if H > 1 else ahead + (ahead - before[-1]) * [-0.4, 0.4]
        axes.plot(before, past, ".-", color="black", markersize=2, label="history")
        mean = forecast.mean[series, :, target]
        axes.plot(ahead, mean, ".-", color=COLOURS[0], markersize=3, label="forecast")
        for rank, level in enumerate(sorted(levels)):
            low, high = (forecast.quantiles[bound][series, :, target] for bound in bounds(level))
            alpha, label = 0.25 / (1 + rank / 2), f"{level:g}% interval"
            axes.fill_between(band, low, high, facecolor=COLOURS[0], alpha=alpha, label=label)
        axes.set_xlim(span[0], band[-1] + (band[-1] - span[0]) / 50)
        if is_one_time and place < len(shown) - across:  # the lowest plots show the time for all
            axes.set_xticks([])
        else:
            mark_times(axes, times)
    canvas.figure.legend(*axes.get_legend_handles_labels(), ncols=6, frameon=False)
    return canvas.figure


def mark_times(axes: Axes, times: pd.Index) -> None:
    if isinstance(times, pd.DatetimeIndex):
        axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator("UTC", 4, 9))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, "UTC"))


def on_axis(time: pd.Index) -> NDArray[Any]:
    """On the axis, which shows the file's own clock."""
    if isinstance(time, pd.DatetimeIndex):
        return dates.date2num(time.tz_localize(None).to_numpy())
    return time.to_numpy()
