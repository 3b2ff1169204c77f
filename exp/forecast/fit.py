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
from exp.forecast.stretch import Stretch, fit_stretch
from exp.training.history import History
from exp.training.network import Network
from exp.training.trainer import Resumable, Trainer, validate

NO_WORSE = 0.01  # of the validation loss. On a flat curve the best epoch is early by chance.


def fit(network: Network, data: Dataset, resume: Resumable | None = None) -> Predictor:
    """Fit on the train rows, and keep the epoch that does best on the validation rows.

    The predictor has no quantiles until it is `calibrated`.
    """
    started, options = time.perf_counter(), _options(network)
    network.prepare(data)
    validation = network.windows(data, "val")
    if network.parameters:
        trainer = Trainer(network, network.windows(data, "train"), options, resume)
        history, started = trainer.fit(validation), started - trainer.earlier_seconds
        history.precision = "bf16" if trainer.bfloat16 else "fp32"
    else:
        (history := History()).start(validate(network, validation))
    history.seconds = time.perf_counter() - started
    if not math.isfinite(history.val_mse):
        raise InputError(
            "training diverged in its first epoch: the loss is not finite, so nothing was "
            "saved. Lower --learning_rate, or look for extreme values in the data."
        )
    return Predictor(network, scaling_of(data, data.cutoffs[0]), None, history)


def calibrated(predictor: Predictor, data: Dataset) -> Predictor:
    """With the quantiles of its errors on the validation rows."""
    return replace(predictor, calibration=_calibration(predictor.network, data, data.cutoffs[1]))


def refit(first: Predictor, data: Dataset, resume: Resumable | None = None) -> Predictor:
    """The same model, fitted on all rows for as many epochs as validation chose.

    A model of quantiles goes on from its weights, and any other starts anew. No row is left to
    calibrate it on, so it gets the calibration of `first` on all held-out rows.
    """
    old, whole = first.network, data.whole()
    if not old.config.is_zero_shot:
        log.info(f"Refitting on all {len(data.panel):,} rows")
    calibration = _calibration(old, data, data.cutoffs[2])
    with old.same_random_numbers_after():
        network = Network(old.config, old.schema, data.panel.path, old.peers)
        epochs = first.history.best_epoch
        if network.probabilities:
            network.model.load_state_dict(old.model.state_dict())
            epochs = first.history.last_within(NO_WORSE)
        network.prepare(whole, refit=True)
        if epochs:
            windows = network.windows(replace(whole, cutoffs=whole.cutoffs[[2, 2, 2]]), "train")
            Trainer(network, windows, _options(network), resume).refit(epochs)
    ratio = np.median(data.scaler.scale / whole.scaler.scale, axis=0)[data.targets]
    scaling = scaling_of(whole, whole.cutoffs[2])
    return replace(first, network=network, scaling=scaling, calibration=calibration.rescaled(ratio))


def _options(network: Network) -> TrainingOptions:
    """A refit gets half of the time."""
    options = network.config.only(TrainingOptions)
    if options.time_limit and network.config.refit:
        return replace(options, time_limit=options.time_limit / 2)
    return options


def scaling_of(data: Dataset, rows: Integers) -> Scaling:
    seen = data.panel.cut(0, data.cutoffs[1]).ranges()
    return Scaling(data.panel.series.labels, rows, data.scaler, seen)


def _calibration(network: Network, data: Dataset, until: Integers) -> Calibration | Stretch:
    if network.config.is_slow:
        return Stretch.none(network)
    if network.probabilities:
        return fit_stretch(network, data, until)
    (L, _), season = network.shape[:2], network.shape.season
    lag = season if 0 < 2 * season <= L else min(L - 1, 1)
    return calibrate(network, data, until, lag * (network.config.task_name == FORECAST_TASK))
