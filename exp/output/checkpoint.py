"""A checkpoint: all that a forecast needs, as plain data that loads without running code."""

import io
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.scaler import Scaler
from data_provider.table import Table
from exp.config.options import OPTIONS
from exp.data import absolute_location
from exp.device import describe_environment, peak_memory
from exp.exp_basic import Exp_Basic
from exp.output.atomic import staged
from exp.output.records import CHECKPOINT
from exp.training import team
from exp.training.history import History

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    state_dict: dict[str, torch.Tensor]
    scaler: dict[str, list[float]]
    data: dict[str, Any]  # that it was trained on
    history: dict[str, Any]
    environment: dict[str, Any]
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, exp: Exp_Basic, history: History) -> Self:
        scaler = exp.data.scaler
        usage = {"code": exp.code, "peak_memory": peak_memory(exp.device)}
        usage |= {"precision": exp.precision, "processes": team.size()}
        return cls(
            config=exp.config.to_dict() | absolute_location(exp.config),
            state_dict={name: value.cpu() for name, value in exp.model.state_dict().items()},
            scaler={"mean": scaler.mean.tolist(), "scale": scaler.scale.tolist()},
            data=exp.data.describe(),
            history=asdict(history),
            environment=describe_environment(exp.device) | usage,
        )

    def save(self, folder: Path) -> None:
        content = io.BytesIO()  # torch's own writer hides a full disk behind an internal error
        torch.save(vars(self), content)
        with staged(folder) as scratch:
            (scratch / CHECKPOINT).write_bytes(content.getbuffer())

    @classmethod
    def load(cls, path: Path) -> Self:
        path = path / CHECKPOINT if path.is_dir() else path
        with path.open("rb") as file:
            try:
                stored = torch.load(file, map_location="cpu", weights_only=True)
                saved = cls(**stored) if stored["format_version"] <= FORMAT_VERSION else None
            except Exception as error:  # a damaged archive can fail in any part of the reader
                raise InputError(
                    f"{path} is damaged, or is not a graphmixer checkpoint. Train the model again."
                ) from error
        if not saved or not all(map(_is_known, saved.config.items())):
            raise InputError(f"{path} was written by a newer graphmixer. Upgrade to open it.")
        return saved

    def fit_table(self, table: Table) -> Table:
        """`table` with the model's columns, if it keeps time as the training data did."""
        if self.data["time_step"] and (table.stamps is None or table.utc != self.data["utc"]):
            raise InputError(
                f"the checkpoint was trained on dates {'with' if self.data['utc'] else 'without'} "
                f"a UTC offset. Give {table.name} a time column of the same kind."
            )
        return table.select(self.data["columns"])

    def fit_data(self, data: Dataset) -> Dataset:
        """`data` with the model's scaling, if it has the model's time step."""
        if (step := self.data["time_step"]) not in (None, data.time_step):
            raise InputError(
                f"the checkpoint was trained with the time step {step}, and that of "
                f"{data.table.name} is {data.time_step}. Resample the file."
            )
        return replace(data, scaler=Scaler(*(np.array(self.scaler[k]) for k in ("mean", "scale"))))

    def restore(self, model: torch.nn.Module) -> None:
        try:
            model.load_state_dict(self.state_dict)
        except RuntimeError as error:
            raise InputError(
                f"the checkpoint's weights do not fit {self.config['model']} as it is now. "
                "Use the model file that it was trained with, or train it again."
            ) from error


def _is_known(option: tuple[str, Any]) -> bool:
    name, value = option
    return name in OPTIONS and (
        value is None or not OPTIONS[name].spec.choices or value in OPTIONS[name].spec.choices
    )
