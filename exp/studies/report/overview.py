"""The tables that span data sets: all models at a glance, and what each change of options does."""

import statistics
from collections.abc import Iterator, Sequence

from exp.evaluation.significance import difference
from exp.storage.records import figure
from exp.studies.report.comparison import Block, Comparison, Row
from exp.studies.report.quoted import quotes
from exp.studies.report.tables import METRICS, MISSING, Entry, Table, block_names, score_entry


def overviews(comparison: Comparison) -> list[Table]:
    if not comparison.fits_across:
        return []
    tables = [_changes(comparison)]
    if len(comparison.blocks) > 1 or quotes(comparison):
        tables[:0] = [_means(comparison, metric) for metric in comparison.metrics]
    return [table for table in tables if table.sections]


def _means(comparison: Comparison, metric: str) -> Table:
    measured = []
    for label in comparison.labels:
        scores = [block.average(label, metric) for block in comparison.blocks]
        rows = [row for _, _, row in comparison.rows() if row.label == label]
        seeds = min(len(row.runs) for row in rows)
        seconds = sum(row.mean("seconds") or 0 for row in rows)
        names = Entry(label), Entry(f"measured, {seeds} seed{'s' * (seeds > 1)}")
        mean = _mean(comparison, [score and score.mean for score in scores])
        errors = [score_entry(score, 3) for score in scores]
        measured.append([*names, *errors, mean, Entry(f"{seconds:,.0f}")])
    quoted = [
        [
            *map(Entry, (quote.model, "quoted")),
            *(Entry(MISSING if error is None else figure(error, 3)) for error in published),
            *(_mean(comparison, published), Entry(MISSING)),
        ]
        for quote in quotes(comparison)
        if (published := quote.errors.get(metric))
    ]
    header = ["model", "figures", *block_names(comparison), "mean", "seconds a seed"]
    title = f"Mean {'test ' * comparison.is_tested}{METRICS[metric]} over the horizons"
    return Table(title, header, [part for part in (measured, quoted) if part])


def _mean(comparison: Comparison, errors: Sequence[float | None]) -> Entry:
    known = [error for error in errors if error is not None]
    if len(known) < len(errors) or any(block.setup.inverse for block in comparison.blocks):
        return Entry(MISSING)  # errors in the files' own units do not add up
    return Entry(figure(statistics.fmean(known), 3))


def _changes(comparison: Comparison) -> Table:
    rows = [
        [Entry(base), Entry(change), *(_change(b, base, change) for b in comparison.blocks)]
        for base, change in _variants(comparison.labels)
    ]
    title = f"Change in {METRICS[comparison.metrics[0]]} with other options"
    if comparison.is_tested:
        title += ", and the number of horizons where its 95% interval excludes zero"
    return Table(title, ["model", "with", *block_names(comparison)], [rows] if rows else [])


def _variants(labels: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each label that is another with options added, as those two parts."""
    for label in labels:
        if bases := [base for base in labels if label.startswith(f"{base} ")]:
            base = min(bases, key=len)
            if "=" in (change := label.removeprefix(f"{base} ")):
                yield base, change


def _change(block: Block, base: str, change: str) -> Entry:
    """Over the seeds that both have."""
    label, metric = f"{base} {change}", block.cells[0].metrics[0]
    before = after = 0.0
    counts = {"worse": 0, "better": 0}
    for cell in block.cells:
        runs = {row.label: {run.seed: run for run in row.runs} for row in cell.rows}
        if not (seeds := sorted(runs.get(base, {}).keys() & runs.get(label, {}).keys())):
            return Entry(MISSING)
        old, new = (Row(name, [runs[name][seed] for seed in seeds]) for name in (base, label))
        before, after = before + (old.mean(metric) or 0), after + (new.mean(metric) or 0)
        if metric == "mse":
            errors = new.errors("mse_by_window"), old.errors("mse_by_window")
            if interval := difference(*errors, cell.horizon):
                counts["worse"] += interval.low > 0
                counts["better"] += interval.high < 0
    if not before:
        return Entry(MISSING)
    clear = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return Entry(f"{after / before - 1:+z.1%}" + f" ({clear})" * bool(clear))
