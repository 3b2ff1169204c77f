"""A run with its files: train or load a model, test it, and store its checkpoint and results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.log import log
from data_provider.panel import Panel
from data_provider.scaler import Scaler
from exp.config.options import FORECAST_TASK, Config, DataOptions, deciding
from exp.exp_auto import Exp_Auto_Forecast, Exp_Auto_Long_Term_Forecast
from exp.exp_basic import Exp_Basic
from exp.exp_forecast import Exp_Forecast
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.forecast.predictor import Predictor
from exp.storage import summary
from exp.storage.checkpoint import Checkpoint
from exp.storage.checkpoint_paths import CHECKPOINT, checkpoint_folder, resume_paths
from exp.storage.graph import Graph, graph_of
from exp.storage.locks import locked, remove_unless_locked
from exp.storage.records import RESULTS, Record, log_result
from exp.storage.results import new_record, write_results
from exp.storage.resume import ResumeState
from exp.storage.setting import setting_name
from exp.training import distributed
from exp.training.data import read_panel

Finished = Callable[[Path], object]  # is handed the folder of a run's results


def experiment(config: Config, panel: Panel, trained: Predictor | None = None) -> Exp_Basic:
    is_own = config.task_name == FORECAST_TASK
    if config.is_blend:
        return (Exp_Auto_Forecast if is_own else Exp_Auto_Long_Term_Forecast)(
            config, panel, trained
        )
    return (Exp_Forecast if is_own else Exp_Long_Term_Forecast)(config, panel, trained)


def train(exp: Exp_Basic, given: Iterable[str] = (), finished: Finished | None = None) -> Record:
    """Train and test, and write the checkpoint and the results. The resume files stay.

    `given` names the options that the user set.
    """
    config, setting = exp.config, setting_name(exp.config, exp.data.panel.checksum)
    summary.tell_model(exp.network, exp.network.unused(given, exp.data))
    folder = checkpoint_folder(config.checkpoints, setting)
    conditions = f"{exp.code} on {exp.network.device.type} in {distributed.size()}"
    training, refit = (ResumeState(path, conditions) for path in resume_paths(folder))
    with locked(RESULTS / setting, folder):
        is_resumed = training.path.exists()
        tested = exp.validated(training)
        saved = Checkpoint.of(exp.finish(tested, refit), tested, exp.data, exp.code, exp.chosen)
        # A first checkpoint is safe before the test starts. An earlier one stays until it ends.
        if not (is_repeat := (folder / CHECKPOINT).exists()):
            saved.save(folder / CHECKPOINT)
        record, graph = _test(exp, setting, tested, saved)
        if is_repeat:
            saved.save(folder / CHECKPOINT)
        _report(exp, record, graph, finished, log_once=is_resumed)
    log.info(f"              {folder}")
    return record


def remove_resume_files(config: Config, checksum: str) -> None:
    """Only when the command has ended: until then, a finished seed must not be trained again."""
    for seeded in config.each_seed():
        folder = checkpoint_folder(config.checkpoints, setting_name(seeded, checksum))
        remove_unless_locked(*resume_paths(folder))


def stored_experiment(
    saved: Checkpoint, config: Config, given: Mapping[str, Any]
) -> tuple[Exp_Basic, Predictor]:
    """A checkpoint on the data of `config`, with a model that has not learned the test rows."""
    panel = read_panel(config.only(DataOptions), saved.file_options(given), saved.file_format())
    exp = experiment(config, panel, predictor := saved.predictor(config, panel.path))
    if config.refit and _has_learned_the_test(saved, exp.data):
        if not saved.held_out:
            raise InputError(
                "--refit trained this checkpoint on these test rows too. That run's results hold "
                "the test from before the refit. To test it, give a file whose last fifth is newer."
            )
        log.info(
            "Note: the stored model has learned these rows. The one before its refit is tested."
        )
        exp = experiment(
            config, panel, predictor := saved.before_refit().predictor(config, panel.path)
        )
    return exp, predictor


def retest(
    exp: Exp_Basic,
    predictor: Predictor,
    saved: Checkpoint,
    given: Iterable[str],
    finished: Finished,
) -> Record:
    # A model that is tested on another file than it was trained on is an experiment of its own.
    checksums = dict.fromkeys([exp.data.panel.checksum, saved.data["checksum"]])
    setting = setting_name(exp.config, *checksums)
    with locked(RESULTS / setting):
        summary.tell_model(exp.network, exp.network.unused(given, exp.data))
        if saved.environment["code"] not in (None, exp.code):
            log.info("Note: the model's or the runner's code has changed since it was trained.")
        record, graph = _test(exp, setting, predictor, saved)
        _report(exp, record, graph, finished)
    return record


def stored_checkpoint(config: Config, checksum: str) -> Path:
    """That of the run with these options."""
    # --inverse changes what is reported, not what is trained.
    paths = [
        checkpoint_folder(config.checkpoints, setting_name(twin, checksum)) / CHECKPOINT
        for twin in (config, replace(config, inverse=not config.inverse))
    ]
    if found := next((path for path in paths if path.is_file()), None):
        return found
    raise InputError(
        f"there is no checkpoint at {paths[0]}. Repeat the options that trained it, its "
        "--task_name too, or name it with --checkpoint."
    )


def _has_learned_the_test(refit: Checkpoint, data: Dataset) -> bool:
    panel, rows = data.panel, refit.data["rows"]
    if refit.data["checksum"] == panel.checksum:
        return True
    if data.calendar:
        first = panel.time.points[(panel.series.starts + data.cutoffs[1]).min()]
        return bool(first <= np.datetime64(refit.data["last_stamp"]))
    if panel.schema.ids:
        return True  # for all that can be told
    # Without dates, the means show whether this is the same file, grown.
    mean = Scaler.fit(panel.values[:rows]).mean
    return data.borders.val < rows and np.allclose(mean, refit.scaler["mean"], 1e-9, 0)


def _test(
    exp: Exp_Basic, setting: str, predictor: Predictor, saved: Checkpoint
) -> tuple[Record, Graph]:
    config, data = exp.config, exp.data.describe()
    record = new_record(setting, predictor, saved, data, exp.code)
    record["unused"] = exp.network.unused(deciding(config.to_dict()), exp.data)
    if any(data[key] != saved.data[key] for key in ("checksum", "missing")):
        record["val_mse"] = exp.vali(predictor)
    graph = graph_of(predictor)
    test = None if config.skip_test else lambda keep: exp.test(predictor, keep)
    record = write_results(record, graph, exp.data, test)
    summary.tell_notes(predictor.remarks())
    return record, graph


def _report(
    exp: Exp_Basic, record: Record, graph: Graph, finished: Finished | None, log_once: bool = False
) -> None:
    if not exp.config.skip_test:
        log.info(log_result(record, once=log_once))
    if finished and exp.config.plots is not False:
        finished(RESULTS / record["setting"])
    summary.tell_run(record, graph, exp.data.panel.leaders)
