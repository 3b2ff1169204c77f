"""A run's folder in `results/`, and its line in TSlib's log of results."""

import json
import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exp.device import describe_environment
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.output.atomic import staged
from exp.output.checkpoint import Checkpoint
from exp.output.graph import Graph, write_graph
from exp.output.predictions import prediction_files
from exp.training.history import History

RESULTS = Path("results")
LOG = Path("result_long_term_forecast.txt")
FORMAT_VERSION = 1
FILES = ("metrics.json", "metrics.npy", "errors.npz", "graph.csv", "pred.npy", "true.npy")

Record = dict[str, Any]  # the content of metrics.json


def write_results(
    exp: Exp_Long_Term_Forecast, setting: str, trained: Checkpoint, graph: Graph
) -> Record:
    """Test the model, unless that is to be skipped, and put the run's files in place."""
    folder = RESULTS / setting
    record = _record(exp, setting, trained)
    # The same error to the last digit means the same weights, whose earlier files still hold.
    same_weights = _earlier_record(folder).get("val_mse") == record["val_mse"]
    if same_weights and exp.config.skip_test:
        return record

    with staged(folder) as scratch:
        if not exp.config.skip_test:
            started = time.perf_counter()
            record |= _test(exp, scratch)
            record["seconds"] += time.perf_counter() - started
        if graph:
            write_graph(scratch / "graph.csv", graph)
        (scratch / "metrics.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        outdated = [name for name in FILES if not same_weights and not (scratch / name).exists()]
    for name in outdated:
        (folder / name).unlink(missing_ok=True)

    if not exp.config.skip_test:
        line = f"mse:{record['mse']}, mae:{record['mae']}, dtw:Not calculated"
        print(line)
        with LOG.open("a", encoding="utf-8") as log:
            log.write(f"{setting}  \n{line}\n\n")
    return record


def _test(exp: Exp_Long_Term_Forecast, folder: Path) -> Record:
    config = exp.config
    units = exp.units(inverse=config.inverse)
    windows = exp.data.borders.windows("test", config.seq_len, config.pred_len)
    shape = (windows, config.pred_len, len(units.scale))
    with prediction_files(folder, shape, units, config.save_pred) as keep:
        scores = exp.test(keep)

    errors = scores.model
    tslib_metrics = [errors.mae, errors.mse, math.sqrt(errors.mse), *scores.relative.means()]
    np.save(folder / "metrics.npy", np.array(tslib_metrics))
    channels = np.array(exp.data.table.columns[exp.targets])
    np.savez(folder / "errors.npz", allow_pickle=False, channels=channels, **errors.breakdown())
    return {
        "mse": errors.mse,
        "mae": errors.mae,
        "windows": errors.windows,
        "naive_mse": scores.naive.mse,
        "naive_mae": scores.naive.mae,
    }


def _record(exp: Exp_Long_Term_Forecast, setting: str, trained: Checkpoint) -> Record:
    history, data = History(**trained.history), exp.data.describe()
    same_data = data["checksum"] == trained.data["checksum"]
    return {
        "format_version": FORMAT_VERSION,
        "setting": setting,
        **dict.fromkeys(("mse", "mae", "windows", "naive_mse", "naive_mae")),  # until tested
        "val_mse": history.val_mse if same_data else exp.vali(),
        "best_epoch": history.best_epoch,
        "diverged": history.diverged,
        "curves": {"train_loss": history.train_loss, "val_mse": history.val_curve},
        "seconds": history.seconds,
        "train_seconds": history.seconds,
        "parameters": exp.size,
        # As the options that train this run, also when it is only tested again.
        "config": replace(exp.config, is_training=1, checkpoint=None, config=None).to_dict(),
        "data": data,
        **describe_environment(exp.device),
        "trained_on": {"checksum": trained.data["checksum"], **trained.environment},
    }


def _earlier_record(folder: Path) -> Record:
    with suppress(OSError, ValueError):
        return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
    return {}
