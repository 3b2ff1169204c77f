"""The search itself. It trains and validates, and never cuts a test window."""

import statistics
from collections.abc import Mapping
from typing import Any

import yaml

from data_provider.errors import InputError
from data_provider.log import log, silenced
from data_provider.panel import Panel
from data_provider.reader.file_format import FileOptions
from exp.config.options import DataOptions
from exp.config.resolve import resolve
from exp.config.sources import digest
from exp.failure import explain
from exp.runner import experiment
from exp.storage import summary
from exp.storage.atomic import check_writable
from exp.storage.destination import Destination, Inputs
from exp.storage.records import RESULTS, figure
from exp.storage.setting import setting_name
from exp.studies.tuning.space import Space
from exp.studies.tuning.study import Study
from exp.training.data import read_panel

NOT_SAVED = ("config", "itr", "skip_test", "is_training")  # they are about the search


def tune(
    given: Mapping[str, Any],
    space: Space,
    trials: int,
    output: Destination | None,
    inputs: Inputs,
) -> None:
    config = resolve(given)
    panel = read_panel(config.only(DataOptions), config.only(FileOptions))
    exp = experiment(config, panel)
    summary.tell_data(exp.config, exp.data)
    # A trial that has neighbours reads the graph's options, even if this run has none.
    widest = experiment(resolve({**given, "neighbors": 1}), panel) if "neighbors" in space else exp
    idle = widest.network.unused(space, exp.data)
    if not (space := {name: values for name, values in space.items() if name not in idle}):
        raise InputError(f"{config.model} reads none of the options left to search. See --space.")
    if idle:
        log.info(f"Not used by {config.model} as given, and so not searched: {', '.join(idle)}")

    search = digest(f"{exp.code} {config.itr} {space}")
    file = RESULTS / "tune" / f"{setting_name(exp.config, panel.checksum, search)}.db"
    way_out = "name another file with --output"
    output = output or Destination(file.parent, [f"{file.stem}.yaml"], way_out, inputs)
    check_writable(file.parent)
    output.check()
    study = Study(file, space, config.seed)
    log.info(f"Searching {', '.join(space)}. {len(study.trials)} of {trials} trials are done.")
    for number in range(len(study.trials), trials):
        options = study.ask()
        if twin := next((trial for trial in study.trials if trial.params == options), None):
            error, words = twin.value, f"as trial {twin.number + 1}"
        else:
            error, words = _trial(given, options, panel)
        study.tell(options, error)
        log.info(f"Trial {number + 1}/{trials}: {words}; {_listed(options)}")

    if not (best := study.best):
        raise InputError(f"every trial in {file} failed. Change the flags or the --space.")
    _save({name: v for name, v in given.items() if name not in NOT_SAVED} | best.params, output)
    score = f"validation MSE {figure(best.values[0])}"
    log.info(f"\nBest: trial {best.number + 1}, {score}; {_listed(best.params)}")
    log.info(f"Train and test it with --config {output.path}")


def _trial(
    given: Mapping[str, Any], options: Mapping[str, Any], panel: Panel
) -> tuple[float | None, str]:
    """The validation MSE over `--itr` seeds, or None; and that in words."""
    try:
        config = resolve({**given, **options})
        with silenced():
            runs = [experiment(seeded, panel).train().history for seeded in config.each_seed()]
    except Exception as failure:
        # What the machine lacks for the options as given may be there next time.
        if not (reason := explain(failure)) or not (options or isinstance(failure, InputError)):
            raise
        return None, f"failed: {reason.rstrip('.')}"
    if any(run.diverged and not run.best_epoch for run in runs):
        return None, "failed: training diverged, and only the fitted start is left"
    error, seconds = statistics.fmean(r.val_mse for r in runs), sum(r.seconds for r in runs)
    return error, f"validation MSE {figure(error)} in {seconds:.1f} s"


def _listed(options: Mapping[str, Any]) -> str:
    shown = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in options.items())
    return " ".join(shown) or "the options as given"


def _save(options: Mapping[str, Any], output: Destination) -> None:
    text = yaml.safe_dump(dict(options), sort_keys=False, allow_unicode=True)
    with output.staged() as scratch:
        (scratch / output.path.name).write_text(f"# Chosen on validation error.\n{text}", "utf-8")
