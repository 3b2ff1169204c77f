"""Which run is meant by a folder that holds several.

Runs that only repeat one another on the same source are one model, and the newest stands for it.
Between models the input decides, or else the user.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

from data_provider.download import checksum
from data_provider.errors import InputError, listing
from data_provider.reader.file_format import WIDE, FileOptions
from exp.config.options import FILE_OPTIONS
from exp.storage.checkpoint_paths import checkpoints_in
from exp.storage.destination import is_same_file
from exp.storage.header import Header
from exp.storage.setting import is_setting

# With another value of one of these, a run is not a retraining.
TASK = ["model", "model_id", "des", "seed", "pred_len", "features", "columns"]
TASK += ["known", "static", "holidays"]

Runs = Sequence[Header]  # the retrainings of one model, newest first


def find_checkpoint(
    path: Path, file: Path | None = None, given: Mapping[str, Any] | None = None
) -> Path:
    """The checkpoint in `path` that is meant for the input `file`, with its flags `given`."""
    if len(found := checkpoints_in(path)) == 1:
        return found[0]
    headers = {checkpoint: Header.read(checkpoint) for checkpoint in found}
    models = _models(list(filter(None, headers.values())))
    unreadable = [checkpoint for checkpoint in found if not headers[checkpoint]]
    if file and file.exists():
        if own := _trained_on(file, models):
            # One that cannot be read matters only if it could be a later training on that file.
            oldest = min(_written(runs[0].file) for runs in own)
            models, unreadable = own, [each for each in unreadable if _written(each) >= oldest]
        if len(models) > 1:
            layouts = {runs[0].config.get("layout", WIDE) for runs in models}
            found_in = [_channels(file, given or {}, layout) for layout in layouts]
            models = [runs for runs in models if _needs(runs[0]) in found_in] or models
    if len(models) == 1 and not unreadable:
        return models[0][0].file
    folder = path.expanduser()
    choices = [f"{_place(runs[0].file, folder)} ({_describe(runs[0])})" for runs in models]
    choices += [f"{_place(checkpoint, folder)} (damaged, or not ours)" for checkpoint in unreadable]
    raise InputError(f"{path} holds several runs. Name one, newest first: {listing(choices, 8)}.")


def _models(headers: Sequence[Header]) -> list[Runs]:
    models = defaultdict(list)
    for header in sorted(headers, key=_age, reverse=True):
        folder = header.file.parent
        task = [*map(header.config.get, TASK), _target(header), header.data.get("time_step")]
        task.append(None if header.has_usual_lookback else header.config.get("seq_len"))
        models[_origin(header), repr(task), is_setting(folder.name) or folder].append(header)
    return list(models.values())


def _trained_on(file: Path, models: Sequence[Runs]) -> list[Runs]:
    """The models of the source that `file` is: by its content, and then by its place."""
    digest = checksum(file)
    origins = {_origin(run) for runs in models for run in runs if run.data["checksum"] == digest}
    by_content = [runs for runs in models if _origin(runs[0]) in origins]
    sources = {runs[0].source for runs in models if runs[0].source}
    here = {source for source in sources if is_same_file(source, file)} or _moved_to(file, sources)
    return [runs for runs in by_content or models if runs[0].source in here] or by_content


def _moved_to(file: Path, sources: set[Path]) -> set[Path]:
    """Those that are gone, and end as `file` does from the folder on that tells them apart."""
    # A Windows path is split at either slash, so the runs may come from another system.
    parts = {source: PureWindowsPath(source).parts for source in sources}
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    depth = max([1, *(len(each) - shared for each in parts.values())])
    end = (file.parent.resolve() / file.name).parts[-depth:]
    return {s for s in sources if parts[s][-depth:] == end and not os.path.lexists(s)}


def _channels(file: Path, given: Mapping[str, Any], layout: str) -> set[str]:
    """Empty if the file cannot be read without a model's help."""
    from data_provider.reader.read import load

    flags = {name: given[name] for name in FILE_OPTIONS if name in given and name != "columns"}
    try:
        panel = load(file, FileOptions(**flags, layout=layout))
        return {name.casefold() for name in panel.columns}
    except InputError:
        return set()


def _needs(header: Header) -> set[str]:
    return {name.casefold() for name in header.data["columns"]}


def _origin(header: Header) -> str:
    return os.path.realpath(header.source) if header.source else header.data["checksum"]


def _written(checkpoint: Path) -> int:
    return checkpoint.stat().st_mtime_ns


def _age(header: Header) -> tuple[int, str, int]:
    """An archive or an image may give all files one time. The data then shows which is newer."""
    return _written(header.file), header.data.get("last_stamp") or "", header.data.get("rows", 0)


def _target(header: Header) -> str | None:
    target = None if header.config.get("features") == "M" else header.config.get("target")
    return ", ".join(target) if isinstance(target, tuple) else target


def _place(checkpoint: Path, folder: Path) -> Path:
    return checkpoint if checkpoint.parent == folder else checkpoint.parent


def _describe(header: Header) -> str:
    channels = _target(header) or listing(header.data["columns"], 3)
    step = f" by {header.data['time_step']}" if header.data.get("time_step") else ""
    return f"forecasts {channels}{step}, from {header.source or header.data['name']}"
