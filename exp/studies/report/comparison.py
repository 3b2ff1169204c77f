"""Runs sorted into what may be compared, and the figures that compare them."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from exp.evaluation.significance import Array, Score, against_the_best
from exp.studies.report.labels import tell_apart, titles
from exp.studies.report.runs import Run, Setup

MOST_ACROSS = 9  # blocks, as the columns of a table that still fits a page


@dataclass(frozen=True)
class Row:
    """The seeds of one experiment."""

    label: str
    runs: Sequence[Run]

    def values(self, key: str) -> list[float]:
        return [run.record[key] for run in self.runs if run.record.get(key) is not None]

    def mean(self, key: str) -> float | None:
        return statistics.fmean(values) if (values := self.values(key)) else None

    @property
    def peak_megabytes(self) -> float | None:
        return max((size / 1e6 for size in self.values("peak_memory")), default=None)

    def errors(self, key: str) -> Array:
        return np.stack([run.errors[key] for run in self.runs])  # [seeds, ...]


@dataclass(frozen=True)
class Cell:
    """The experiments on one task: the same test windows, and the same input to each."""

    horizon: int
    rows: Sequence[Row]
    metrics: Sequence[str]

    @cached_property
    def scores(self) -> dict[str, dict[str, Score]]:
        """By metric and label."""
        return {metric: self._against_the_best(metric) for metric in self.metrics}

    def skill(self, row: Row, baseline: str) -> float | None:
        """The share of a naive baseline's MSE that `row` removes."""
        naive = next((mse for other in self.rows for mse in other.values(f"{baseline}_mse")), None)
        return 1 - self.scores["mse"][row.label].mean / naive if naive else None

    def _against_the_best(self, metric: str) -> dict[str, Score]:
        scores = {row.label: Score.of(row.values(metric)) for row in self.rows}
        if metric == "val_mse" or len(self.rows) == 1:
            return scores
        errors = {row.label: row.errors(f"{metric}_by_window") for row in self.rows}
        return against_the_best(scores, errors, self.horizon)


@dataclass(frozen=True)
class Block:
    """One setup at each of its horizons."""

    title: str
    setup: Setup
    cells: Sequence[Cell]

    @property
    def name(self) -> str:
        return self.cells[0].rows[0].runs[0].data_name

    def average(self, label: str, metric: str) -> Score | None:
        """Over the horizons, for a model that ran at all of them."""
        rows = [row for cell in self.cells for row in cell.rows if row.label == label]
        if len(rows) < len(self.cells):
            return None
        if len({tuple(run.seed for run in row.runs) for row in rows}) > 1:
            return Score(statistics.fmean(statistics.fmean(r.values(metric)) for r in rows), None)
        return Score.of(np.mean([row.values(metric) for row in rows], axis=0).tolist())


@dataclass(frozen=True)
class Comparison:
    blocks: Sequence[Block]
    labels: Sequence[str]
    metrics: Sequence[str]
    notes: Sequence[str]  # on how the runs came about

    @classmethod
    def of(cls, runs: Sequence[Run], notes: Sequence[str] = (), *, blind: bool = False) -> Self:
        """`blind` compares validation errors, and shows no test error even where there is one."""
        tested = [] if blind else [run for run in runs if run.is_tested]
        if 0 < len(tested) < len(runs):
            notes = [*notes, f"Left out: {len(runs) - len(tested)} run(s) made with --skip_test."]
        metrics = ("mse", "mae") if tested else ("val_mse",)
        runs = tell_apart(tested or runs)
        labels = list(dict.fromkeys(run.label for run in runs))
        by_setup = defaultdict(list)
        for run in runs:
            by_setup[run.setup].append(run)
        blocks = [
            Block(title, setup, list(_cells(by_setup[setup], labels, metrics)))
            for setup, title in titles(runs).items()
        ]
        return cls(blocks, labels, metrics, notes)

    @property
    def is_tested(self) -> bool:
        return "mse" in self.metrics

    @property
    def fits_across(self) -> bool:
        return len(self.blocks) <= MOST_ACROSS

    def rows(self) -> Iterator[tuple[Block, Cell, Row]]:
        return ((b, cell, row) for b in self.blocks for cell in b.cells for row in cell.rows)


def _cells(runs: Sequence[Run], labels: Sequence[str], metrics: Sequence[str]) -> Iterator[Cell]:
    found: dict[int, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    # A seed counts once, however many copies of it there are.
    distinct = {(run.horizon, run.seed, run.label): run for run in runs}
    for (horizon, _, label), run in sorted(distinct.items()):
        found[horizon][label].append(run)
    for horizon, rows in found.items():
        yield Cell(horizon, [Row(label, rows[label]) for label in labels if label in rows], metrics)
