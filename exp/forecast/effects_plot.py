"""A plot for each series and target, with a line for the effect of each of its inputs."""

from itertools import islice

import pandas as pd
from matplotlib.figure import Figure

from exp.forecast.drawing import COLOURS, WIDTH, Canvas, line_style, short, styles
from exp.forecast.effects import Effects
from exp.forecast.fonts import families_for
from exp.forecast.plot import mark_times, on_axis

PLOTTED = 6
ROW, TITLE, TIMES, VALUES, LEGEND = 2.2, 0.35, 0.4, 0.85, 2.2  # inches


def draw_effects(effects: Effects) -> Figure:
    """The first `PLOTTED` forecasts, each with as many sources as there are colours."""
    panel, table = effects.forecast.panel, effects.table
    shown = list(islice(table.groupby(["series", "target"], sort=False), PLOTTED))
    canvas, labels, times = Canvas(ROW * len(shown)), panel.series.names(), panel.time.index()
    looks = styles(pd.concat(rows["source"] for _, rows in shown).unique().tolist())
    for place, (_, rows) in enumerate(shown):
        series, target = rows.iloc[0][["series", "target"]]
        axes = canvas.panel(
            VALUES, place * ROW + TITLE, WIDTH - VALUES - LEGEND, ROW - TITLE - TIMES
        )
        ahead = on_axis(times[effects.forecast.steps[series]])
        sources = list(islice(rows.groupby("source", sort=False)["effect"], len(COLOURS)))
        names = [short(str(name)) for name, _ in sources]
        axes.axhline(0, color="black", linewidth=0.6)
        lines = [
            axes.plot(ahead, effect, drawstyle="steps-mid", **line_style(looks[str(name)], effect))[
                0
            ]
            for name, effect in sources
        ]
        title = "Effects on " + short(f"{labels[series]} {target}".strip(), 50)
        families = families_for("".join([title, *names]))
        axes.set_title(title, family=families)
        font = {"family": families}
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, prop=font)
        mark_times(axes, times)
    return canvas.figure
