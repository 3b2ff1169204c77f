"""Records of earlier releases, with the keys that they lack."""

from typing import Any

LATER_FIGURES = ["seasonal_mse", "seasonal_mae", "season", "coverage", "peak_memory", "code"]
LATER_FIGURES += ["baseline_mse", "baseline_mae", "baseline_season"]


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    return (
        dict.fromkeys(LATER_FIGURES)
        | {"unused": []}
        | record
        | {"data": {"missing": 0, "series": 1} | record["data"]}
        | {"trained_on": {"code": None} | record["trained_on"]}
    )
