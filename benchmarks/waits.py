"""Whole commands that a user waits for, besides training, on small and large inputs.

python -m benchmarks.waits
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.generated import write_table
from benchmarks.measure import RUN, print_header, print_row, run


def main() -> None:
    print_header("command", "seconds", "peak MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def show(title: str, *command: object, refusal: str = "", rounds: int = 3) -> None:
            best = min(run(command, folder, refusal) for _ in range(rounds))
            print_row(title, f"{best.seconds:.2f}", f"{best.megabytes:,.0f}")

        show("`--help`", *RUN, "--help")
        show("a wrong flag", *RUN, "--nonsense", refusal="unknown flag")
        show("for scale: importing torch and pandas", sys.executable, "-c", "import torch, pandas")

        small = write_table(folder, 2_000, 7)
        naive = ("--model", "Naive", "--data", "custom", "--data_path", small)
        show("Naive on 2,000 x 7", *RUN, *naive)
        show("the same with `--no_plots`", *RUN, *naive, "--no_plots")
        show("`report` on that run", *RUN, "report")

        for rows, channels in ((17_544, 862), (1_400_000, 7)):
            file = write_table(folder, rows, channels)
            size = f"{rows:,} x {channels}"
            # A horizon that does not fit is refused as soon as the file has been read.
            read = ("--data_path", file, "--pred_len", 10**6)
            show(
                f"reading {size}, {file.stat().st_size / 1e6:.0f} MB",
                *RUN,
                "compare",
                *read,
                refusal="needs about",
            )
            load = f"import pandas; pandas.read_csv({str(file)!r}, parse_dates=['date'])"
            show("for scale: `pandas.read_csv`", sys.executable, "-c", load)
            ridge = ("--model", "Ridge", "--data", "custom", "--data_path", file, "--no_save_pred")
            show(f"Ridge on {size}, at 96 -> 96", *RUN, *ridge, rounds=1)

        grid = ["compare", "--data", *(write_table(folder, 2_000 + i, 7) for i in range(5))]
        grid += ["--pred_lens", "12", "24", "48", "96", "--itr", "5", "--train_epochs", "1"]
        grid += ["--models", "Naive", "SeasonalNaive", "Ridge", "DLinear", "DLinear --loss MAE"]
        show(
            "`compare`, training 500 tiny runs with `--jobs 2`", *RUN, *grid, "--jobs", 2, rounds=1
        )
        show("`compare` on those 500 finished runs, with its report of 20 tasks", *RUN, *grid)


if __name__ == "__main__":
    main()
