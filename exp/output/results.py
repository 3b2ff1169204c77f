"""A run's folder in `results/`, and its line in TSlib's log of results."""

import json
import math
import platform
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast, Scores
from exp.output.atomic import staged
from exp.output.graph import Graph, write_graph
from exp.output.predictions import prediction_files
from exp.training.history import History
from exp.version import __version__

RESULTS = Path("results")
LOG = Path("result_long_term_forecast.txt")
FORMAT_VERSION = 1
FILES = ("metrics.json", "metrics.npy", "errors.npz", "graph.csv", "pred.npy", "true.npy")

Record = dict[str, Any]  # the content of metrics.json


def write_results(
    exp: Exp_Long_Term_Forecast, setting: str, history: History, graph: Graph
) -> Record:
    """Test the model, unless that is to be skipped, and put the run's files in place."""
    folder = RESULTS / setting
    # The same error to the last digit means the same weights, whose earlier files still hold.
    same_weights = _earlier_record(folder).get("val_mse") == history.val_mse
    record = _record(exp, setting, history)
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
        scores: Scores = exp.test(keep)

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


def _record(exp: Exp_Long_Term_Forecast, setting: str, history: History) -> Record:
    config, data = exp.config, exp.data
    return {
        "format_version": FORMAT_VERSION,
        "setting": setting,
        **dict.fromkeys(("mse", "mae", "windows", "naive_mse", "naive_mae")),  # until tested
        "val_mse": history.val_mse,
        "best_epoch": history.best_epoch,
        "diverged": history.diverged,
        "curves": {"train_loss": history.train_loss, "val_mse": history.val_curve},
        "seconds": history.seconds,
        "train_seconds": history.seconds,
        "parameters": sum(parameter.numel() for parameter in exp.parameters),
        "device": exp.device.type,
        "threads": torch.get_num_threads(),
        "config": config.to_dict(),
        "data": {
            "name": data.table.name,
            "checksum": data.table.checksum,
            "rows": len(data.table),
            "borders": list(data.borders),
            "time_step": data.time_step,
            "columns": list(data.table.columns),
        },
        "versions": {
            "graphmixer": __version__,
            "python": platform.python_version(),
            **{library.__name__: library.__version__ for library in (torch, np, pd)},
        },
    }


def _earlier_record(folder: Path) -> Record:
    with suppress(OSError, ValueError):
        return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
    return {}
