"""A forecast as a table or a plot."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from data_provider.spreadsheet import write_csv
from exp.storage.destination import Destination

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

TABLES, PLOTS = (".csv", ".parquet"), (".png", ".svg", ".pdf")


def write_table(frame: "pd.DataFrame", output: Destination) -> None:
    with output.staged() as scratch:
        if output.path.suffix.lower() == ".parquet":
            frame.to_parquet(scratch / output.path.name, index=False)
        else:
            write_csv(frame, scratch / output.path.name)


def write_plot(draw: Callable[[], "Figure"], output: Destination) -> None:
    from exp.forecast.drawing import report_look

    with report_look(), output.staged() as scratch:
        draw().savefig(scratch / output.path.name, dpi=110)
