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
from exp.config.options import OPTIONS
from exp.exp_basic import Exp_Basic
from exp.output.atomic import staged
from exp.training.history import History
from exp.version import __version__

FILE_NAME = "checkpoint.pth"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    state_dict: dict[str, torch.Tensor]
    columns: list[str]
    scaler: dict[str, list[float]]
    time_step: str | None
    checksum: str  # of the data that it was trained on
    history: dict[str, Any]
    version: str = __version__
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, exp: Exp_Basic, history: History) -> Self:
        data = exp.data
        return cls(
            config=exp.config.to_dict(),
            state_dict={name: value.cpu() for name, value in exp.model.state_dict().items()},
            columns=list(data.table.columns),
            scaler={"mean": data.scaler.mean.tolist(), "scale": data.scaler.scale.tolist()},
            time_step=data.time_step,
            checksum=data.table.checksum,
            history=asdict(history),
        )

    def save(self, folder: Path) -> None:
        content = io.BytesIO()  # torch's own writer hides a full disk behind an internal error
        torch.save(vars(self), content)
        with staged(folder) as scratch:
            (scratch / FILE_NAME).write_bytes(content.getbuffer())

    @classmethod
    def load(cls, path: Path) -> Self:
        path = path / FILE_NAME if path.is_dir() else path
        with path.open("rb") as file:
            try:
                stored = torch.load(file, map_location="cpu", weights_only=True)
                newer = (
                    stored["format_version"] > FORMAT_VERSION or stored["config"].keys() - OPTIONS
                )
                if not newer:
                    return cls(**stored)
            except Exception as error:  # a damaged archive can fail in any part of the reader
                raise InputError(
                    f"{path} is damaged, or is not a graphmixer checkpoint. Train the model again."
                ) from error
        raise InputError(f"{path} was written by a newer graphmixer. Upgrade to open it.")

    def fit_data(self, data: Dataset) -> Dataset:
        """`data` as the model saw it in training: the same columns, time step and scaling."""
        if data.time_step != self.time_step:
            raise InputError(
                f"the checkpoint was trained with the time step {self.time_step or 'unknown'}, and "
                f"that of {data.table.name} is {data.time_step or 'unknown'}. Resample the file."
            )
        return replace(data, scaler=Scaler(*(np.array(self.scaler[k]) for k in ("mean", "scale"))))

    def restore(self, model: torch.nn.Module) -> History:
        try:
            model.load_state_dict(self.state_dict)
        except RuntimeError as error:
            raise InputError(
                f"the checkpoint's weights do not fit {self.config['model']} as it is now. "
                "Use the model file that it was trained with, or train it again."
            ) from error
        return History(**self.history)
