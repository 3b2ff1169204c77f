"""The panel that the options name."""

from collections.abc import Sequence

from data_provider.download import locate, named_path
from data_provider.errors import InputError, listing
from data_provider.known import with_holidays
from data_provider.names import match, split_names
from data_provider.panel import Panel
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.read import load
from data_provider.registry import BENCHMARKS, DEMO
from data_provider.sensors import without_empty
from data_provider.synthetic import lead_lag_panel
from exp.config.options import DataOptions


def read_panel(
    where: DataOptions, options: FileOptions, trained: FileFormat | None = None
) -> Panel:
    if where.data == DEMO:
        if options.known or options.static:
            raise InputError("the demo has no --known or --static inputs. Name your own file.")
        return lead_lag_panel().select(options.columns) if options.columns else lead_lag_panel()
    path = locate(BENCHMARKS.get(where.data), where.root_path, where.data_path)
    return load(path, options, trained)


def absolute_location(where: DataOptions) -> dict[str, str]:
    """The data's folder and file, so that a checkpoint finds them from any working directory."""
    file = named_path(where.root_path, where.data_path).absolute()
    if where.data_path and file.exists():
        return {"root_path": str(file.parent), "data_path": file.name}
    return {"root_path": str(named_path(where.root_path).absolute())} if where.root_path else {}


def with_roles(panel: Panel, options: DataOptions, holidays: str | None, asked: list[str]) -> Panel:
    """With its targets last, and without empty channels. Those `asked` for have to stay."""
    targets = options.target and _channels_of(split_names(options.target, panel.columns), panel)
    if panel.format.columns.channels and (lacking := match(targets or (), panel.columns)[1]):
        raise InputError(
            f"--target {lacking[0]} is none of {listing(panel.columns)}. Add it to --columns."
        )
    benchmark = BENCHMARKS.get(options.data)
    keep_order = bool(benchmark and benchmark.borders)
    kept = without_empty(panel, asked)
    empty = {name.casefold() for name in {*panel.columns} - {*kept.columns}}
    if targets and not (targets := [name for name in targets if name.casefold() not in empty]):
        raise InputError(f"{panel.name}: {listing(options.target or ())} is empty. Check --target.")
    panel = kept.for_features(options.features, targets, keep_order=keep_order)
    return with_holidays(panel, holidays) if holidays else panel


def _channels_of(names: Sequence[str], panel: Panel) -> Sequence[str]:
    """Where each series is a channel, a column's name stands for all that came from it."""
    columns, missing = panel.format.columns, match(names, panel.columns)[1]
    if columns.is_long or not columns.ids or not missing or match(names, columns.measurements)[1]:
        return names
    endings = tuple(f"_{name}" for name in match(names, columns.measurements)[0])
    return [
        name for name in panel.columns if not columns.measurements[1:] or name.endswith(endings)
    ]
