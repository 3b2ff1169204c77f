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
MIXERS = ("attention", "bilinear")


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


def write_planted(path: Path, case: Case, rows: int = ROWS) -> dict[str, str]:
    """Write the file, with its columns shuffled, and give each follower's leader."""
    random, pairs = np.random.default_rng(case.channels), case.channels // 2
    leaders = random.standard_normal((LOOKBACK + rows, pairs))
    for t in range(1, len(leaders)):
        leaders[t] += case.persistence * leaders[t - 1]
    days = np.arange(len(leaders))[:, None] / 24 + random.random(pairs)
    leaders += case.daily * np.sin(2 * np.pi * days)
    columns: dict[str, np.ndarray] = {}
    for i, lag in enumerate(random.integers(case.horizon, LOOKBACK + 1, pairs)):
        gain = random.choice([-1, 1]) * 10 ** random.uniform(-1, 1)
        follower = leaders[LOOKBACK - lag : -lag, i] + case.noise * random.standard_normal(rows)
        columns |= {f"leader{i}": leaders[LOOKBACK:, i], f"follower{i}": gain * follower}
    frame = pd.DataFrame(columns, pd.date_range("2024-01-01", periods=rows, freq="h", name="date"))
    frame[random.permutation(list(columns))].round(4).to_csv(path)
    return {f"follower{i}": f"leader{i}" for i in range(pairs)}


def share_found(graph: Path, leaders: dict[str, str]) -> float:
    """The share of followers whose strongest edge in a run's `graph.csv` is from their leader."""
    strongest = pd.read_csv(graph).sort_values("weight").groupby("target").source.last()
    return float(np.mean([strongest[follower] == leader for follower, leader in leaders.items()]))


def main(extra: list[str]) -> None:
    effects = (f"{mixer}: {what}" for mixer in MIXERS for what in ("MSE", "found"))
    print_header(*Case._fields, "MSE, no mixer", *effects)
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            leaders = write_planted(folder / "planted.csv", case)
            grid = ["--data", "planted.csv", "--pred_lens", case.horizon, "--jobs", 2, "--models"]
            grid += [f"GraphPatchTST --mixer {m} --des {m}" for m in (*reversed(MIXERS), "none")]
            run([*RUN, "compare", *grid, *extra], folder)
            *errors, alone = pd.read_csv(folder / "results/report/report.csv").mse
            cells = []
            for mixer, error in zip(MIXERS, reversed(errors), strict=True):
                (graph,) = folder.glob(f"results/*_{mixer}_*/graph.csv")
                cells += [f"{error / alone - 1:+.0%}", f"{share_found(graph, leaders):.0%}"]
        print_row(*case, f"{alone:.3f}", *cells)


if __name__ == "__main__":
    main(sys.argv[1:])
