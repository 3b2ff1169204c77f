"""Train, validate and test a forecaster. Nothing here reads or writes a file."""

import math
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from data_provider.errors import InputError
from data_provider.scaler import Scaler
from data_provider.windows import Batch, Windows
from exp.config.model_view import ModelConfigs
from exp.data import daily_cycle
from exp.examples import Examples
from exp.exp_basic import Exp_Basic
from exp.metrics import Errors, RelativeErrors
from exp.training.history import History
from exp.training.losses import LOSSES
from exp.training.schedules import learning_rate
from models.Naive import Model as Naive
from models.SeasonalNaive import Model as SeasonalNaive

# Of a batch on a CPU, at most. For a larger one, the allocator maps fresh pages at every step.
EVALUATION_ELEMENTS = 1 << 22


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
        if callable(prepare := getattr(model, "prepare", None)):
            parts = (self.data.scaled(self.data.borders.rows(part)) for part in ("train", "val"))
            prepare(*(torch.from_numpy(rows).to(self.device) for rows in parts))

    def _fit(self) -> History:
        config, history = self.config, History()
        windows = self.windows("train")
        fused = all(parameter.is_floating_point() for parameter in self.parameters)  # not complex
        optimizer = torch.optim.Adam(self.parameters, fused=fused)
        # A generator of its own gives every model the same windows in the same order.
        shuffle = torch.Generator().manual_seed(config.seed)
        drawn = math.ceil(len(windows) * config.epoch_fraction)
        best = self.model.state_dict()
        for epoch in range(config.train_epochs):
            starts = torch.randperm(len(windows), generator=shuffle)[:drawn]
            train_loss = self._train_epoch(epoch, windows, starts, optimizer)
            val_mse = self.vali()
            if is_best := history.add(train_loss, val_mse):
                best = deepcopy(self.model.state_dict())
            print(
                f"Epoch {epoch + 1}/{config.train_epochs}: train loss {train_loss:.4f}, "
                f"validation MSE {val_mse:.4f}{' (best)' * is_best}"
            )
            if history.should_stop(config.patience):
                break
        self.model.load_state_dict(best)
        return history

    def _train_epoch(
        self, epoch: int, windows: Windows, starts: Tensor, optimizer: torch.optim.Optimizer
    ) -> float:
        self.model.train()
        steps = math.ceil(len(starts) / self.config.batch_size)
        total = torch.zeros((), device=self.device)  # read once, so that a GPU never waits
        for step, batch in enumerate(self._batches(windows, f"Epoch {epoch + 1}", starts)):
            optimizer.param_groups[0]["lr"] = learning_rate(self.config, epoch, step / steps)
            with torch.autocast("cuda", torch.bfloat16, enabled=self.amp):
                forecast, target = self.forecast(batch)
            loss = LOSSES[self.config.loss](forecast, target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach() * len(target)
        return total.item() / len(starts)

    @torch.no_grad()
    def vali(self) -> float:
        """The validation MSE, in scaled units. Every window weighs the same."""
        self.model.eval()
        errors = Errors(len(self._validation), self.config.pred_len, self.units(inverse=False))
        for batch in self._batches(self._validation, "Validation"):
            errors.add(*self.forecast(batch))
        return errors.mse

    @torch.no_grad()
    def test(self, keep: Callable[[Tensor, Tensor], None] | None = None) -> Scores:
        """Score every test window. `keep` is handed each batch's scaled forecast and target."""
        self.model.eval()
        windows, units = self.windows("test"), self.units(inverse=self.config.inverse)
        naive = self._naive_models()
        model = Errors(len(windows), self.config.pred_len, units)
        baselines = {name: Errors(len(windows), self.config.pred_len, units) for name in naive}
        relative, examples = RelativeErrors(units), Examples(windows, self.units(inverse=True))
        for batch in self._batches(windows, "Test"):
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

    @cached_property
    def _validation(self) -> Windows:
        return self.windows("val")

    def _batches(
        self, windows: Windows, title: str, starts: Tensor | None = None
    ) -> Iterator[Batch]:
        size = self.config.batch_size
        if not self.model.training and self.device.type == "cpu":
            window = (windows.seq_len + windows.pred_len) * windows.values.shape[1]
            size = max(1, min(size, EVALUATION_ELEMENTS // window))
        total = math.ceil(len(windows if starts is None else starts) / size)
        # disable=None shows the bar on a terminal only.
        with tqdm(windows.batches(size, starts), title, total, leave=False, disable=None) as bar:
            yield from bar
