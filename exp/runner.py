"""A run from start to end: options, data, training or a checkpoint, the test, the files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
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
from exp.output.atomic import check_writable, claimed
from exp.output.checkpoint import Checkpoint
from exp.output.graph import Graph, learned_graph
from exp.output.records import BOOKMARKS, CHECKPOINT, RESULTS, Record, log_result
from exp.output.results import write_results
from exp.output.setting import checkpoint_folder, setting_name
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
                records.append(_retest(seeded, data, saved, named))
            elif team.is_leader():
                records.append(train(build(seeded, data, named)))
            else:
                _follow(Exp_Long_Term_Forecast(seeded, data))
        if len(records) > 1:
            summary.print_seeds(records)
        if config.is_training and team.is_leader():
            summary.print_next_step(checkpoint_folder(seeded, data.table.checksum), data.table)
            remove_bookmarks(config, data)


def run_checkpoint(given: Mapping[str, Any]) -> None:
    """Test the checkpoint that `given` names, with the options stored in it."""
    saved = Checkpoint.load(Path(given["checkpoint"]).expanduser())
    config = resolve_stored(given, saved.config)
    table = saved.fit_table(read_table(config, saved.reading_with(given)))
    data = saved.dataset(table, make_dataset(config, table, keep_all=True).borders)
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
    folder = checkpoint_folder(config, data.table.checksum)
    conditions = f"{exp.code} on {exp.device.type} in {team.size()}"
    training, refit = (Bookmark(folder / name, conditions) for name in BOOKMARKS)
    with _claimed(RESULTS / folder.name, folder):
        is_resumed = training.path.exists()
        history = exp.train(training)
        trained = Checkpoint.of(exp, history)
        # A first checkpoint is safe before the test starts. An earlier one stays until the end.
        is_early = not (config.refit or (folder / CHECKPOINT).exists())
        if is_early:
            trained.save(folder / CHECKPOINT)
        record, graph = _test(exp, folder.name, trained, log_once=is_resumed)
        if config.refit:
            trained = trained.with_refit(exp.refitted(history, refit))
        if not is_early:
            trained.save(folder / CHECKPOINT)
    summary.print_run(record, graph, data.table.leaders)
    print(f"              {folder}")
    return record


def remove_bookmarks(config: Config, data: Dataset) -> None:
    """Only when the command has ended: until then, a finished seed must not be trained again."""
    for seeded in config.each_seed():
        for name in BOOKMARKS:
            with suppress(FileNotFoundError):
                (checkpoint_folder(seeded, data.table.checksum) / name).unlink()


def _follow(exp: Exp_Long_Term_Forecast) -> None:
    history = exp.train()
    if exp.config.refit:
        exp.refitted(history)


def _retest(config: Config, data: Dataset, saved: Checkpoint, given: Iterable[str]) -> Record:
    if config.refit and saved.data["checksum"] == data.table.checksum:
        raise InputError(
            "--refit trained this checkpoint on its test rows too. The results of that run hold "
            "the test from before the refit. To test it again, give newer rows with --data_path."
        )
    # A model that is tested on another file than it was trained on is an experiment of its own.
    setting = setting_name(config, *dict.fromkeys([data.table.checksum, saved.data["checksum"]]))
    with _claimed(RESULTS / setting):
        exp = build(config, data, given)
        saved.restore(exp.model)
        if saved.environment.get("code", exp.code) != exp.code:
            print("Note: the model's or the runner's code has changed since it was trained.")
        record, graph = _test(exp, setting, saved)
    summary.print_run(record, graph, data.table.leaders)
    return record


def _test(
    exp: Exp_Long_Term_Forecast, setting: str, trained: Checkpoint, *, log_once: bool = False
) -> tuple[Record, Graph]:
    graph = learned_graph(exp.model, exp.data.table.columns)
    record = write_results(exp, setting, trained, graph)
    if not exp.config.skip_test:
        print(log_result(record, once=log_once))
    if exp.config.plots is not False:
        from exp.report.files import write_run_page

        write_run_page(RESULTS / setting)
    return record, graph


@contextmanager
def _claimed(*folders: Path) -> Iterator[None]:
    for folder in folders:
        check_writable(folder)
    with ExitStack() as stack:
        for folder in {folder.resolve(): folder for folder in folders}.values():
            stack.enter_context(claimed(folder))
        yield


def _find_checkpoint(config: Config, data: Dataset) -> Path:
    # --inverse changes what is reported, not what is trained.
    paths = [
        checkpoint_folder(twin, data.table.checksum) / CHECKPOINT
        for twin in (config, replace(config, inverse=not config.inverse))
    ]
    if found := next((path for path in paths if path.is_file()), None):
        return found
    raise InputError(
        f"there is no checkpoint at {paths[0]}. Repeat the options that trained it, or name it "
        "with --checkpoint."
    )
