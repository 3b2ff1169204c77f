"""The training loop."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy

import torch
from torch import Tensor

from exp.exp_basic import Exp_Basic, progress
from exp.training import team
from exp.training.average import Average
from exp.training.history import History
from exp.training.losses import LOSSES
from exp.training.optimizer import Adam
from exp.training.precision import wants_bfloat16
from exp.training.schedules import learning_rate
from exp.tslib.bridge import checkout_errors


class Trainer:
    def __init__(self, exp: Exp_Basic) -> None:
        self.exp, self.config, self.windows = exp, exp.config, exp.windows("train")
        self.bfloat16 = wants_bfloat16(exp, self._try_step)
        self.model = team.in_step(exp.model, has_idle_parameters=not exp.is_streamlined)
        if exp.config.dropout:  # without it, shared noise makes the team train as one process does
            team.draw_apart(exp.config.seed)
        self.optimizer = Adam(exp.parameters)
        self.drawn = math.ceil(len(self.windows) * self.config.epoch_fraction)
        steps = self.config.train_epochs * math.ceil(self.drawn / self.config.batch_size)
        self.average = Average(exp.parameters, self.config.average * steps)

    def fit(self, validate: Callable[[], float]) -> History:
        """Leaves the model with the weights of its best epoch."""
        config, model, history = self.config, self.exp.model, History()
        # A generator of its own gives every model the same windows in the same order.
        shuffle = torch.Generator().manual_seed(config.seed)
        best = deepcopy(model.state_dict())
        if getattr(model, "starts_fitted", False):  # training has to do better than that
            history.val_mse = validate()
            print(f"Fitted start: validation MSE {history.val_mse:.4f}")
        for epoch in range(config.train_epochs):
            starts = torch.randperm(len(self.windows), generator=shuffle)[: self.drawn]
            train_loss = self._train_epoch(epoch, starts.to(self.exp.device))
            team.share_buffers(model)
            with self.average.applied():
                val_mse = validate()
                if is_best := history.add(train_loss, val_mse, getattr(model, "start_margin", 0)):
                    best = deepcopy(model.state_dict())
            print(
                f"Epoch {epoch + 1}/{config.train_epochs}: train loss {train_loss:.4f}, "
                f"validation MSE {val_mse:.4f}{' (best)' * is_best}"
            )
            if history.should_stop(config.patience):
                break
        model.load_state_dict(best)
        return history

    def _train_epoch(self, epoch: int, starts: Tensor) -> float:
        self.model.train()
        batches = starts.split(self.config.batch_size)
        total = torch.zeros((), device=starts.device)  # read once, so that a GPU never waits
        for step, batch in enumerate(progress(batches, f"Epoch {epoch + 1}")):
            own = team.own_part(batch)
            # A process that got no window still takes the step, with no weight.
            loss = self._loss(self.model, own if len(own) else batch[:1], self.bfloat16)
            weight = len(own) * team.size() / len(batch)
            with checkout_errors(self.config, in_backward=True):
                (loss if weight == 1 else loss * weight).backward()
            self.optimizer.step(learning_rate(self.config, epoch, step / len(batches)))
            self.average.update()
            total.add_(loss.detach(), alpha=len(own))
        return team.total(total.item(), self.exp.device) / len(starts)

    def _loss(self, model: torch.nn.Module, starts: Tensor, bfloat16: bool) -> Tensor:
        batch, device = self.windows.batch(starts), self.exp.device.type
        with torch.autocast(device, torch.bfloat16) if bfloat16 else nullcontext():
            forecast, target = self.exp.forecast(batch, model)
        return LOSSES[self.config.loss](forecast, target)

    def _try_step(self, model: torch.nn.Module, bfloat16: bool) -> None:
        count = min(math.ceil(self.config.batch_size / team.size()), len(self.windows))
        loss = self._loss(model, torch.arange(count, device=self.exp.device), bfloat16)
        loss.backward()
        loss.item()  # waits for a GPU
