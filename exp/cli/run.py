"""With no command named: train and test, as TSlib's run.py does."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from data_provider.download import named_path
from data_provider.errors import InputError
from data_provider.reader.file_format import FileOptions
from data_provider.registry import CUSTOM, published_name
from exp.config.flags import parse_flags
from exp.config.launcher import is_follower, program, torchrun_line, torchrun_processes
from exp.config.options import Config, DataOptions, DeviceOptions
from exp.config.resolve import gather, resolve, resolve_stored
from exp.storage.checkpoint_paths import checkpoint_folder
from exp.storage.choice import find_checkpoint


def main(arguments: Sequence[str]) -> None:
    given = gather(parse_flags(arguments))
    config = None if given.get("checkpoint") else resolve(given)
    if given.get("use_multi_gpu") and torchrun_processes() == 1:
        line = torchrun_line(arguments, given.get("devices"))
        print(f"Note: this run uses one device. For several, run:\n  {line}")
    if is_follower() and not given.get("is_training", 1):
        return  # the leader tests alone
    if config is None:
        _test_checkpoint(given)
    else:
        _run_seeds(config, given)


def _run_seeds(config: Config, given: Mapping[str, Any]) -> None:
    """The `--itr` runs of `config`."""
    from exp import runner
    from exp.storage import summary
    from exp.storage.checkpoint import Checkpoint
    from exp.studies.seeds import seeded, train_seeds
    from exp.training import distributed
    from exp.training.data import read_panel
    from exp.training.device import choose_device

    device = choose_device(config.only(DeviceOptions))
    with distributed.joined(device) if config.is_training else nullcontext():
        panel = read_panel(config.only(DataOptions), config.only(FileOptions))
        distributed.check_same(panel.checksum, device)
        first = runner.experiment(config, panel)
        config = first.config
        summary.tell_data(config, first.data)
        summary.tell_choices(config, first.chosen)
        records: list[dict[str, Any]] = []
        if not config.is_training:
            for seed in config.each_seed():
                saved = Checkpoint.load(runner.stored_checkpoint(seed, panel.checksum))
                exp, predictor = runner.stored_experiment(saved, seed, {})
                named = () if records else given
                records.append(runner.retest(exp, predictor, saved, named, _write_page))
        elif distributed.is_leader():
            records = train_seeds(first, given, _write_page)
        else:
            for exp in (seeded(first, seed) for seed in config.each_seed()):
                exp.finish(exp.train())
        if len(records) > 1:
            summary.tell_seeds(records)
        if config.is_training and distributed.is_leader():
            if panel.path and not published_name(panel.checksum):
                folder = checkpoint_folder(config.checkpoints, records[-1]["setting"])
                needs_future = bool(config.known) and "known" in first.network.takes
                _print_next_step(folder, panel.path, needs_future=needs_future)
            runner.remove_resume_files(config, panel.checksum)


def _test_checkpoint(given: Mapping[str, Any]) -> None:
    """The one that `given` names, with the options stored in it."""
    from exp import runner
    from exp.storage import summary
    from exp.storage.checkpoint import Checkpoint

    file = (
        named_path(given.get("root_path"), given["data_path"]) if given.get("data_path") else None
    )
    saved = Checkpoint.load(find_checkpoint(Path(given["checkpoint"]), file, given))
    config = resolve_stored(given, saved.config)
    if config.data == CUSTOM and not config.data_path:
        raise InputError(
            "this model learned from a DataFrame, and names no file. Give one with --data_path."
        )
    exp, predictor = runner.stored_experiment(saved, config, given)
    summary.tell_data(config, exp.data)
    if saved.data["checksum"] != exp.data.panel.checksum:
        print(
            "Note: the model was trained on another file. Its test rows must be new to the model."
        )
    runner.retest(exp, predictor, saved, given, _write_page)


def _write_page(folder: Path) -> None:
    from exp.studies.report.files import write_run_page  # which loads matplotlib

    write_run_page(folder)


def _print_next_step(checkpoint: Path, file: Path, *, needs_future: bool) -> None:
    file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    flags = shlex.join(["--checkpoint", str(checkpoint), "--input", str(file)])
    future = ", with the known inputs in its last rows or in --future FILE" * needs_future
    print(f"\nTo forecast past the file's end{future}:\n  {program()} predict {flags} --level 90")
