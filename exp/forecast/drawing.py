"""What all figures share: their look, their layout, and the way to SVG."""

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from data_provider.names import printable

WIDTH = 11.0  # inches
# Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f")
STROKES = (("-", "o"), ("--", "s"), (":", "^"), ("-.", "D"))
LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the browser's own fonts
    "svg.hashsalt": "graphmixer",
    "text.parse_math": False,  # a name may have $ in it
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares a search among the axes' labels
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
}

Styles = dict[str, dict[str, Any]]


def styles(labels: Sequence[str]) -> Styles:
    """A model keeps its colour, line and marker through the whole report."""
    looks = itertools.cycle(itertools.product(STROKES, COLOURS))
    return {
        label: {"color": colour, "linestyle": line, "marker": marker}
        for label, ((line, marker), colour) in zip(labels, looks, strict=False)
    }


@contextmanager
def report_look() -> Iterator[None]:
    """Free of the user's own matplotlibrc, which could send names through TeX."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(LOOK)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser will have it
        yield


class Picture(Figure):
    """A notebook shows it whether or not pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        with report_look():
            self.savefig(image := io.BytesIO(), format="png", dpi=110)
        return image.getvalue()


class Canvas:
    """A figure whose panels are placed by hand, in inches: a layout engine would draw it twice."""

    def __init__(self, height: float) -> None:
        self.height, self.figure = height, Picture((WIDTH, height))

    def panel(self, left: float, top: float, width: float, height: float, title: str = "") -> Axes:
        bottom = self.height - top - height
        axes = self.figure.add_axes(
            (left / WIDTH, bottom / self.height, width / WIDTH, height / self.height)
        )
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.get_offset_text().set(x=-0.1 / width, ha="right")  # 1e6, clear of the title
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
        axes.yaxis.set_label_coords(-0.55 / width, 0.5)
        return axes

    def svg(self) -> str:
        text = io.StringIO()
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        self.figure.savefig(text, format="svg", metadata=metadata)
        return "<svg" + text.getvalue().partition("<svg")[2]


def short(name: str, most: int = 22) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the y axis with `names`, from the top down."""
    axes.set_yticks(range(len(names)), [short(name) for name in names], fontsize=8)
    axes.set_ylim(len(names) - 0.5, -0.5)


def draw_lines(
    axes: Axes, series: dict[str, Any], styles: Styles, counted: str, at: Any = None
) -> None:
    for label, values in series.items():
        places = np.arange(len(values)) + 1 if at is None else at
        axes.plot(places, values, **line_style(styles[label], values))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set_xlabel(counted)


def line_style(style: dict[str, Any], values: Any) -> dict[str, Any]:
    """With markers only where the points are few: a line through one point shows nothing."""
    return style | ({"markersize": 3} if len(values) <= 12 else {"marker": ""})
