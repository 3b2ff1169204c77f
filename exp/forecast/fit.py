"""The one way in which a model is fitted."""

import math
import time
from dataclasses import replace

import numpy as np

from data_provider.calendars import Integers
from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.log import log
from exp.config.options import FORECAST_TASK, TrainingOptions
from exp.forecast.calibration import Calibration, calibrate
from exp.forecast.predictor import Predictor
from exp.forecast.scaling import Scaling
from exp.training.history import History
from exp.training.network import Network
from exp.training.trainer import Resumable, Trainer, validate


def fit(
    network: Network, data: Dataset, resume: Resumable | None = None, chosen: History | None = None
) -> Predictor:
    """Fit on the train rows, and keep the epoch that does best on the validation rows.

    `chosen` is the course of an earlier fit. All rows are then learned, for as many epochs as it
    chose. The predictor has no quantiles until it is `calibrated`.
    """
    started, options = time.perf_counter(), network.config.only(TrainingOptions)
    network.prepare(data, refit=bool(chosen))
    if chosen:
        history, rows = chosen, data.cutoffs[2]
        if chosen.best_epoch:
            windows = network.windows(replace(data, cutoffs=data.cutoffs[[2, 2, 2]]), "train")
            Trainer(network, windows, options, resume).refit(chosen.best_epoch)
    else:
        validation, rows = network.windows(data, "val"), data.cutoffs[0]
        if network.parameters:
            trainer = Trainer(network, network.windows(data, "train"), options, resume)
            history, started = trainer.fit(validation), started - trainer.earlier_seconds
            history.precision = "bf16" if trainer.bfloat16 else "fp32"
        else:
            history = History(val_mse=validate(network, validation))
        history.seconds = time.perf_counter() - started
    if not math.isfinite(history.val_mse):
        raise InputError(
            "training diverged in its first epoch: the loss is not finite, so nothing was "
            "saved. Lower --learning_rate, or look for extreme values in the data."
        )
    seen = data.panel.cut(0, data.cutoffs[1]).ranges()
    return Predictor(
        network, Scaling(data.panel.series.labels, rows, data.scaler, seen), None, history
    )


def calibrated(predictor: Predictor, data: Dataset) -> Predictor:
    """With the quantiles of its errors on the validation rows."""
    return replace(predictor, calibration=_calibration(predictor.network, data, data.cutoffs[1]))


def refit(first: Predictor, data: Dataset, resume: Resumable | None = None) -> Predictor:
    """The same model, fitted anew on all rows.

    No row is left to calibrate it on, so it gets the quantiles of `first` on all held-out rows.
    """
    log.info(f"Refitting on all {len(data.panel):,} rows")
    old, whole = first.network, data.whole()
    calibration = _calibration(old, data, data.cutoffs[2])
    with old.same_random_numbers_after():
        final = fit(Network(old.config, old.schema, data.panel.path), whole, resume, first.history)
    ratio = np.median(data.scaler.scale / whole.scaler.scale, axis=0)[data.targets]
    return replace(final, calibration=calibration.rescaled(ratio))


def _calibration(network: Network, data: Dataset, until: Integers) -> Calibration:
    (L, _), season = network.shape[:2], network.shape.season
    lag = season if 0 < 2 * season <= L else min(L - 1, 1)
    return calibrate(network, data, until, lag * (network.config.task_name == FORECAST_TASK))
