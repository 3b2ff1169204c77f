"""A run's folder in `results/`."""

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from exp.config.options import deciding
from exp.device import describe_environment
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.output.checkpoint import Checkpoint
from exp.output.graph import Graph, write_graph
from exp.output.predictions import prediction_files
from exp.output.records import (
    ERRORS,
    FORMAT_VERSION,
    GRAPH,
    RESULTS,
    TEST_KEYS,
    Record,
)
from exp.output.run_folder import replacing
from exp.training.history import History


def write_results(
    exp: Exp_Long_Term_Forecast, setting: str, trained: Checkpoint, graph: Graph
) -> Record:
    """Test the model, unless that is to be skipped, and put the run's files in place."""
    record = _record(exp, setting, trained)
    with replacing(RESULTS / setting, record) as scratch:
        if not exp.config.skip_test:
            started = time.perf_counter()
            record |= _test(exp, trained, scratch)
            record["seconds"] += time.perf_counter() - started
        if graph:
            write_graph(scratch / GRAPH, graph)
    return record


def _test(exp: Exp_Long_Term_Forecast, trained: Checkpoint, folder: Path) -> Record:
    config = exp.config
    units = exp.units(inverse=config.inverse)
    windows = exp.data.borders.windows("test", config.seq_len, config.pred_len)
    shape = (windows, config.pred_len, len(units.scale))
    with prediction_files(folder, shape, units, config.save_pred) as keep:
        scores = exp.test(trained.calibration(), keep)

    errors = scores.model
    tslib_metrics = [errors.mae, errors.mse, math.sqrt(errors.mse), *scores.relative.means()]
    np.save(folder / "metrics.npy", np.array(tslib_metrics))
    channels = np.array(exp.data.table.columns[exp.targets])
    arrays = errors.breakdown() | scores.examples.arrays()
    np.savez(folder / ERRORS, allow_pickle=False, channels=channels, **arrays)
    return scores.figures()


def _record(exp: Exp_Long_Term_Forecast, setting: str, trained: Checkpoint) -> Record:
    history, data = History(**trained.history), exp.data.describe()
    same_data = all(data[key] == trained.data.get(key, 0) for key in ("checksum", "missing"))
    return {
        "format_version": FORMAT_VERSION,
        "setting": setting,
        **dict.fromkeys(TEST_KEYS),  # until tested
        "val_mse": history.val_mse if same_data else exp.vali(),
        "best_epoch": history.best_epoch,
        "diverged": history.diverged,
        "curves": {"train_loss": history.train_loss, "val_mse": history.val_curve},
        "seconds": history.seconds,
        "train_seconds": history.seconds,
        "parameters": exp.size,
        "peak_memory": trained.environment.get("peak_memory"),
        # As the options that train this run, also when it is only tested again.
        "config": replace(exp.config, is_training=1, checkpoint=None, config=None).to_dict(),
        "unused": exp.unused(deciding(exp.config.to_dict())),
        "data": data,
        **describe_environment(exp.device),
        "code": exp.code,
        "trained_on": {"checksum": trained.data["checksum"], **trained.environment},
    }
