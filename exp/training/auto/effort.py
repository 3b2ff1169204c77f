"""How much to train, from the data's size."""

import math
from dataclasses import replace

import numpy as np

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from data_provider.panel import Panel
from exp.config.options import Config
from exp.training.auto.lookback import typical_length

SERIES_PER_STEP = 640  # windows times channels
BATCH_SIZES = (4, 8, 16, 32, 64)
PASSES, LEAST_STEPS, MOST_PASSES = 2, 1000, 40
VALIDATIONS = 6
# An edge learns from one series in each window, so a graph needs many windows, also where a batch
# holds few. Very wide data gets only so many windows times channels.
GRAPH_WINDOWS, GRAPH_SERIES = 24_000, 4_000_000
# The quantile form has a budget that does not grow with the data, since more steps overfit.
QUANTILE_SERIES, QUANTILE_STEPS, QUANTILE_VALIDATIONS = 64, 1500, 10
STEP_WORK, MOST_WORK, LEAST_SHARE = 10_000, 15_000, 0.2  # beyond the most, it takes fewer steps
# A slow model forecasts a sample: so many values of history, each series cut to the longest.
SAMPLED_VALUES, LONGEST_HISTORY, SAMPLED_WINDOWS = 250_000, 4096, (8, 300)


def affordable_windows(panel: Panel) -> int:
    width = len(panel.columns) + len(panel.schema.known)
    each = min(typical_length(panel), LONGEST_HISTORY) * width
    return int(np.clip(SAMPLED_VALUES // each, *SAMPLED_WINDOWS))


def work(targets: int, horizon: int) -> int:
    """What one window costs the quantile form. Its past costs as much as 40 steps ahead."""
    return targets * (horizon + 40)


def with_effort(config: Config, data: Dataset) -> Config:
    C, H, is_quantile = len(data.panel.columns), config.pred_len, config.gives_quantiles
    windows = len(Origins.of(data, "train", config.least_history, H).with_targets(data, H))
    if "batch_size" in config.auto:
        channels = len(data.panel.schema.targets) if is_quantile else C
        series: float = SERIES_PER_STEP
        if is_quantile:
            series = min(QUANTILE_SERIES * channels**0.25, STEP_WORK / work(1, H))
        wanted = min(series / channels, windows / 8)
        size = min(BATCH_SIZES, key=lambda size: abs(math.log(size / wanted)))
        config = replace(config, batch_size=size)
    batches, validations = math.ceil(windows / config.batch_size), VALIDATIONS
    for_graph = min(GRAPH_WINDOWS, GRAPH_SERIES / C) * (config.has_neighbours and C > 1)
    passes = min(max(PASSES, LEAST_STEPS / batches, for_graph / windows), MOST_PASSES)
    if is_quantile:
        each = config.batch_size * work(len(data.panel.schema.targets), H)
        steps = QUANTILE_STEPS * min(max(MOST_WORK / each, LEAST_SHARE), 1)
        passes, validations = min(steps / batches, MOST_PASSES), QUANTILE_VALIDATIONS
    if {"epoch_fraction", "train_epochs"} <= config.auto:  # or else an epoch is a whole pass
        fraction = round(passes / validations, 5 if is_quantile else 2)
        config = replace(config, epoch_fraction=min(1.0, fraction))
    if "train_epochs" in config.auto:
        config = replace(
            config, train_epochs=min(max(round(passes / config.epoch_fraction), 1), 1000)
        )
    if "patience" in config.auto:
        config = replace(config, patience=max(3, config.train_epochs // 2))
    return config
