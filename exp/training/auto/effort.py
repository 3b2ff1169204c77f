"""How much to train, from the data's size."""

import math
from dataclasses import replace

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from exp.config.options import Config

SERIES_PER_STEP = 640  # windows times channels
BATCH_SIZES = (4, 8, 16, 32, 64)
PASSES, LEAST_STEPS, MOST_PASSES = 2, 1000, 40
VALIDATIONS = 6


def with_effort(config: Config, data: Dataset) -> Config:
    windows = len(Origins.of(data, "train", *config.lengths).with_targets(data, config.pred_len))
    if "batch_size" in config.auto:
        wanted = min(SERIES_PER_STEP / len(data.panel.columns), windows / 8)
        size = min(BATCH_SIZES, key=lambda size: abs(math.log(size / wanted)))
        config = replace(config, batch_size=size)
    passes = min(max(PASSES, LEAST_STEPS / math.ceil(windows / config.batch_size)), MOST_PASSES)
    if {"epoch_fraction", "train_epochs"} <= config.auto:  # or else an epoch is a whole pass
        config = replace(config, epoch_fraction=min(1.0, round(passes / VALIDATIONS, 2)))
    if "train_epochs" in config.auto:
        config = replace(config, train_epochs=min(round(passes / config.epoch_fraction), 1000))
    if "patience" in config.auto:
        config = replace(config, patience=max(3, config.train_epochs // 2))
    return config
