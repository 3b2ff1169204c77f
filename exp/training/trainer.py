"""The training loop."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict

import torch
from torch import Tensor

from data_provider.errors import InputError
from exp.device import random_state, set_random_state
from exp.exp_basic import Exp_Basic
from exp.metrics import observed_shares, without_missing
from exp.training import team
from exp.training.average import Average
from exp.training.bookmark import Bookmark, State
from exp.training.history import History
from exp.training.losses import LOSSES
from exp.training.optimizer import Adam
from exp.training.precision import wants_bfloat16
from exp.training.schedules import learning_rate
from exp.tslib.bridge import checkout_errors


class Trainer:
    """Trains on the windows within `rows`. It goes on from `bookmark`, and keeps that current."""

    def __init__(self, exp: Exp_Basic, rows: slice, bookmark: Bookmark | None = None) -> None:
        self.exp, self.config, self.bookmark = exp, exp.config, bookmark
        self.started, self.earlier_seconds = time.perf_counter(), 0.0
        self.windows = exp.windows_in(rows)
        self.starts = torch.from_numpy(
            exp.data.scored_starts(rows, *exp.config.lengths, exp.targets)
        )
        self.shares = observed_shares(self.windows, exp.targets)
        state = team.from_leader(bookmark and bookmark.read())
        self.bfloat16 = state["bfloat16"] if state else wants_bfloat16(exp, self._try_step)
        if self.bfloat16:
            exp.precision = "bf16"
            exp.say("Training in bfloat16. --precision fp32 turns that off.")
        self.model = team.in_step(exp.model, has_idle_parameters=not exp.is_streamlined)
        if exp.config.dropout:  # without it, shared noise makes the team train as one process does
            team.draw_apart(exp.config.seed)
        self.optimizer = Adam(exp.parameters)
        self.drawn = math.ceil(len(self.starts) * self.config.epoch_fraction)
        steps = self.config.train_epochs * math.ceil(self.drawn / self.config.batch_size)
        self.average = Average(exp.parameters, self.config.average * steps)
        # A generator of its own gives every model the same windows in the same order.
        self.shuffle = torch.Generator().manual_seed(self.config.seed)
        self.epoch, self.history, self.best = 0, History(), deepcopy(exp.model.state_dict())
        if state:
            self._resume(state)

    def fit(self, validate: Callable[[], float]) -> History:
        """Leaves the model with the weights of its best epoch."""
        config, model, history = self.config, self.exp.model, self.history
        if not self.epoch and getattr(model, "starts_fitted", False):  # training has to beat that
            history.val_mse = validate()
            self.exp.say(f"Fitted start: validation MSE {history.val_mse:.4f}")
        while self.epoch < config.train_epochs and not history.should_stop(config.patience):
            train_loss = self._train_epoch()
            with self.average.applied():
                val_mse = validate()
                if is_best := history.add(train_loss, val_mse, getattr(model, "start_margin", 0)):
                    self.best = deepcopy(model.state_dict())
            if not history.diverged:
                self._save()
            self.exp.say(
                f"Epoch {self.epoch}/{config.train_epochs}: train loss {train_loss:.4f}, "
                f"validation MSE {val_mse:.4f}{' (best)' * is_best}"
            )
        model.load_state_dict(self.best)
        return history

    def refit(self, epochs: int) -> None:
        """With no rows left to validate on, the last epoch counts."""
        while self.epoch < epochs:
            if not math.isfinite(train_loss := self._train_epoch()):
                raise InputError("the refit diverged. Lower --learning_rate, or remove --refit.")
            with self.average.applied():
                self.best = deepcopy(self.exp.model.state_dict())
            self._save()
            self.exp.say(f"Refit epoch {self.epoch}/{epochs}: train loss {train_loss:.4f}")
        self.exp.model.load_state_dict(self.best)

    def _train_epoch(self) -> float:
        self.model.train()
        order = torch.randperm(len(self.starts), generator=self.shuffle)[: self.drawn]
        batches = self.starts[order].to(self.exp.device).split(self.config.batch_size)
        total = torch.zeros((), device=self.exp.device)  # read once, so that a GPU never waits
        for step, batch in enumerate(self.exp.progress(batches, f"Epoch {self.epoch + 1}")):
            own = team.own_part(batch)
            # A process that got no window still takes the step, with no weight.
            loss = self._loss(self.model, own if len(own) else batch[:1], self.bfloat16)
            if self.shares is not None:  # a mean over the targets that are there
                loss = loss / self.shares[batch].mean()
            weight = len(own) * team.size() / len(batch)
            with checkout_errors(self.config, in_backward=True):
                (loss if weight == 1 else loss * weight).backward()
            self.optimizer.step(learning_rate(self.config, self.epoch, step / len(batches)))
            self.average.update()
            total.add_(loss.detach(), alpha=len(own))
        team.share_buffers(self.exp.model)
        self.epoch += 1
        return team.total(total.item(), self.exp.device) / self.drawn

    def _loss(self, model: torch.nn.Module, starts: Tensor, bfloat16: bool) -> Tensor:
        batch, device = self.windows.batch(starts), self.exp.device.type
        with torch.autocast(device, torch.bfloat16) if bfloat16 else nullcontext():
            forecast, target = self.exp.forecast(batch, model)
        if self.windows.truth is not None:
            forecast, target = without_missing(forecast, target)
        return LOSSES[self.config.loss](forecast, target)

    def _try_step(self, model: torch.nn.Module, bfloat16: bool) -> None:
        count = min(math.ceil(self.config.batch_size / team.size()), len(self.windows))
        loss = self._loss(model, torch.arange(count, device=self.exp.device), bfloat16)
        loss.backward()
        loss.item()  # waits for a GPU

    def _save(self) -> None:
        """All that the next epoch depends on."""
        random = team.gathered(random_state(self.exp.device))
        if self.bookmark:
            self.bookmark.write(
                {
                    "epoch": self.epoch,
                    "seconds": self.earlier_seconds + time.perf_counter() - self.started,
                    "history": asdict(self.history),
                    "bfloat16": self.bfloat16,
                    "weights": self.exp.model.state_dict(),
                    "best": self.best,
                    "tensors": [*self.optimizer.state(), *self.average.state()],
                    "shuffle": self.shuffle.get_state(),
                    "random": random,
                }
            )

    def _resume(self, state: State) -> None:
        self.epoch, self.earlier_seconds = state["epoch"], state["seconds"]
        self.history, self.best = History(**state["history"]), state["best"]
        self.exp.model.load_state_dict(state["weights"])
        own = [*self.optimizer.state(), *self.average.state()]
        for tensor, stored in zip(own, state["tensors"], strict=True):
            tensor.copy_(stored)
        self.shuffle.set_state(state["shuffle"])
        set_random_state(state["random"][team.rank()], self.exp.device)
        self.exp.say(f"Going on after epoch {self.epoch}, where the last run of this stopped.")
