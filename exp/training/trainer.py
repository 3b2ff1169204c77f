"""The training loop."""

import math
import time
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from data_provider.errors import InputError
from data_provider.log import log
from data_provider.windows import Windows
from exp.config.options import TrainingOptions
from exp.training import distributed
from exp.training.average import Average
from exp.training.device import random_state, set_random_state
from exp.training.history import History
from exp.training.losses import LOSSES, without_missing
from exp.training.network import Network, progress
from exp.training.optimizer import Adam
from exp.training.precision import wants_bfloat16
from exp.training.schedules import learning_rate
from exp.training.tslib.bridge import checkout_errors

State = dict[str, Any]


class Resumable(Protocol):
    """Keeps the state after the last finished epoch."""

    def read(self) -> State | None: ...

    def write(self, state: State) -> None: ...


@torch.no_grad()
def validate(network: Network, windows: Windows) -> float:
    """The MSE, in scaled units. Every target that is not missing counts alike."""
    errors, count = 0.0, 0.0
    for batch in network.batches(
        windows, "Validation", distributed.shard(torch.arange(len(windows)))
    ):
        forecast, target = network.forecast(batch)
        share = 1.0
        if windows.lacks_targets:
            share = 1 - target.isnan().sum().item() / target.numel()
            forecast, target = without_missing(forecast, target)
        errors += F.mse_loss(forecast, target).item() * len(target)
        count += share * len(target)
    return distributed.total(errors, network.device) / distributed.total(count, network.device)


class Trainer:
    """Trains on `windows`. It goes on from `resume`, and keeps that current."""

    def __init__(
        self, network: Network, windows: Windows, options: TrainingOptions, resume: Resumable | None
    ) -> None:
        self.network, self.windows, self.options, self.resume = network, windows, options, resume
        self.started, self.earlier_seconds = time.perf_counter(), 0.0
        self.shares, self.scored = None, torch.arange(len(windows))
        if windows.lacks_targets:
            shares = windows.observed(network.targets)[0]
            self.shares, self.scored = shares.float().to(network.device), self.scored[shares > 0]
        state = distributed.from_leader(resume and resume.read())
        self.bfloat16 = (
            state["bfloat16"] if state else wants_bfloat16(network, options, self._try_step)
        )
        if self.bfloat16:
            log.info("Training in bfloat16. --precision fp32 turns that off.")
        idle = not network.is_streamlined
        self.model = distributed.wrap_ddp(network.model, has_idle_parameters=idle)
        # Each rank needs dropout masks of its own. Without dropout, one seed gives all one graph.
        if network.config.dropout:
            distributed.draw_apart(network.config.seed)
        self.optimizer = Adam(network.parameters)
        self.drawn = math.ceil(len(self.scored) * self.options.epoch_fraction)
        steps = self.options.train_epochs * math.ceil(self.drawn / self.options.batch_size)
        self.average = Average(network.parameters, self.options.average * steps)
        # A generator of its own gives every model the same windows in the same order.
        self.shuffle = torch.Generator().manual_seed(network.config.seed)
        self.epoch, self.history, self.best = 0, History(), deepcopy(network.model.state_dict())
        if state:
            self._resume(state)

    def fit(self, validation: Windows) -> History:
        """Leaves the model with the weights of its best epoch."""
        options, model, history = self.options, self.network.model, self.history
        if not self.epoch and getattr(model, "starts_fitted", False):  # training has to beat that
            history.val_mse = validate(self.network, validation)
            log.info(f"Fitted start: validation MSE {history.val_mse:.4f}")
        while self.epoch < options.train_epochs and not history.should_stop(options.patience):
            train_loss = self._train_epoch()
            with self.average.applied():
                val_mse = validate(self.network, validation)
                if is_best := history.add(train_loss, val_mse, getattr(model, "start_margin", 0)):
                    self.best = deepcopy(model.state_dict())
            if not history.diverged:
                self._save()
            log.info(
                f"Epoch {self.epoch}/{options.train_epochs}: train loss {train_loss:.4f}, "
                f"validation MSE {val_mse:.4f}{' (best)' * is_best}"
            )
        model.load_state_dict(self.best)
        return history

    def refit(self, epochs: int) -> None:
        """With no rows left to validate on, the last epoch counts."""
        while self.epoch < epochs:
            if not math.isfinite(train_loss := self._train_epoch()):
                raise InputError("the refit diverged. Lower --learning_rate, or add --no_refit.")
            with self.average.applied():
                self.best = deepcopy(self.network.model.state_dict())
            self._save()
            log.info(f"Refit epoch {self.epoch}/{epochs}: train loss {train_loss:.4f}")
        self.network.model.load_state_dict(self.best)

    def _train_epoch(self) -> float:
        self.model.train()
        order = torch.randperm(len(self.scored), generator=self.shuffle)[: self.drawn]
        batches = self.scored[order].to(self.network.device).split(self.options.batch_size)
        total = torch.zeros((), device=self.network.device)  # read once, so that a GPU never waits
        for step, batch in enumerate(progress(batches, f"Epoch {self.epoch + 1}")):
            own = distributed.shard(batch)
            # A process that got no window still takes the step, with no weight.
            loss = self._loss(self.model, own if len(own) else batch[:1], self.bfloat16)
            if self.shares is not None:  # a mean over the targets that are there
                loss = loss / self.shares[batch].mean()
            weight = len(own) * distributed.size() / len(batch)
            with checkout_errors(self.network.source, in_backward=True):
                (loss if weight == 1 else loss * weight).backward()
            self.optimizer.step(learning_rate(self.options, self.epoch, step / len(batches)))
            self.average.update()
            total.add_(loss.detach(), alpha=len(own))
        distributed.share_buffers(self.network.model)
        self.epoch += 1
        return distributed.total(total.item(), self.network.device) / self.drawn

    def _loss(self, model: torch.nn.Module, chosen: Tensor, bfloat16: bool) -> Tensor:
        batch, device = self.windows.batch(chosen), self.network.device.type
        with torch.autocast(device, torch.bfloat16) if bfloat16 else nullcontext():
            forecast, target = self.network.forecast(batch, model)
        if self.windows.lacks_targets:
            forecast, target = without_missing(forecast, target)
        return LOSSES[self.options.loss](forecast, target)

    def _try_step(self, model: torch.nn.Module, bfloat16: bool) -> None:
        count = min(math.ceil(self.options.batch_size / distributed.size()), len(self.windows))
        loss = self._loss(model, torch.arange(count, device=self.network.device), bfloat16)
        loss.backward()
        loss.item()  # waits for a GPU

    def _save(self) -> None:
        """All that the next epoch depends on."""
        random = distributed.gathered(random_state(self.network.device))
        if self.resume:
            self.resume.write(
                {
                    "epoch": self.epoch,
                    "seconds": self.earlier_seconds + time.perf_counter() - self.started,
                    "history": asdict(self.history),
                    "bfloat16": self.bfloat16,
                    "weights": self.network.model.state_dict(),
                    "best": self.best,
                    "tensors": [*self.optimizer.state(), *self.average.state()],
                    "shuffle": self.shuffle.get_state(),
                    "random": random,
                }
            )

    def _resume(self, state: State) -> None:
        self.epoch, self.earlier_seconds = state["epoch"], state["seconds"]
        self.history, self.best = History(**state["history"]), state["best"]
        self.network.model.load_state_dict(state["weights"])
        own = [*self.optimizer.state(), *self.average.state()]
        for tensor, stored in zip(own, state["tensors"], strict=True):
            tensor.copy_(stored)
        self.shuffle.set_state(state["shuffle"])
        set_random_state(state["random"][distributed.rank()], self.network.device)
        log.info(f"Going on after epoch {self.epoch}, where the last run of this stopped.")
