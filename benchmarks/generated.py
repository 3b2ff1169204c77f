"""CSV files of any size to measure on."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_table(folder: Path, rows: int, channels: int) -> Path:
    """Hourly sensors with a daily cycle and noise."""
    random, hours = np.random.default_rng(0), np.arange(rows)[:, None]
    values = np.sin(2 * np.pi * (hours / 24 + random.random(channels)))
    values += 2 + 0.3 * random.standard_normal(values.shape)
    dates = pd.date_range("1950-01-01", periods=rows, freq="h", name="date")
    path = folder / f"{rows}x{channels}.csv"
    pd.DataFrame(values.round(4), dates).add_prefix("sensor").to_csv(path)
    return path
