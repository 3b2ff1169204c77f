"""The training loop."""

import math
import time
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Protocol

import torch
from torch import Tensor

from data_provider.errors import InputError
from data_provider.log import log
from data_provider.origins import Origins
from data_provider.windows import Windows
from exp.config.options import FORECAST_TASK, TrainingOptions
from exp.training import distributed
from exp.training.augment import augmented
from exp.training.average import Average
from exp.training.device import random_state, set_random_state
from exp.training.history import History, Scores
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
def validate(network: Network, windows: Windows) -> Scores:
    """In scaled units. Every target that is not missing counts alike.

    The loss is the one that is trained, except under TSlib's protocol, which validates on MSE.
    """
    config, lacks = network.config, windows.lacks_targets
    is_own = config.task_name == FORECAST_TASK or config.gives_quantiles
    sums, count = dict.fromkeys(["MSE", config.loss if is_own else "MSE"], 0.0), 0.0
    for batch in network.batches(
        windows, "Validation", distributed.shard(torch.arange(len(windows)))
    ):
        prediction = network.forecast(batch)
        target = prediction.target
        for name in sums:
            sums[name] += network.loss(prediction, name, lacks_targets=lacks).item() * len(target)
        count += (1 - target.isnan().sum().item() / target.numel() if lacks else 1) * len(target)
    count, *totals = (distributed.total(n, network.device) for n in (count, *sums.values()))
    return Scores(totals[0] / count, totals[-1] / count, [*sums][-1])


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
        self.chances = _chances(windows.origins, options.recency)[self.scored]
        state = distributed.from_leader(resume and resume.read())
        self.bfloat16 = state["bfloat16"] if state else wants_bfloat16(network, options, windows)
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
            history.start(scores := validate(self.network, validation))
            log.info(f"Fitted start: {scores}")
        while self._goes_on(options.train_epochs) and not history.should_stop(options.patience):
            train_loss = self._train_epoch()
            with self.average.applied():
                scores = validate(self.network, validation)
                if is_best := history.add(train_loss, scores, getattr(model, "start_margin", 0)):
                    self.best = deepcopy(model.state_dict())
            if not history.diverged:
                self._save()
            log.info(
                f"Epoch {self.epoch}/{options.train_epochs}: train loss {train_loss:.4f}, "
                f"{scores}{' (best)' * is_best}"
            )
        model.load_state_dict(self.best)
        return history

    def refit(self, epochs: int) -> None:
        """With no rows left to validate on, the last epoch counts."""
        while self._goes_on(epochs):
            if not math.isfinite(train_loss := self._train_epoch()):
                raise InputError("the refit diverged. Lower --learning_rate, or add --no_refit.")
            with self.average.applied():
                self.best = deepcopy(self.network.model.state_dict())
            self._save()
            log.info(f"Refit epoch {self.epoch}/{epochs}: train loss {train_loss:.4f}")
        self.network.model.load_state_dict(self.best)

    def _goes_on(self, epochs: int) -> bool:
        if self.epoch >= epochs:
            return False
        if is_late := bool(self.epoch) and self._is_out_of_time():
            log.info(f"Stopped by --time_limit, after epoch {self.epoch}.")
        return not is_late

    def _is_out_of_time(self) -> bool:
        """All processes give the same answer."""
        limit = self.options.time_limit
        return limit is not None and bool(
            distributed.total(self.seconds >= limit, self.network.device)
        )

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.perf_counter() - self.started

    def _train_epoch(self) -> float:
        self.model.train()
        if self.options.recency:
            order = torch.multinomial(self.chances, self.drawn, True, generator=self.shuffle)
        else:
            order = torch.randperm(len(self.scored), generator=self.shuffle)[: self.drawn]
        batches = self.scored[order].to(self.network.device).split(self.options.batch_size)
        total = torch.zeros((), device=self.network.device)  # read once, so that a GPU never waits
        for step, batch in enumerate(progress(batches, f"Epoch {self.epoch + 1}")):
            total += self._backward(batch)
            self.optimizer.step(learning_rate(self.options, self.epoch, step / len(batches)))
            self.average.update()
            if self._is_out_of_time():
                break
        distributed.share_buffers(self.network.model)
        self.epoch += 1
        windows = sum(map(len, batches[: step + 1]))
        return distributed.total(total.item(), self.network.device) / windows

    def _backward(self, batch: Tensor) -> Tensor:
        """Gives the sum of the losses of this process's windows."""
        own = distributed.shard(batch)
        # A process that got no window still takes the step, with no weight.
        loss = self._loss(own if len(own) else batch[:1])
        if self.shares is not None:  # a mean over the targets that are there
            loss = loss / self.shares[batch].mean()
        weight = len(own) * distributed.size() / len(batch)
        with checkout_errors(self.network.source, in_backward=True):
            (loss if weight == 1 else loss * weight).backward()
        return loss.detach() * len(own)

    def _loss(self, chosen: Tensor) -> Tensor:
        batch, device = self.windows.batch(chosen), self.network.device.type
        if self.options.augment:
            batch = augmented(batch, self.options.augment)
        with torch.autocast(device, torch.bfloat16) if self.bfloat16 else nullcontext():
            prediction = self.network.forecast(batch, self.model)
        lacks = self.windows.lacks_targets
        return self.network.loss(prediction, self.options.loss, lacks_targets=lacks)

    def _save(self) -> None:
        """All that the next epoch depends on."""
        random = distributed.gathered(random_state(self.network.device))
        if self.resume:
            self.resume.write(
                {
                    "epoch": self.epoch,
                    "seconds": self.seconds,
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


def _chances(origins: Origins, recency: float) -> Tensor:
    """Of each window, to be drawn. A series counts as the root of its length."""
    length = torch.from_numpy(origins.until[origins.series])
    return (recency * torch.from_numpy(origins.rows) / length).exp() / length.sqrt()
