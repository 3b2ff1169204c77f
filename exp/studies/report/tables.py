"""A comparison's tables, in no particular format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exp.evaluation.significance import Mark, Score
from exp.storage.records import figure
from exp.studies.report.comparison import Block, Cell, Comparison, Row

METRICS = {"mse": "MSE", "mae": "MAE", "val_mse": "validation MSE"}
PARTS = ("errors", "standing", "cost")
MISSING = "-"


class Entry(NamedTuple):
    text: str
    spread: str = ""
    mark: Mark = ""


@dataclass(frozen=True)
class Table:
    """The first two columns are names, and the rest figures."""

    title: str
    header: Sequence[str]
    sections: Sequence[Sequence[Sequence[Entry]]]  # of rows
    groups: Sequence[str] = ()  # names above the figures' columns, each over an equal share


def summary(comparison: Comparison, labels: Sequence[str]) -> Table:
    """As papers have it: data and horizons down, and `labels` across."""
    columns = [(label, metric) for label in labels for metric in comparison.metrics]
    sections = []
    for block, name in zip(comparison.blocks, block_names(comparison), strict=True):
        lines = {
            str(cell.horizon): [cell.scores[metric].get(label) for label, metric in columns]
            for cell in block.cells
        }
        if len(block.cells) > 1:
            lines["mean"] = [block.average(label, metric) for label, metric in columns]
        sections.append(
            [
                [Entry("" if i else name), Entry(horizon), *(score_entry(s, 3) for s in scores)]
                for i, (horizon, scores) in enumerate(lines.items())
            ]
        )
    title = (
        f"{'Test' if comparison.is_tested else 'Validation'} error{_shared_lookback(comparison)}"
    )
    return Table(title, ["data", "horizon", *(METRICS[m] for _, m in columns)], sections, labels)


def details(comparison: Comparison, block: Block, parts: Collection[str] = PARTS) -> Table:
    """A line for each model at each horizon, with the columns of `parts`."""
    metrics = comparison.metrics if "errors" in parts else ()
    standing, cost = "standing" in parts and comparison.is_tested, "cost" in parts
    header = ["horizon", "model", "seeds", *(METRICS[metric] for metric in metrics)]
    header += ["MSE behind the best [95%]", "skill: naive", "seasonal"] * standing
    header += ["parameters", "seconds", "peak MB"] * cost
    sections = [
        [
            [
                *map(Entry, ("" if i else str(cell.horizon), row.label, str(len(row.runs)))),
                *(score_entry(cell.scores[metric][row.label], 4) for metric in metrics),
                *map(Entry, _standing(cell, row) if standing else ()),
                *map(Entry, _cost(row) if cost else ()),
            ]
            for i, row in enumerate(cell.rows)
        ]
        for cell in block.cells
    ]
    if metrics and len(block.cells) > 1:
        means = {label: [block.average(label, m) for m in metrics] for label in comparison.labels}
        lines = [
            [Entry(label), Entry(""), *(score_entry(score, 4) for score in scores)]
            for label, scores in means.items()
            if all(scores)
        ]
        padded = [
            [Entry("" if i else "mean"), *line, *[Entry("")] * (len(header) - len(line) - 1)]
            for i, line in enumerate(lines)
        ]
        sections += [padded] if padded else []
    return Table(block.title, header, sections)


def block_names(comparison: Comparison) -> list[str]:
    return [block.title.removesuffix(_shared_lookback(comparison)) for block in comparison.blocks]


def _shared_lookback(comparison: Comparison) -> str:
    ending = f", lookback {comparison.blocks[0].setup.lookback}"
    return ending if all(block.title.endswith(ending) for block in comparison.blocks) else ""


def score_entry(score: Score | None, digits: int) -> Entry:
    if score is None:
        return Entry(MISSING)
    spread = "" if score.std is None else figure(score.std, digits, like=score.mean)
    return Entry(figure(score.mean, digits), spread, score.mark)


def behind(score: Score) -> str:
    text = "" if score.behind is None else figure(score.behind, like=score.mean)
    if score.interval:
        text += f" [{', '.join(figure(end, like=score.mean) for end in score.interval)}]"
    return text


def _standing(cell: Cell, row: Row) -> list[str]:
    skills = (cell.skill(row, baseline) for baseline in ("naive", "seasonal"))
    return [behind(cell.scores["mse"][row.label]), *(_shown(skill, "z.1%") for skill in skills)]


def _cost(row: Row) -> list[str]:
    return [
        _shown(row.mean("parameters"), ",.0f"),
        _shown(row.mean("seconds"), ".1f"),
        _shown(row.peak_megabytes, ",.0f"),
    ]


def _shown(value: float | None, spec: str) -> str:
    return MISSING if value is None else format(value, spec)
