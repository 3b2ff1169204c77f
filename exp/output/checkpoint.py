"""A checkpoint: all that a forecast needs, as plain data that loads without running code."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from data_provider.clock import BUSINESS_DAY
from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.reader.reading import Reading
from data_provider.scaler import Scaler
from data_provider.splits import Borders
from data_provider.table import Table
from exp.config.options import FILE_OPTIONS, OPTIONS
from exp.data import absolute_location
from exp.device import describe_environment, peak_memory
from exp.exp_basic import Exp_Basic
from exp.forecast.intervals import Intervals, calibrate
from exp.output.archive import Damaged, read_archive, write_archive
from exp.output.records import find_checkpoint
from exp.training import team
from exp.training.history import History

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    state_dict: dict[str, torch.Tensor]
    scaler: dict[str, list[float]]
    data: dict[str, Any]  # that it was trained on
    history: dict[str, Any]
    environment: dict[str, Any]
    intervals: dict[str, Any] | None
    reading: dict[str, Any]  # what the reader settled for that data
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
            reading=dict(exp.data.table.settled),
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
            saved = cls(**_migrated(stored)) if stored["format_version"] <= FORMAT_VERSION else None
            is_known = saved and all(map(_is_known, saved.config.items()))
        except (Damaged, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged, or is not a graphmixer checkpoint. Train the model again."
            ) from error
        if not (saved and is_known):
            raise InputError(f"{path} was written by a newer graphmixer. Upgrade to open it.")
        return saved

    def units(self) -> Scaler:
        return Scaler(*(np.array(self.scaler[key]) for key in ("mean", "scale")))

    def calibration(self) -> Intervals | None:
        return Intervals(**self.intervals) if self.intervals else None

    def reading_with(self, given: Mapping[str, Any]) -> Reading:
        """How to read another file for this model, with the flags `given` for that file."""
        flags = {name: given[name] for name in FILE_OPTIONS if name in given}
        earlier = self.reading | {"step": self.data["time_step"], "utc": self.data["utc"]}
        return replace(Reading(**flags), columns=self.data["columns"], earlier=earlier)

    def fit_table(self, table: Table) -> Table:
        """`table` with the model's columns, if it keeps time as the training data did."""
        step, time = self.data["time_step"], table.time
        if step and (not time.step or (time.zone is not None) != self.data["utc"]):
            raise InputError(
                f"the checkpoint was trained on dates {'with' if self.data['utc'] else 'without'} "
                f"a UTC offset. Give {table.name} a time column of the same kind."
            )
        found = time.step
        if found == BUSINESS_DAY and self.reading.get("day_may_be_business_day"):
            found = "1D"
        if step not in (None, found):
            raise _other_step(step, table.name, time.step)
        counts = self.reading.get("count_step"), time.count_step
        if counts[0] and counts[1] and not math.isclose(counts[0], counts[1], rel_tol=0.02):
            raise _other_step(f"{counts[0]:g}", table.name, f"{counts[1]:g}")
        return table.select(self.data["columns"])

    def dataset(self, table: Table, borders: Borders) -> Dataset:
        """A fitting table, with the model's scaling and clock."""
        return Dataset(table, borders, self.units(), self.data["time_step"])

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


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] == 1:
        reading = {"date_format": stored["config"]["date_format"], "day_may_be_business_day": True}
        return stored | {"intervals": None, "reading": reading, "format_version": 2}
    return stored


def _other_step(trained: object, file: str, found: object) -> InputError:
    return InputError(
        f"the checkpoint was trained with the time step {trained}, and that of {file} is {found}. "
        "Resample the file."
    )


def _is_known(option: tuple[str, Any]) -> bool:
    name, value = option
    return name in OPTIONS and (
        value is None or not OPTIONS[name].spec.choices or value in OPTIONS[name].spec.choices
    )
