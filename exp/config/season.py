"""SeasonalNaive can repeat only the rows that it sees."""

from collections.abc import Mapping
from typing import Any

from data_provider.errors import InputError
from exp.config.options import Config


def lacks_its_season(options: Mapping[str, Any]) -> bool:
    """Whether this is SeasonalNaive with too short a lookback, where it repeats the last value."""
    is_seasonal = options["model"] == "SeasonalNaive" and not options.get("model_dir")
    cycle = options.get("cycle")
    return is_seasonal and isinstance(cycle, int) and cycle > options["seq_len"]


def check_season(config: Config) -> None:
    """Refuse a season that was asked for and would not be repeated. A stored model is as it is."""
    if config.is_training and lacks_its_season(config.to_dict()):
        raise InputError(
            f"SeasonalNaive sees {config.seq_len} rows, so it cannot repeat a season of "
            f"{config.cycle}. Use --seq_len {config.cycle}; in compare, give that to all models."
        )
