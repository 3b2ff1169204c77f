"""A checkpoint: all that a forecast needs, as plain data that loads without running code."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.panel import Panel
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.read import Data, load
from data_provider.schema import Schema
from exp.config.options import FILE_OPTIONS, OPTIONS, Config, DataOptions
from exp.config.resolve import resolve_stored
from exp.forecast.predictor import Predictor
from exp.storage.archive import Damaged, read_archive, write_archive
from exp.storage.choice import find_checkpoint
from exp.storage.learned import (
    calibration_in,
    edges_in,
    learned,
    restored,
    scaling_in,
    schema_in,
    stored,
)
from exp.storage.migrations.checkpoints import migrated
from exp.training import distributed
from exp.training.data import absolute_location
from exp.training.device import describe_environment, peak_memory
from exp.training.history import History

FORMAT_VERSION = 3


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    chosen: list[str]  # the options that were left to the data
    state_dict: dict[str, torch.Tensor]
    scaler: dict[str, Any]
    series: dict[str, Any]
    intervals: dict[str, Any] | None
    blend: dict[str, Any] | None  # Auto's members, each with its own parts, and its leaderboard
    held_out: dict[str, Any] | None  # those five, of the model that was tested before a refit
    schema: dict[str, Any]
    neighbours: torch.Tensor | None  # of each series, if the model tells them apart
    edges: dict[str, torch.Tensor] | None  # the graph that was validated, with lags and gains
    data: dict[str, Any]  # that it was trained on
    reading: dict[str, Any]  # the `FileFormat` of that data
    history: dict[str, Any]
    environment: dict[str, Any]
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(
        cls, final: Predictor, tested: Predictor, data: Dataset, code: str, chosen: Iterable[str]
    ) -> Self:
        config, device = final.network.config, final.network.device
        usage = {"code": code, "peak_memory": peak_memory(device)}
        usage |= {"precision": tested.history.precision, "processes": distributed.size()}
        parts = stored(final)
        parts["config"] |= absolute_location(config.only(DataOptions))
        return cls(
            **parts,
            chosen=sorted(chosen),
            held_out=learned(tested) if config.refit else None,
            data=data.describe(),
            reading=asdict(data.panel.format),
            environment=describe_environment(device) | usage,
        )

    def before_refit(self) -> Self:
        return replace(self, **self.held_out or {}, held_out=None)

    def save(self, path: Path) -> None:
        write_archive(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """From a checkpoint's file or its folder."""
        path = find_checkpoint(path)
        try:
            found = read_archive(path)
            saved = cls(**migrated(found)) if found["format_version"] <= FORMAT_VERSION else None
            is_known = saved and saved._is_known()
        except (Damaged, LookupError, TypeError, AttributeError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is not a graphmixer checkpoint. Train the model again."
            ) from error
        if not (saved and is_known):
            raise InputError(f"{path} was written by a newer graphmixer. Upgrade to open it.")
        return saved

    def _is_known(self) -> bool:
        """Whether this release has its options. Parts that do not fit together raise an error."""
        History(**self.history)
        self.file_format(), calibration_in(vars(self)), edges_in(vars(self))
        scaling, channels = scaling_in(vars(self)), self.roles().channels
        sizes = {scaling.scaler.mean.shape, scaling.scaler.scale.shape, scaling.ranges.shape[1:]}
        if sizes != {(len(scaling.labels), len(channels))} or {"time_step", "utc"} - {*self.data}:
            raise Damaged
        blends = filter(None, [self.blend, self.held_out and self.held_out["blend"]])
        members = [own["config"] for blend in blends for *_, own in blend["members"]]
        return all(all(map(_is_option, config.items())) for config in (self.config, *members))

    def roles(self) -> Schema:
        """Of the columns that the model uses."""
        return schema_in(vars(self))

    def file_format(self) -> FileFormat:
        return FileFormat.from_dict(self.reading)

    def file_options(self, given: Mapping[str, Any]) -> FileOptions:
        """For another file: the flags `given` for it, and the model's columns."""
        flags, schema = {name: given[name] for name in FILE_OPTIONS if name in given}, self.roles()
        options = replace(FileOptions(**flags), columns=schema.channels)
        return replace(options, known=schema.given_known, static=schema.static)

    def read(
        self, history: Data, future: Data | None, given: Mapping[str, Any]
    ) -> tuple[Panel, Panel | None]:
        """As the training file was read, but always onto its grid.

        A `future` that the model has no use for is not opened: the history stands in for it.
        """
        options, form = self.file_options(given), replace(self.file_format(), verbatim=None)
        panel = load(history, options, form)
        if future is None or not options.known:
            return panel, None if future is None else panel
        return panel, load(future, replace(options, columns=(), static=()), form)

    def options(self, given: Mapping[str, Any]) -> Config:
        """To forecast with, which is quickest on a CPU."""
        return resolve_stored({"use_gpu": False, **given}, self.config)

    def predictor(self, config: Config, path: Path | None = None) -> Predictor:
        return restored(vars(self), config, path)


def _is_option(option: tuple[str, Any]) -> bool:
    name, value = option
    return name in OPTIONS and (
        value is None or not OPTIONS[name].spec.choices or value in OPTIONS[name].spec.choices
    )
