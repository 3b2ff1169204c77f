"""A run from start to end: options, data, training or a checkpoint, the test, the files."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from data_provider.dataset import Dataset
from data_provider.download import named_path
from data_provider.errors import InputError
from data_provider.registry import CUSTOM
from data_provider.scaler import Scaler
from exp.config.options import Config
from exp.config.resolve import resolve_stored
from exp.data import complete, make_dataset, read_table
from exp.device import choose_device
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.forecast.matching import as_trained, matched, options_for
from exp.output import summary
from exp.output.checkpoint import Checkpoint
from exp.output.checkpoint_paths import CHECKPOINT, bookmark_paths, checkpoint_folder
from exp.output.choice import find_checkpoint
from exp.output.claim import claimed, remove_unless_claimed
from exp.output.graph import Graph, learned_graph
from exp.output.records import RESULTS, Record, log_result
from exp.output.results import write_results
from exp.output.setting import setting_name
from exp.training import team
from exp.training.bookmark import Bookmark


def run_seeds(config: Config, given: Iterable[str]) -> None:
    """The `--itr` runs of `config`. `given` names the options that the user set."""
    device = choose_device(config)
    with team.joined(device) if config.is_training else nullcontext():
        data = make_dataset(config, read_table(config))
        team.check_same(data.table.checksum, device)
        config, auto = complete(config, data), config.auto
        summary.print_data(config, data)
        summary.print_choices(config, auto)
        records: list[Record] = []
        for seeded in config.each_seed():
            named = () if records else given
            if not config.is_training:
                saved = Checkpoint.load(_find_checkpoint(seeded, data))
                records.append(_retest(seeded, _data_for(saved, seeded, {}), saved, named))
            elif team.is_leader():
                records.append(train(build(seeded, data, named)))
            else:
                _follow(Exp_Long_Term_Forecast(seeded, data))
        if len(records) > 1:
            summary.print_seeds(records)
        if config.is_training and team.is_leader():
            summary.print_next_step(checkpoint_folder(config, records[-1]["setting"]), data.table)
            remove_bookmarks(config, data)


def run_checkpoint(given: Mapping[str, Any]) -> None:
    """Test the checkpoint that `given` names, with the options stored in it."""
    file = (
        named_path(given.get("root_path"), given["data_path"]) if given.get("data_path") else None
    )
    saved = Checkpoint.load(find_checkpoint(Path(given["checkpoint"]), file, given))
    config = resolve_stored(given, saved.config)
    if config.data == CUSTOM and not config.data_path:
        raise InputError(
            "this model learned from a DataFrame, and names no file. Give one with --data_path."
        )
    data = _data_for(saved, config, given)
    config = complete(config, data)
    summary.print_data(config, data)
    if saved.data["checksum"] != data.table.checksum:
        print(
            "Note: the model was trained on another file. Its test rows must be new to the model."
        )
    _retest(config, data, saved, given)


def build(config: Config, data: Dataset, given: Iterable[str]) -> Exp_Long_Term_Forecast:
    exp = Exp_Long_Term_Forecast(config, data)
    model = config.model + (f" from {config.model_dir}" if config.model_dir else "")
    place = f"{exp.device.type} in {team.size()} processes" if team.size() > 1 else exp.device
    print(f"Model: {model}, {exp.size:,} parameters, on {place}, seed {config.seed}")
    if unused := exp.unused(given):
        print(f"Not used by {config.model} in this run: {' '.join(f'--{n}' for n in unused)}")
    return exp


def train(exp: Exp_Long_Term_Forecast) -> Record:
    """Train and test, and write the checkpoint and the results. The bookmarks stay."""
    config, data = exp.config, exp.data
    setting = setting_name(config, data.table.checksum)
    folder = checkpoint_folder(config, setting)
    conditions = f"{exp.code} on {exp.device.type} in {team.size()}"
    training, refit = (Bookmark(path, conditions) for path in bookmark_paths(config, setting))
    with claimed(RESULTS / setting, folder):
        is_resumed = training.path.exists()
        history = exp.train(training)
        trained = Checkpoint.of(exp, history)
        final = trained.with_refit(exp.refitted(history, refit)) if config.refit else trained
        # A first checkpoint is safe before the test starts. An earlier one stays until it ends.
        if not (is_repeat := (folder / CHECKPOINT).exists()):
            final.save(folder / CHECKPOINT)
        graph = learned_graph(exp.model, data.table.columns)
        record = write_results(exp, setting, trained, graph)
        if is_repeat:
            final.save(folder / CHECKPOINT)
        _report(exp, record, graph, log_once=is_resumed)
    print(f"              {folder}")
    return record


def remove_bookmarks(config: Config, data: Dataset) -> None:
    """Only when the command has ended: until then, a finished seed must not be trained again."""
    for seeded in config.each_seed():
        remove_unless_claimed(*bookmark_paths(seeded, setting_name(seeded, data.table.checksum)))


def _follow(exp: Exp_Long_Term_Forecast) -> None:
    history = exp.train()
    if exp.config.refit:
        exp.refitted(history)


def _data_for(saved: Checkpoint, config: Config, given: Mapping[str, Any]) -> Dataset:
    """The file that a model was trained on is read as it was then."""
    trained = saved.file_format()
    own = saved.data["checksum"] if trained.row_for_row else None
    table = matched(saved, read_table(config, options_for(saved, given), trained, own))
    data = as_trained(saved, table, make_dataset(config, table, keep_all=True).borders)
    if config.refit and _has_learned_the_test(saved, data):
        raise InputError(
            "--refit trained this checkpoint on these test rows too. That run's results hold the "
            "test from before the refit. To test it, give a file whose last fifth is newer."
        )
    return data


def _has_learned_the_test(refit: Checkpoint, data: Dataset) -> bool:
    if refit.data["checksum"] == data.table.checksum:
        return True
    if data.calendar:
        return bool(
            data.table.time.points[data.borders.val] <= np.datetime64(refit.data["last_stamp"])
        )
    # Without dates, the means show whether this is the same file, grown.
    mean = Scaler.fit(data.table.values[: refit.data["rows"]]).mean
    return data.borders.val < refit.data["rows"] and np.allclose(mean, refit.units().mean, 1e-9, 0)


def _retest(config: Config, data: Dataset, saved: Checkpoint, given: Iterable[str]) -> Record:
    # A model that is tested on another file than it was trained on is an experiment of its own.
    setting = setting_name(config, *dict.fromkeys([data.table.checksum, saved.data["checksum"]]))
    with claimed(RESULTS / setting):
        exp = build(config, data, given)
        saved.restore(exp.model)
        if saved.environment.get("code", exp.code) != exp.code:
            print("Note: the model's or the runner's code has changed since it was trained.")
        graph = learned_graph(exp.model, data.table.columns)
        record = write_results(exp, setting, saved, graph)
        _report(exp, record, graph)
    return record


def _report(
    exp: Exp_Long_Term_Forecast, record: Record, graph: Graph, *, log_once: bool = False
) -> None:
    if not exp.config.skip_test:
        print(log_result(record, once=log_once))
    if exp.config.plots is not False:
        from exp.report.files import write_run_page

        write_run_page(RESULTS / record["setting"])
    summary.print_run(record, graph, exp.data.table.leaders)


def _find_checkpoint(config: Config, data: Dataset) -> Path:
    # --inverse changes what is reported, not what is trained.
    paths = [
        checkpoint_folder(twin, setting_name(twin, data.table.checksum)) / CHECKPOINT
        for twin in (config, replace(config, inverse=not config.inverse))
    ]
    if found := next((path for path in paths if path.is_file()), None):
        return found
    raise InputError(
        f"there is no checkpoint at {paths[0]}. Repeat the options that trained it, or name it "
        "with --checkpoint."
    )
