"""A run's folder in `results/`."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from data_provider.dataset import Dataset
from data_provider.origins import Origins
from exp.evaluation.protocol import Keep, Scores, units
from exp.forecast.predictor import Predictor
from exp.storage.checkpoint import Checkpoint
from exp.storage.graph import Graph, is_shut_off, write_graph
from exp.storage.predictions import prediction_files
from exp.storage.records import ERRORS, FORMAT_VERSION, GRAPH, RESULTS, TEST_KEYS, Record
from exp.storage.run_folder import replacing
from exp.training.device import describe_environment
from exp.training.history import History

Test = Callable[[Keep | None], Scores]


def new_record(
    setting: str, predictor: Predictor, trained: Checkpoint, data: dict[str, Any], code: str
) -> Record:
    """Of a run that is not tested yet."""
    history, network = History(**trained.history), predictor.network
    return {
        "format_version": FORMAT_VERSION,
        "setting": setting,
        **dict.fromkeys(TEST_KEYS),
        "val_mse": history.val_mse,
        "best_epoch": history.best_epoch,
        "diverged": history.diverged,
        "curves": {"train_loss": history.train_loss, "val_mse": history.val_curve},
        "seconds": history.seconds,
        "train_seconds": history.seconds,
        "parameters": sum(part.network.size for part, _ in predictor.parts),
        **({"leaderboard": trained.blend["leaderboard"]} if trained.blend else {}),
        "peak_memory": trained.environment["peak_memory"],
        # As the options that train this run, also when it is only tested again.
        "config": replace(network.config, is_training=1, checkpoint=None, config=None).to_dict(),
        "chosen": trained.chosen,
        "data": data,
        **describe_environment(network.device),
        "code": code,
        "trained_on": {"checksum": trained.data["checksum"], **trained.environment},
    }


def write_results(record: Record, graph: Graph, data: Dataset, test: Test | None) -> Record:
    """Run the test, if there is one, and put the run's files in place."""
    with replacing(RESULTS / record["setting"], record) as scratch:
        if test:
            started = time.perf_counter()
            record |= _tested(test, record["config"], data, scratch)
            record["seconds"] += time.perf_counter() - started
        if graph or is_shut_off(record):
            write_graph(scratch / GRAPH, graph)
    return record


def _tested(test: Test, config: dict[str, Any], data: Dataset, folder: Path) -> Record:
    channels, H = data.panel.schema.targets, config["pred_len"]
    shape = (len(Origins.of(data, "test", config["seq_len"], H)), H, len(channels))
    scale = units(data, inverse=config["inverse"])
    with prediction_files(folder, shape, scale, config["save_pred"]) as keep:
        scores = test(keep)

    errors = scores.model
    tslib_metrics = [errors.mae, errors.mse, math.sqrt(errors.mse), *scores.relative.means()]
    np.save(folder / "metrics.npy", np.array(tslib_metrics))
    arrays = errors.breakdown() | scores.examples.arrays()
    np.savez(folder / ERRORS, allow_pickle=False, channels=np.array(channels), **arrays)
    return scores.figures
