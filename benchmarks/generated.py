"""Files of any size to measure on."""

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


def write_panel(folder: Path, series: int, steps: int, planned: int = 0) -> Path:
    """Daily sales of items of very different sizes, with a weekly pattern, as a long table.

    With `planned` steps, it has a column of promotions too, and those last steps have no sales.
    """
    random, days = np.random.default_rng(0), np.arange(steps)
    week = 1 + 0.3 * np.sin(2 * np.pi * (days / 7 + random.random((series, 1))))
    sales = random.poisson(random.lognormal(2, 1.5, (series, 1)) * week)
    items = pd.Index([f"item{number}" for number in range(series)]).repeat(steps)
    dates = np.tile(pd.date_range("2024-01-01", periods=steps), series)
    path = folder / f"{series}x{steps}.parquet"
    columns = {"sales": sales}
    if planned:
        promo = random.random(sales.shape) < 0.1
        sold = np.where(days < steps - planned, sales + promo * sales // 2, np.nan)
        columns = {"promo": 1 * promo, "sales": sold}
    flat = {name: column.ravel() for name, column in columns.items()}
    pd.DataFrame({"item": items, "date": dates, **flat}).to_parquet(path)
    return path
