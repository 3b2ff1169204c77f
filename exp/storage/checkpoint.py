"""A checkpoint: all that a forecast needs, as plain data that loads without running code."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from data_provider.calendars import stored_calendar
from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.panel import Panel
from data_provider.peers import Peers
from data_provider.reader.file_format import FileFormat, FileOptions
from data_provider.reader.read import Data, load
from data_provider.scaler import Scaler
from data_provider.schema import Schema
from exp.config.options import FILE_OPTIONS, OPTIONS, Config, DataOptions
from exp.config.resolve import resolve_stored
from exp.forecast.calibration import Calibration
from exp.forecast.predictor import Predictor
from exp.forecast.scaling import Scaling
from exp.forecast.stretch import Stretch
from exp.storage.archive import Damaged, read_archive, write_archive
from exp.storage.choice import find_checkpoint
from exp.storage.migrations.checkpoints import migrated
from exp.training import distributed
from exp.training.data import absolute_location
from exp.training.device import describe_environment, peak_memory
from exp.training.history import History
from exp.training.network import Network

FORMAT_VERSION = 3
BETWEEN_LABELS = "\x1e"  # one text loads far sooner than a list of 100,000


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    chosen: list[str]  # the options that were left to the data
    state_dict: dict[str, torch.Tensor]
    scaler: dict[str, Any]
    series: dict[str, Any]
    intervals: dict[str, Any] | None
    held_out: dict[str, Any] | None  # those four, of the model that was tested before a refit
    schema: dict[str, Any]
    neighbours: torch.Tensor | None  # of each series, if the model tells them apart
    data: dict[str, Any]  # that it was trained on
    reading: dict[str, Any]  # the `FileFormat` of that data
    history: dict[str, Any]
    environment: dict[str, Any]
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(
        cls, final: Predictor, tested: Predictor, data: Dataset, code: str, chosen: Iterable[str]
    ) -> Self:
        config, device, peers = final.network.config, final.network.device, final.network.peers
        usage = {"code": code, "peak_memory": peak_memory(device)}
        usage |= {"precision": tested.history.precision, "processes": distributed.size()}
        return cls(
            config=config.to_dict() | absolute_location(config.only(DataOptions)),
            chosen=sorted(chosen),
            held_out=_learned(tested) if config.refit else None,
            schema=asdict(final.schema),
            neighbours=torch.tensor(peers.neighbours) if peers else None,
            data=data.describe(),
            reading=asdict(data.panel.format),
            history=asdict(tested.history),
            environment=describe_environment(device) | usage,
            **_learned(final),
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
            stored = read_archive(path)
            saved = cls(**migrated(stored)) if stored["format_version"] <= FORMAT_VERSION else None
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
        self.file_format(), self._calibration()
        scaling, channels = self._scaling(), self.roles().channels
        sizes = {scaling.scaler.mean.shape, scaling.scaler.scale.shape, scaling.ranges.shape[1:]}
        if sizes != {(len(scaling.labels), len(channels))} or {"time_step", "utc"} - {*self.data}:
            raise Damaged
        return all(map(_is_option, self.config.items()))

    def roles(self) -> Schema:
        """Of the columns that the model uses."""
        return replace(Schema(**self.schema), calendar=stored_calendar(self.schema["calendar"]))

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
        scaling, neighbours = self._scaling(), self.neighbours
        peers = None if neighbours is None else Peers.of(scaling.labels, neighbours.numpy())
        network = Network(config, self.roles(), path, peers)
        try:
            network.model.load_state_dict(self.state_dict)
        except RuntimeError as error:
            raise InputError(
                f"the checkpoint's weights do not fit {self.config['model']} as it is now. "
                "Use the model file that it was trained with, or train it again."
            ) from error
        network.model.eval()
        return Predictor(network, scaling, self._calibration(), History(**self.history))

    def _scaling(self) -> Scaling:
        scaler = Scaler(*(np.atleast_2d(np.asarray(self.scaler[key])) for key in ("mean", "scale")))
        labels = pd.Index(self.series["labels"].split(BETWEEN_LABELS))
        return Scaling(labels, self.series["rows"].numpy(), scaler, self.series["ranges"].numpy())

    def _calibration(self) -> Calibration | Stretch | None:
        if not self.intervals:
            return None
        return (Stretch if "factors" in self.intervals else Calibration)(**self.intervals)


def _learned(predictor: Predictor) -> dict[str, Any]:
    scaling, weights = predictor.scaling, predictor.network.model.state_dict()
    return {
        "state_dict": {name: value.cpu() for name, value in weights.items()},
        "scaler": {
            key: torch.tensor(rows) if len(rows) > 1 else rows[0].tolist()
            for key, rows in vars(scaling.scaler).items()
        },
        "series": {
            "labels": BETWEEN_LABELS.join(scaling.labels.tolist()),
            "rows": torch.tensor(scaling.rows),
            "ranges": torch.tensor(scaling.ranges),
        },
        "intervals": predictor.calibration and vars(predictor.calibration),
    }


def _is_option(option: tuple[str, Any]) -> bool:
    name, value = option
    return name in OPTIONS and (
        value is None or not OPTIONS[name].spec.choices or value in OPTIONS[name].spec.choices
    )
