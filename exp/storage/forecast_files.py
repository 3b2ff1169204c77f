"""A forecast as a table or a plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from data_provider.spreadsheet import write_csv
from exp.storage.destination import Destination

if TYPE_CHECKING:
    import pandas as pd

    from exp.forecast.forecast import Forecast

TABLES, PLOTS = (".csv", ".parquet"), (".png", ".svg", ".pdf")


def write_table(frame: "pd.DataFrame", output: Destination) -> None:
    with output.staged() as scratch:
        if output.path.suffix.lower() == ".parquet":
            frame.to_parquet(scratch / output.path.name, index=False)
        else:
            write_csv(frame, scratch / output.path.name)


def write_plot(forecast: "Forecast", levels: Sequence[float], output: Destination) -> None:
    from exp.forecast.drawing import report_look
    from exp.forecast.plot import draw

    with report_look(), output.staged() as scratch:
        draw(forecast, levels).savefig(scratch / output.path.name, dpi=110)
