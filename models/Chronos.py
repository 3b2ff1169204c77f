"""A pretrained Chronos model (Ansari et al., 2024 and 2025), through chronos-forecasting.

It reads known and past inputs, and learns across the series that are forecast from the same step.
The earlier kinds, such as Chronos-Bolt, see each target alone.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from layers.QuantileHead import Quantiles
from models.libraries.base import LibraryModel, from_levels

GROUP = 100  # series and inputs that learn from each other, as the authors advise
DECILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
UNIVARIATE = ("ChronosPipeline", "ChronosBoltPipeline")


class Model(LibraryModel):
    used_options = ("precision",)

    def __init__(self, configs: Any) -> None:
        super().__init__()
        self.name, self.revision = configs.pretrained, configs.revision
        self.folder, self.progress = configs.weights_folder, configs.progress
        self.pred_len, self.targets, self.levels = (
            configs.pred_len,
            configs.targets,
            configs.known_levels,
        )
        self.dtype = torch.bfloat16 if configs.precision == "bf16" else torch.float32
        self.gives_median = configs.task_name != "forecast"  # as it does in TSlib
        self.place = nn.Buffer(torch.empty(0), persistent=False)

    @property
    def size(self) -> int:
        return sum(weights.numel() for weights in self.pipeline().inner_model.parameters())

    def pipeline(self) -> Any:
        return _loaded(self.folder(), self.revision, self.place.device, self.dtype)

    def forward(
        self,
        x_enc: Tensor,
        *unused: Tensor | None,
        observed: Tensor,
        origin: Tensor,
        known: Tensor | None = None,
    ) -> Quantiles:
        pipeline, x = self.pipeline(), x_enc.where(observed, torch.nan).mT.cpu()  # [B, C, L]
        levels = list(getattr(pipeline, "quantiles", DECILES))
        starts = observed.any(2).int().argmax(1).tolist()
        starts = [max(start, x.shape[2] - pipeline.model_context_length) for start in starts]
        windows = [
            (x[i, :, start:], None if known is None else known[i, start:].T.cpu())
            for i, start in enumerate(starts)
        ]
        found = torch.empty(*x[:, self.targets].shape[:2], self.pred_len, len(levels))
        size = -(-GROUP // (x.shape[1] + len(self.levels)))
        for group, is_joint in self.progress(_groups(origin.cpu(), size), "Chronos"):
            found[group] = self._predict(pipeline, [windows[i] for i in group], levels, is_joint)
        mean = found[..., levels.index(0.5)] if self.gives_median else None
        return from_levels(found, levels, x_enc, mean)

    def notes(self) -> list[str]:
        is_deaf = (self.levels or self.targets.start) and _is_univariate(self.pipeline())
        return [f"{self.name} reads the target alone, and no other input"] * bool(is_deaf)

    def _predict(
        self, pipeline: Any, windows: list[tuple[Tensor, Any]], levels: list[float], is_joint: bool
    ) -> Tensor:
        """`[windows, T, H, levels]`"""
        asked = {"prediction_length": self.pred_len, "quantile_levels": levels}
        if _is_univariate(pipeline):
            rows = [row for x, _ in windows for row in x[self.targets]]
            with torch.random.fork_rng():  # the first Chronos draws samples
                torch.manual_seed(0)
                found = pipeline.predict_quantiles(rows, **asked)[0]
            return found.unflatten(0, (len(windows), -1)).float()
        inputs = [self._input(*window) for window in windows]
        asked |= {"cross_learning": is_joint, "batch_size": GROUP}
        return torch.stack(pipeline.predict_quantiles(inputs, **asked)[0]).float()

    def _input(self, x: Tensor, known: Tensor | None) -> dict[str, Any]:
        rows = x.shape[1]
        past = {f"past{i}": row.numpy() for i, row in enumerate(x[: self.targets.start])}
        ahead = {
            f"known{i}": row.numpy().astype(int).astype(str) if is_text else row.numpy()
            for i, (row, is_text) in enumerate(zip([] if known is None else known, self.levels))  # noqa: B905
        }
        return {
            "target": x[self.targets].numpy(),
            "past_covariates": past | {name: row[:rows] for name, row in ahead.items()},
            "future_covariates": {name: row[rows:] for name, row in ahead.items()},
        }


def _groups(origins: Tensor, size: int) -> list[tuple[Tensor, bool]]:
    """Windows that go through the model together, and whether they learn from each other.

    Only those from one step do, since a later window holds what an earlier one is to forecast.
    """
    order = origins.argsort(stable=True)
    shared = order.split(origins.unique(return_counts=True)[1].tolist())
    alone = torch.cat([order[:0], *(group for group in shared if len(group) == 1)])
    joint = [(part, True) for group in shared if len(group) > 1 for part in group.split(size)]
    return joint + [(part, False) for part in alone.split(size) if len(part)]


def _is_univariate(pipeline: Any) -> bool:
    return type(pipeline).__name__ in UNIVARIATE


@lru_cache(1)
def _loaded(folder: Path, revision: str, device: torch.device, dtype: torch.dtype) -> Any:
    from chronos import BaseChronosPipeline  # which takes seconds
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng():
            return BaseChronosPipeline.from_pretrained(
                folder, device_map=str(device), dtype=dtype, trust_remote_code=False
            )
    except Exception as error:  # each of its three libraries has errors of its own
        reason = next(iter(str(error).splitlines()), type(error).__name__).rstrip(".")
        raise OSError(f"{folder} holds no Chronos model ({reason}). Check --pretrained.") from None
