"""Where results lie, and how a run's record is read back."""

import json
from pathlib import Path
from typing import Any

from data_provider.errors import InputError
from exp.storage.atomic import naming_a_full_disk
from exp.storage.migrations.results import migrated

RESULTS = Path("results")
REPORT, BACKTEST = RESULTS / "report", RESULTS / "backtest"
LOG = Path("result_long_term_forecast.txt")
RECORD, ERRORS, GRAPH, PLOTS = "metrics.json", "errors.npz", "graph.csv", "report.html"
FILES = (RECORD, ERRORS, GRAPH, PLOTS, "metrics.npy", "pred.npy", "true.npy")
BASELINE_KEYS = (
    *("naive_mse", "naive_mae", "seasonal_mse", "seasonal_mae", "season"),
    *("baseline_mse", "baseline_mae", "baseline_season"),
)
TEST_KEYS = ("mse", "mae", "windows", *BASELINE_KEYS, "coverage")
FORECAST_KEYS = ("sql", "mase", "wape", "rule")  # of a test in that task
FORMAT_VERSION = 1

Record = dict[str, Any]  # the content of metrics.json


def read_record(folder: Path) -> Record:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
        record = record if is_newer else migrated(record)
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{folder / RECORD} is damaged, or is not a graphmixer result.") from None
    if is_newer:
        raise InputError(f"{folder} was written by a newer graphmixer. Upgrade to open it.")
    return record


def figure(value: float, digits: int = 4, like: float | None = None) -> str:
    """An error for people to read, in the notation that suits `like`, or else itself."""
    size = abs(value if like is None else like)
    if size and not 1e-3 <= size < 1e6:
        return f"{value:.{digits - 1}e}"
    return f"{value:z.{digits}f}"


def log_result(record: Record, *, once: bool = False) -> str:
    """Append a tested run to TSlib's log, and give its line. `once` spares it a second entry."""
    line = f"mse:{record['mse']}, mae:{record['mae']}, dtw:Not calculated"
    entry = f"{record['setting']}  \n{line}\n\n"
    if not (once and LOG.is_file() and entry in LOG.read_text("utf-8", "replace")):
        with naming_a_full_disk(LOG), LOG.open("a", encoding="utf-8") as log:
            log.write(entry)
    return line
