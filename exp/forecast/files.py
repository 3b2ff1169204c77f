"""A forecast as a table or a plot."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from data_provider.spreadsheet import as_text
from exp.output.atomic import staged

if TYPE_CHECKING:
    from exp.forecast.predictor import Forecast

TABLES, PLOTS = (".csv", ".parquet"), (".png", ".svg", ".pdf")
PLOTTED = 12  # channels


def write_table(forecast: "Forecast", path: Path) -> None:
    frame = forecast.frame()
    with staged(path.parent) as scratch:
        if path.suffix.lower() == ".parquet":
            frame.reset_index().to_parquet(scratch / path.name, index=False)
        else:
            frame = frame.rename(columns=as_text).rename_axis(as_text(str(frame.index.name)))
            frame.to_csv(scratch / path.name, float_format="%.12g")


def write_plot(forecast: "Forecast", path: Path) -> None:
    """The first channels: the rows that the model saw, its forecast and its intervals."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    from exp.report.drawing import COLOURS, report_look, short

    names = forecast.values.columns[:PLOTTED]
    across = 1 if len(names) < 4 else 2
    down = math.ceil(len(names) / across)
    past = forecast.history.iloc[-max(4 * len(forecast.values), 96) :]
    with report_look(), warnings.catch_warnings(), staged(path.parent) as scratch:
        zone = getattr(past.index, "tz", None)  # the axis shows the file's own clock
        before, ahead = (
            f.tz_localize(None).index if zone else f.index for f in (past, forecast.values)
        )
        rcParams["date.converter"] = "concise"
        figure = Figure((11, 0.6 + 1.8 * down), layout="constrained")
        for place, name in enumerate(names, start=1):
            axes, middle = figure.add_subplot(down, across, place), forecast.values[name]
            axes.set_title(short(name, 60))
            axes.plot(before, past[name], ".-", color="black", markersize=2, label="history")
            axes.plot(ahead, middle, ".-", color=COLOURS[0], markersize=3, label="forecast")
            for rank, (level, widths) in enumerate(sorted(forecast.half_widths.items())):
                bounds = middle - widths[name], middle + widths[name]
                alpha, label = 0.25 / (1 + rank / 2), f"{level:g}% interval"
                axes.fill_between(ahead, *bounds, facecolor=COLOURS[0], alpha=alpha, label=label)
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside upper right", ncols=6, frameon=False
        )
        figure.savefig(scratch / path.name, dpi=110)
