"""Does the graph find planted leaders? `python -m benchmarks.planted`

Half of each file's channels repeat one of the others, at least a horizon later, each with a lag, a
sign and a scale of its own. All settings are the defaults. Extra flags go to every run.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import RUN, print_header, print_row, run

ROWS, LOOKBACK = 6_000, 96
ALONE = "GraphPatchTST --mixer none"


class Case(NamedTuple):
    channels: int
    horizon: int
    persistence: float  # of the leaders; 1 is a random walk
    noise: float  # of the followers, beside leaders' innovations of 1
    daily: float = 0.0  # the amplitude of the leaders' cycle


CASES = (
    Case(6, 24, 0.9, 0.1),
    Case(16, 12, 0.8, 0.3),
    Case(16, 48, 1.0, 1.0),
    Case(30, 96, 0.95, 0.3, daily=3.0),
    Case(100, 24, 0.9, 0.5),
)


class Leader(NamedTuple):
    name: str
    lag: int


def write_planted(path: Path, case: Case, rows: int = ROWS) -> dict[str, Leader]:
    """Write the file, with its columns shuffled, and give each follower's leader."""
    random, pairs = np.random.default_rng(case.channels), case.channels // 2
    leaders = random.standard_normal((LOOKBACK + rows, pairs))
    for t in range(1, len(leaders)):
        leaders[t] += case.persistence * leaders[t - 1]
    days = np.arange(len(leaders))[:, None] / 24 + random.random(pairs)
    leaders += case.daily * np.sin(2 * np.pi * days)
    columns: dict[str, np.ndarray] = {}
    lags = random.integers(case.horizon, LOOKBACK + 1, pairs).tolist()
    for i, lag in enumerate(lags):
        gain = random.choice([-1, 1]) * 10 ** random.uniform(-1, 1)
        follower = leaders[LOOKBACK - lag : -lag, i] + case.noise * random.standard_normal(rows)
        columns |= {f"leader{i}": leaders[LOOKBACK:, i], f"follower{i}": gain * follower}
    frame = pd.DataFrame(columns, pd.date_range("2024-01-01", periods=rows, freq="h", name="date"))
    frame[random.permutation(list(columns))].round(4).to_csv(path)
    return {f"follower{i}": Leader(f"leader{i}", lag) for i, lag in enumerate(lags)}


def share_found(graph: Path, leaders: dict[str, Leader]) -> float:
    """Of the followers: their heaviest edge is from their leader, with its lag within one step."""
    heaviest = pd.read_csv(graph).sort_values("weight").groupby("target").last()
    edges = heaviest.loc[list(leaders)]
    names, lags = map(list, zip(*leaders.values(), strict=True))
    return float(((edges.source == names) & ((edges.lag - lags).abs() <= 1)).mean())


def main(extra: list[str]) -> None:
    print_header(*Case._fields, "MSE, no mixer", "with the mixer", "found")
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            leaders = write_planted(folder / "planted.csv", case)
            grid = ["--data", "planted.csv", "--pred_lens", case.horizon, "--jobs", 2, "--models"]
            run([*RUN, "compare", *grid, "GraphPatchTST", ALONE, *extra], folder)
            mixed, alone = pd.read_csv(folder / "results/report/report.csv").mse
            (graph,) = folder.glob("results/*/graph.csv")
            found = share_found(graph, leaders)
        print_row(*case, f"{alone:.3f}", f"{mixed / alone - 1:+.0%}", f"{found:.0%}")


if __name__ == "__main__":
    main(sys.argv[1:])
