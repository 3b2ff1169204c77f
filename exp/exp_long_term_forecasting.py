"""Train, validate and test a forecaster. Nothing here reads or writes a file."""

import inspect
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_provider.errors import InputError
from data_provider.scaler import Scaler
from data_provider.windows import Batch, Windows
from exp.config.model_view import ModelConfigs
from exp.data import daily_cycle
from exp.examples import Examples
from exp.exp_basic import Exp_Basic, progress
from exp.metrics import Errors, RelativeErrors
from exp.training import team
from exp.training.history import History
from exp.training.trainer import Trainer
from layers.ChannelGraph import ChannelGraph
from models.Naive import Model as Naive
from models.SeasonalNaive import Model as SeasonalNaive


class Scores(NamedTuple):
    model: Errors
    baselines: dict[str, Errors]  # of repeating the last value, and the last season
    relative: RelativeErrors
    examples: Examples


class Exp_Long_Term_Forecast(Exp_Basic):
    def train(self) -> History:
        """Fit the model, and leave it with the weights of its best epoch."""
        started = time.perf_counter()
        self._prepare(self.model)
        history = self._fit() if self.parameters else History(val_mse=self.vali())
        if not math.isfinite(history.val_mse):
            raise InputError(
                "training diverged in its first epoch: the loss is not finite, so nothing was "
                "saved. Lower --learning_rate, or look for extreme values in the data."
            )
        history.seconds = time.perf_counter() - started
        return history

    def _prepare(self, model: nn.Module) -> None:
        if not callable(prepare := getattr(model, "prepare", None)):
            return
        parts = (self.data.scaled(self.data.borders.rows(part)) for part in ("train", "val"))
        clock, steps = {}, self.data.clock(slice(self.data.borders.val))
        if steps is not None and "clock" in inspect.signature(prepare).parameters:
            clock["clock"] = torch.from_numpy(steps).to(self.device)
        prepare(*(torch.from_numpy(rows).to(self.device) for rows in parts), **clock)

    def _fit(self) -> History:
        trainer = Trainer(self)
        if trainer.bfloat16:
            self.precision = "bf16"
            print("Training in bfloat16. --precision fp32 turns that off.")
        return trainer.fit(self.vali)

    @torch.no_grad()
    def vali(self) -> float:
        """The validation MSE, in scaled units. Every window counts once."""
        self.model.eval()
        windows = self.validation
        own = team.own_part(torch.arange(len(windows)))
        errors = [
            F.mse_loss(*self.forecast(batch)).item() * len(batch.target)
            for batch in self._batches(windows, own, "Validation")
        ]
        return team.total(sum(errors), self.device) / len(windows)

    @torch.no_grad()
    def test(self, keep: Callable[[Tensor, Tensor], None] | None = None) -> Scores:
        """Score every test window. `keep` is handed each batch's scaled forecast and target."""
        self.model.eval()
        windows, units = self.windows("test"), self.units(inverse=self.config.inverse)
        naive = self._naive_models()
        model = Errors(len(windows), self.config.pred_len, units, by_step=True)
        baselines = {name: Errors(len(windows), self.config.pred_len, units) for name in naive}
        relative, examples = RelativeErrors(units), Examples(windows, self.units(inverse=True))
        for batch in self._batches(windows, torch.arange(len(windows)), "Test"):
            seen, target = batch.x_enc[..., self.targets], batch.target[..., self.targets]
            for name, baseline in naive.items():  # first, since a model may write to its input
                baselines[name].add(baseline(seen), target)
            forecast, _ = self.forecast(batch)
            model.add(forecast, target)
            relative.add(forecast, target)
            examples.add(forecast)
            if keep:
                keep(forecast, target)
        if not math.isfinite(model.mse + baselines["naive"].mse):
            raise InputError("the test error is not finite. Look for extreme values in the data.")
        return Scores(model, baselines, relative, examples)

    def _naive_models(self) -> dict[str, nn.Module]:
        """The same for every run on this data, whatever its own `--cycle`."""
        configs = ModelConfigs(self.config, cycle=daily_cycle(self.data))
        seasonal = SeasonalNaive(configs).to(self.device)
        self._prepare(seasonal)
        return {"naive": Naive(configs), "seasonal": seasonal}

    def units(self, *, inverse: bool) -> Scaler:
        """What takes the forecast channels from scaled units to the file's, or leaves them."""
        mean, scale = self.data.scaler.mean[self.targets], self.data.scaler.scale[self.targets]
        return Scaler(mean, scale) if inverse else Scaler(np.zeros_like(mean), np.ones_like(scale))

    def _batches(self, windows: Windows, starts: Tensor, title: str) -> Iterator[Batch]:
        batches = starts.to(self.device).split(self.evaluation_size) if len(starts) else ()
        with ExitStack() as held:
            for module in self.model.modules():
                if isinstance(module, ChannelGraph):
                    held.enter_context(module.graph_held())
            yield from map(windows.batch, progress(batches, title))
