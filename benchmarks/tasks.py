"""Backtest models on a folder of forecasting tasks. docs/accuracy.md describes the folder.

python -m benchmarks.tasks FOLDER [TASK ...] [--validation] [--models MODEL ...]
"""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import pandas as pd
import yaml

from benchmarks.measure import print_header, print_row
from graphmixer import Forecaster


@dataclass(frozen=True)
class Task:
    """An entry of `tasks.yaml`."""

    name: str
    rows: pd.DataFrame
    kind: str
    horizon: int
    windows: int
    season: int
    known: Sequence[str] = ()
    cycle: int | None = None
    validation_windows: int | None = None
    chronos2: float | None = None
    chronos2_context: int | None = None

    def forecaster(self, **options: Any) -> Forecaster:
        roles = {"id_column": "id", "time_column": "time", "target": "target"}
        known = list(self.known) or None
        return Forecaster(pred_len=self.horizon, known=known, cycle=self.cycle, **roles, **options)

    def before(self, windows: int) -> pd.DataFrame:
        """Each series without its last horizons."""
        steps_left = self.rows.groupby("id").cumcount(ascending=False)
        return self.rows[steps_left >= windows * self.horizon]


def task_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="With tasks.yaml, and a TASK.csv.gz for each.")
    parser.add_argument("names", nargs="*", metavar="TASK", help="Or a kind of task. Unset: all.")
    return parser


def read_tasks(folder: Path, names: Sequence[str]) -> Iterator[Task]:
    for name, entry in yaml.safe_load((folder / "tasks.yaml").read_bytes()).items():
        if not names or {name, entry["kind"]} & {*names}:
            rows = pd.read_csv(folder / f"{name}.csv.gz", dtype={"id": str})
            if not pd.api.types.is_numeric_dtype(rows["time"]):
                rows["time"] = pd.to_datetime(rows["time"])
            yield Task(name, rows.sort_values(["id", "time"]), **entry)


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=["GraphPatchTST"], help="As in backtest.")
    parser.add_argument(
        "--validation", action="store_true", help="Score the steps before the test."
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # notes on the data

    print_header("task", "model", "SQL", "of Chronos-2", "within 80%", "seconds")
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for task in read_tasks(args.folder, args.names):
        rows, windows = task.rows, task.windows
        if args.validation:
            rows, windows = task.before(windows), task.validation_windows or windows
        for model in args.models:
            started = time.perf_counter()
            result = task.forecaster().backtest(rows, windows, season=task.season, models=model)
            seconds, (sql, covered) = (
                time.perf_counter() - started,
                result.scores.iloc[0][["sql", "coverage"]],
            )
            ratio = ""
            if task.chronos2 and not args.validation:
                ratio = f"{sql / task.chronos2:.3f}"
                for group in (task.kind, "all"):
                    groups.setdefault((group, model), []).append((sql / task.chronos2, covered))
            print_row(task.name, model, f"{sql:.3f}", ratio, f"{covered:.0%}", f"{seconds:.0f}")
    for (group, model), figures in groups.items():
        ratios, shares = zip(*figures, strict=True)
        print_row(group, model, "", f"{geometric_mean(ratios):.3f}", f"{fmean(shares):.0%}", "")


if __name__ == "__main__":
    main()
