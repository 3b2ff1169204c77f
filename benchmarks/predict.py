"""How much longer `predict` takes than importing torch and pandas.

python -m benchmarks.predict
"""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.generated import write_table
from benchmarks.measure import RUN, print_header, print_row, run

ROUNDS = 5
BRIEF = ("--train_epochs", 1, "--epoch_fraction", 0.01, "--skip_test", "--no_plots")
API = "from graphmixer import Forecaster; Forecaster.load({!r}).predict({!r}, level=90)"


def main() -> None:
    print_header("input", "imports, s", "predict, s", "more", "ratio")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def show(title: str, *command: object) -> None:
            commands = (sys.executable, "-c", "import torch, pandas"), command
            turns = [[run(each, folder).seconds for each in commands] for _ in range(ROUNDS)]
            bare, whole = map(statistics.median, zip(*turns, strict=True))
            print_row(title, *(f"{x:.2f}" for x in (bare, whole, whole - bare, whole / bare)))

        for channels in (21, 200):
            model = f"model{channels}"
            train = ("--data_path", write_table(folder, 2_000, channels), "--checkpoints", model)
            run((*RUN, *train, *BRIEF), folder)
            predict = (*RUN, "predict", "--checkpoint", model, "--level", 90, "--input")
            for rows in (96, 100_000):
                file = write_table(folder, rows, channels)
                show(f"{rows:,} x {channels}", *predict, file)
            if channels == 21:
                show(
                    "the same through `Forecaster`",
                    sys.executable,
                    "-c",
                    API.format(model, str(file)),
                )
                show("the same with `--plot`", *predict, file, "--plot", "plot.png")
                frame = pd.read_csv(file, index_col=0, parse_dates=True)
                frame[::-1].to_csv(
                    file, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", encoding="utf-16"
                )
                show(
                    "the same in UTF-16, with decimal commas, day and newest first", *predict, file
                )


if __name__ == "__main__":
    main()
