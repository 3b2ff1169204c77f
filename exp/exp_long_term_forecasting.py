"""Train, validate and test a forecaster. Nothing here reads or writes a file."""

import math
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from data_provider.errors import InputError
from data_provider.scaler import Scaler
from data_provider.windows import Batch, Windows
from exp.exp_basic import Exp_Basic
from exp.metrics import Errors, RelativeErrors
from exp.training.history import History
from exp.training.losses import LOSSES
from exp.training.schedules import learning_rate

# Of a batch on a CPU, at most. For a larger one, the allocator maps fresh pages at every step.
EVALUATION_ELEMENTS = 1 << 22


class Scores(NamedTuple):
    model: Errors
    naive: Errors  # of repeating the last value
    relative: RelativeErrors


class Exp_Long_Term_Forecast(Exp_Basic):
    def train(self) -> History:
        """Fit the model, and leave it with the weights of its best epoch."""
        started = time.perf_counter()
        if callable(prepare := getattr(self.model, "prepare", None)):
            rows = self.data.borders.rows
            prepare(*(self.data.scaled(r).to(self.device) for r in (rows("train"), rows("val"))))
        history = self._fit() if self.parameters else History(val_mse=self.vali())
        if not math.isfinite(history.val_mse):
            raise InputError(
                "training diverged in its first epoch: the loss is not finite, so nothing was "
                "saved. Lower --learning_rate, or look for extreme values in the data."
            )
        history.seconds = time.perf_counter() - started
        return history

    def _fit(self) -> History:
        config, history = self.config, History()
        windows = self.windows("train")
        optimizer = torch.optim.Adam(self.parameters, fused=True)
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
        model, naive = (Errors(len(windows), self.config.pred_len, units) for _ in range(2))
        relative = RelativeErrors(units)
        for batch in self._batches(windows, "Test"):
            forecast, target = self.forecast(batch)
            model.add(forecast, target)
            relative.add(forecast, target)
            naive.add(batch.x_enc[:, -1:, self.targets], target)
            if keep:
                keep(forecast, target)
        if not math.isfinite(model.mse + naive.mse):
            raise InputError("the test error is not finite. Look for extreme values in the data.")
        return Scores(model, naive, relative)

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
