"""Published figures, for the tasks that are exactly theirs."""

from functools import cache
from typing import Any, NamedTuple

import yaml

from data_provider.registry import BENCHMARKS, published_name
from exp.config.sources import ROOT
from exp.studies.report.comparison import Block, Comparison


class Quote(NamedTuple):
    model: str
    source: str
    errors: dict[str, list[float | None]]  # by metric, for each of the comparison's blocks


def quotes(comparison: Comparison) -> list[Quote]:
    if not (comparison.is_tested and comparison.fits_across and any(map(_kind, comparison.blocks))):
        return []
    content, found = _content(), []
    for kind in ("usual", "long"):
        names = [block.name if _kind(block) == kind else None for block in comparison.blocks]
        for entry in content[kind] if set(names) & set(content["data"]) else ():
            by_data = {
                metric: dict(zip(content["data"], entry[metric], strict=True))
                for metric in comparison.metrics
                if metric in entry
            }
            errors = {metric: list(map(each.get, names)) for metric, each in by_data.items()}
            found.append(Quote(entry["model"], entry["source"], errors))
    return found


def _kind(block: Block) -> str | None:
    setup = block.setup
    benchmark = BENCHMARKS.get(published_name(setup.checksum) or "")
    if (
        not benchmark
        or (setup.features, setup.inverse) != ("M", False)
        or benchmark.borders not in (None, setup.borders)
        or tuple(cell.horizon for cell in block.cells) != benchmark.horizons
        or setup.lookback < benchmark.lookback
    ):
        return None
    return "usual" if setup.lookback == benchmark.lookback else "long"


@cache
def _content() -> dict[str, Any]:
    return yaml.safe_load((ROOT / "configs/quoted.yaml").read_bytes())
