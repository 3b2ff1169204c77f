"""The figures of one task: forecasts, errors, training and cost."""

from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from exp.forecast.drawing import Canvas, Styles, draw_lines, line_style, name_rows, short
from exp.studies.report.comparison import Cell
from exp.studies.report.tables import METRICS

NAMED_CHANNELS = 24  # more would be too small to read


def forecasts(cell: Cell, styles: Styles) -> str | None:
    rows = [row for row in cell.rows if "example_pred" in row.runs[0].errors]
    if not rows:
        return None
    example = rows[0].runs[0].errors
    windows, channels = example["example_windows"], example["channels"][example["example_channels"]]
    truth = example["example_true"][:, -max(3 * cell.horizon, 48) :]  # leaves the forecast room
    steps = np.arange(-truth.shape[1], 0) + cell.horizon + 1
    canvas = Canvas(1.75 * len(channels) + 0.25)
    for c, name in enumerate(channels):
        for w, window in enumerate(windows):
            title = f"{short(name, 44)}, test window {window + 1:,}"
            axes = canvas.panel(0.8 + 5.35 * w, 0.3 + 1.75 * c, 4.6, 1.2, title)
            axes.axvline(0.5, color="#bbbbbb", linewidth=0.8)
            axes.plot(steps, truth[w, :, c], color="black", linewidth=1)
            for row in rows:
                forecast = row.runs[0].errors["example_pred"][w, :, c]
                axes.plot(
                    steps[-cell.horizon :], forecast, **line_style(styles[row.label], forecast)
                )
            if c == len(channels) - 1:
                axes.set_xlabel("steps ahead")
    return canvas.svg()


def errors(cell: Cell, styles: Styles) -> str:
    names = cell.rows[0].runs[0].errors["channels"]
    by_channel = {row.label: row.errors("mse_by_channel").mean(0) for row in cell.rows}
    is_wide = len(names) > NAMED_CHANNELS
    height = max(2.2, 0.16 * min(len(names), NAMED_CHANNELS))
    canvas = Canvas(height + 0.8)

    left = height / 2 - 0.4 if is_wide else height
    by_step = {row.label: row.errors("mse_by_step").mean(0) for row in cell.rows}
    draw_lines(canvas.panel(0.8, 0.3, 4.0, left, "MSE by step"), by_step, styles, "steps ahead")

    shown, title = np.arange(len(names)), "MSE by channel"
    if is_wide:
        ranked = {label: -np.sort(-mse) for label, mse in by_channel.items()}
        axes = canvas.panel(0.8, 1.1 + left, 4.0, left, f"MSE of all {len(names):,} channels")
        draw_lines(axes, ranked, styles, "channels, from each model's worst")
        shown = np.argsort(-np.min(list(by_channel.values()), axis=0))[:NAMED_CHANNELS]
        title += f": the {NAMED_CHANNELS} hardest"
    axes = canvas.panel(6.6, 0.3, 4.15, height, title)
    for label, mse in by_channel.items():
        axes.plot(mse[shown], range(len(shown)), **_dots(styles[label]))
    name_rows(axes, names[shown].tolist())
    axes.grid(axis="y", color="#eeeeee")
    axes.set_xlabel("MSE")
    return canvas.svg()


def training(cell: Cell, styles: Styles) -> str | None:
    """Each seed's curves, and accuracy against cost."""
    trained = [row for row in cell.rows if row.runs[0].record["curves"]["val_mse"]]
    curves = {"train_loss": "Training loss", "val_mse": "Validation MSE"} if trained else {}
    if not curves and len(cell.rows) == 1:
        return None
    canvas = Canvas(2.9)
    for place, (key, title) in enumerate(curves.items()):
        axes = canvas.panel(0.8 + 3.55 * place, 0.3, 2.8, 2.1, title)
        for row in trained:
            for run in row.runs:
                draw_lines(axes, {row.label: run.record["curves"][key]}, styles, "epoch")
    if len(cell.rows) > 1:
        title = f"{METRICS[cell.metrics[0]]} against cost"
        axes = canvas.panel(7.9 if curves else 0.8, 0.3, 2.85, 2.1, title)
        for row in cell.rows:
            seconds, scores = row.values("seconds"), row.values(cell.metrics[0])
            axes.plot(seconds, scores, **_dots(styles[row.label]), markersize=6)
        axes.set(xscale="log", xlabel="seconds to train and test")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axes.set_xlim(low / 1.6, high * 1.6)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    return canvas.svg()


def _dots(style: dict[str, Any]) -> dict[str, Any]:
    return style | {"linestyle": "", "alpha": 0.8}
