"""What training went through, and when to stop it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple


class Scores(NamedTuple):
    """On the validation rows."""

    mse: float
    loss: float  # that chooses the epoch
    name: str  # of that loss

    def __str__(self) -> str:
        loss = f"{self.name} loss {self.loss:.4f}, " * (self.name != "MSE")
        return f"validation {loss}MSE {self.mse:.4f}"


@dataclass
class History:
    """Plain data, since checkpoints and results store it."""

    train_loss: list[float] = field(default_factory=list)  # by epoch
    val_curve: list[float] = field(default_factory=list)  # validation MSE by epoch
    loss_curve: list[float] = field(default_factory=list)  # validation loss by epoch
    val_mse: float = math.inf  # of the best epoch
    val_loss: float = math.inf
    best_epoch: int = 0  # counted from 1; 0 is a fitted start
    diverged: bool = False
    seconds: float = 0.0
    precision: str = "fp32"

    def start(self, scores: Scores) -> None:
        self.val_mse, self.val_loss = scores[:2]

    def add(self, train_loss: float, scores: Scores, start_margin: float = 0) -> bool:
        """Note an epoch, and say whether it is the best so far. One that diverged never is.

        To replace a fitted start, it has to be better by the share `start_margin`.
        """
        if not math.isfinite(train_loss + scores.mse + scores.loss):
            self.diverged = True
            return False
        self.train_loss.append(train_loss)
        self.val_curve.append(scores.mse)
        self.loss_curve.append(scores.loss)
        if is_best := scores.loss <= self.val_loss * (1 if self.best_epoch else 1 - start_margin):
            self.start(scores)
            self.best_epoch = len(self.val_curve)
        return is_best

    def last_within(self, share: float) -> int:
        """The last epoch whose loss lies within this share of the best, or else 0."""
        limit = self.val_loss * (1 + share)
        return max((i for i, loss in enumerate(self.loss_curve, 1) if loss <= limit), default=0)

    def should_stop(self, patience: int) -> bool:
        """Only epochs are compared, since a network that is behind its start may still learn."""
        curve = self.loss_curve
        return self.diverged or (bool(curve) and min(curve[-patience:]) > min(curve))
