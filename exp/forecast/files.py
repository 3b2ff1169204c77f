"""A forecast as a table or a plot."""

from typing import TYPE_CHECKING

from data_provider.spreadsheet import as_text
from exp.output.destination import Destination

if TYPE_CHECKING:
    from exp.forecast.predictor import Forecast

TABLES, PLOTS = (".csv", ".parquet"), (".png", ".svg", ".pdf")
PLOTTED = 12  # channels


def write_table(forecast: "Forecast", output: Destination) -> None:
    frame, path = forecast.frame(), output.path
    with output.staged() as scratch:
        if path.suffix.lower() == ".parquet":
            frame.reset_index().to_parquet(scratch / path.name, index=False)
        else:
            frame = frame.rename(columns=as_text).rename_axis(as_text(str(frame.index.name)))
            frame.to_csv(scratch / path.name, float_format="%.12g")


def write_plot(forecast: "Forecast", output: Destination) -> None:
    from exp.forecast.plot import draw
    from exp.report.drawing import report_look

    with report_look(), output.staged() as scratch:
        figure = draw(forecast, list(forecast.values.columns[:PLOTTED]))
        figure.savefig(scratch / output.path.name, dpi=110)
