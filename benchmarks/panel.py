"""Time and peak memory of a model on a long table from Parquet, at ten times the series.

python -m benchmarks.panel [--model Ridge] [--series 1000 ...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.generated import write_panel
from benchmarks.measure import RUN, print_header, print_row, run

SIZES, STEPS, HORIZON = (1_000, 10_000, 100_000), 200, 28
API = """
from graphmixer import Forecaster
Forecaster(model={2!r}, pred_len={1}).fit({0!r}).predict({0!r}, level=90)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="GraphPatchTST")
    parser.add_argument("--series", type=int, nargs="+", default=SIZES)
    args = parser.parse_args()
    print_header("series", "fit, s", "MB", "predict, s", "MB", "both through `Forecaster`, s", "MB")
    for series in args.series:
        with tempfile.TemporaryDirectory() as name:
            file = write_panel(folder := Path(name), series, STEPS)
            forecast = ("--input", file, "--level", 90, "--output", "forecast.parquet")
            commands = (
                (*RUN, "--data_path", file, "--model", args.model, "--pred_len", HORIZON),
                (*RUN, "predict", "--checkpoint", "checkpoints", *forecast),
                (sys.executable, "-c", API.format(str(file), HORIZON, args.model)),
            )
            done = [run(command, folder) for command in commands]
        figures = ((f"{each.seconds:.1f}", f"{each.megabytes:,.0f}") for each in done)
        print_row(f"{series:,}", *(figure for pair in figures for figure in pair))


if __name__ == "__main__":
    main()
