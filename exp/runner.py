"""A run from start to end: options, data, training or a checkpoint, the test, the files."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from exp.config.options import Config
from exp.config.resolve import resolve_stored
from exp.data import complete, make_dataset, read_table
from exp.device import choose_device
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.output import summary
from exp.output.atomic import check_writable
from exp.output.checkpoint import Checkpoint
from exp.output.graph import learned_graph
from exp.output.records import CHECKPOINT, RESULTS, Record
from exp.output.results import write_results
from exp.output.setting import setting_name
from exp.training import team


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
                records.append(_retest(seeded, data, saved, named))
            elif team.is_leader():
                records.append(train(build(seeded, data, named)))
            else:
                Exp_Long_Term_Forecast(seeded, data).train()
        if len(records) > 1:
            summary.print_seeds(records)


def run_checkpoint(given: Mapping[str, Any]) -> None:
    """Test the checkpoint that `given` names, with the options stored in it."""
    saved = Checkpoint.load(Path(given["checkpoint"]).expanduser())
    config = resolve_stored(given, saved.config)
    data = make_dataset(config, saved.fit_table(read_table(config)))
    config, data = complete(config, data), saved.fit_data(data)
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
    """Train and test, and write the checkpoint and the results."""
    config, data = exp.config, exp.data
    setting = setting_name(config, data.table.checksum)
    folder = Path(config.checkpoints, setting).expanduser()
    check_writable(RESULTS / setting)
    check_writable(folder)
    trained = Checkpoint.of(exp, exp.train())
    # A first checkpoint is safe before the test starts. An earlier one stays until the run ends.
    is_repeat = (folder / CHECKPOINT).exists()
    if not is_repeat:
        trained.save(folder)
    graph = learned_graph(exp.model, data.table.columns)
    record = write_results(exp, setting, trained, graph)
    if is_repeat:
        trained.save(folder)
    _plot(config, setting)
    summary.print_run(record, graph, data.table.leaders)
    print(f"              {folder}")
    return record


def _retest(config: Config, data: Dataset, saved: Checkpoint, given: Iterable[str]) -> Record:
    # A model that is tested on another file than it was trained on is an experiment of its own.
    setting = setting_name(config, *dict.fromkeys([data.table.checksum, saved.data["checksum"]]))
    check_writable(RESULTS / setting)
    exp = build(config, data, given)
    saved.restore(exp.model)
    if saved.environment.get("code", exp.code) != exp.code:
        print("Note: the model's or the runner's code has changed since it was trained.")
    graph = learned_graph(exp.model, data.table.columns)
    record = write_results(exp, setting, saved, graph)
    _plot(config, setting)
    summary.print_run(record, graph, data.table.leaders)
    return record


def _plot(config: Config, setting: str) -> None:
    if config.plots is not False:
        from exp.report.files import write_run_page

        write_run_page(RESULTS / setting)


def _find_checkpoint(config: Config, data: Dataset) -> Path:
    # --inverse changes what is reported, not what is trained.
    paths = [
        Path(config.checkpoints, setting_name(twin, data.table.checksum), CHECKPOINT).expanduser()
        for twin in (config, replace(config, inverse=not config.inverse))
    ]
    if found := next((path for path in paths if path.is_file()), None):
        return found
    raise InputError(
        f"there is no checkpoint at {paths[0]}. Repeat the options that trained it, or name it "
        "with --checkpoint."
    )
