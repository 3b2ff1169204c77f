"""A checkpoint: all that a forecast needs, as plain data that loads without running code."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from data_provider.calendars import Calendar, stored_calendar
from data_provider.errors import InputError
from data_provider.reader.file_format import FileFormat
from data_provider.scaler import Scaler
from exp.config.options import OPTIONS
from exp.data import absolute_location
from exp.device import describe_environment, peak_memory
from exp.exp_basic import Exp_Basic
from exp.forecast.intervals import Intervals, calibrate
from exp.output.archive import Damaged, read_archive, write_archive
from exp.output.choice import find_checkpoint
from exp.output.migrations import migrated
from exp.training import team
from exp.training.history import History

FORMAT_VERSION = 3


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    state_dict: dict[str, torch.Tensor]
    scaler: dict[str, list[float]]
    data: dict[str, Any]  # that it was trained on
    history: dict[str, Any]
    environment: dict[str, Any]
    intervals: dict[str, Any] | None
    reading: dict[str, Any]  # the `FileFormat` of that data
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, exp: Exp_Basic, history: History) -> Self:
        """Of a trained model, whose intervals are calibrated here."""
        intervals = calibrate(exp)
        usage = {"code": exp.code, "peak_memory": peak_memory(exp.device)}
        usage |= {"precision": exp.precision, "processes": team.size()}
        return cls(
            config=exp.config.to_dict() | absolute_location(exp.config),
            data=exp.data.describe(),
            history=asdict(history),
            environment=describe_environment(exp.device) | usage,
            intervals=vars(intervals),
            reading=asdict(exp.data.table.format),
            **_learned(exp),
        )

    def with_refit(self, exp: Exp_Basic) -> Self:
        """With the weights and scaling of `exp`. Intervals stay the same in the file's units."""
        ratio = (self.units().scale / exp.data.scaler.scale)[exp.targets]
        intervals = self.calibration()
        rescaled = vars(intervals.rescaled(ratio)) if intervals else None
        return replace(self, intervals=rescaled, **_learned(exp))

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
        self.calibration(), self.file_format(), self.calendar()
        sizes = {len(self.data["columns"]), len(self.units().mean), len(self.units().scale)}
        if len(sizes) > 1 or not {"time_step", "utc", "constant"} <= self.data.keys():
            raise Damaged
        return all(map(_is_option, self.config.items()))

    def units(self) -> Scaler:
        return Scaler(*(np.array(self.scaler[key]) for key in ("mean", "scale")))

    def calendar(self) -> Calendar | None:
        return stored_calendar(self.data["calendar"])

    def file_format(self) -> FileFormat:
        return FileFormat.from_dict(self.reading)

    def calibration(self) -> Intervals | None:
        return Intervals(**self.intervals) if self.intervals else None

    def restore(self, model: torch.nn.Module) -> None:
        try:
            model.load_state_dict(self.state_dict)
        except RuntimeError as error:
            raise InputError(
                f"the checkpoint's weights do not fit {self.config['model']} as it is now. "
                "Use the model file that it was trained with, or train it again."
            ) from error


def _learned(exp: Exp_Basic) -> dict[str, Any]:
    scaler = exp.data.scaler
    return {
        "state_dict": {name: value.cpu() for name, value in exp.model.state_dict().items()},
        "scaler": {"mean": scaler.mean.tolist(), "scale": scaler.scale.tolist()},
    }


def _is_option(option: tuple[str, Any]) -> bool:
    name, value = option
    return name in OPTIONS and (
        value is None or not OPTIONS[name].spec.choices or value in OPTIONS[name].spec.choices
    )
