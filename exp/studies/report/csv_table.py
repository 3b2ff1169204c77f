"""The report as CSV: a line for each model on each task, with every figure unrounded."""

import csv
import io
from typing import Any

from data_provider.spreadsheet import as_text
from exp.studies.report.comparison import Block, Cell, Comparison, Row


def csv_table(comparison: Comparison) -> str:
    lines = [_line(comparison, *row) for row in comparison.rows()]
    writer = csv.DictWriter(text := io.StringIO(), list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()


def _line(comparison: Comparison, block: Block, cell: Cell, row: Row) -> dict[str, Any]:
    setup = block.setup
    line = {
        "data": block.name,
        "lookback": setup.lookback,
        "horizon": cell.horizon,
        "model": row.label,
        "seeds": len(row.runs),
    }
    for metric in comparison.metrics:
        score = cell.scores[metric][row.label]
        line |= {metric: score.mean, f"{metric}_std": score.std}
        if comparison.is_tested:
            standing = (score.behind, *(score.interval or (None, None)), score.mark)
            names = (f"{metric}_{name}" for name in ("behind", "behind_low", "behind_high", "mark"))
            line |= zip(names, standing, strict=True)
    if comparison.is_tested:
        line |= {f"skill_{name}": cell.skill(row, name) for name in ("naive", "seasonal")}
    line |= {
        "val_mse": row.mean("val_mse"),
        "parameters": row.runs[0].record["parameters"],
        "seconds": row.mean("seconds"),
        "peak_memory_mb": row.peak_megabytes,
        "features": setup.features,
        "target": "" if setup.features == "M" else setup.columns[-1],
        "inverse": setup.inverse,
        "split": " ".join(map(str, setup.borders)),
        "checksum": setup.checksum,
    }
    return {name: as_text(v) if isinstance(v, str) else v for name, v in line.items()}
