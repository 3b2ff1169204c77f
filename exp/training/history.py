"""What training went through, and when to stop it."""

import math
from dataclasses import dataclass, field


@dataclass
class History:
    """Plain data, since checkpoints and results store it."""

    train_loss: list[float] = field(default_factory=list)  # by epoch
    val_curve: list[float] = field(default_factory=list)  # validation MSE by epoch
    val_mse: float = math.inf  # of the best epoch
    best_epoch: int = 0  # counted from 1; 0 is a fitted start
    diverged: bool = False
    seconds: float = 0.0
    precision: str = "fp32"

    def add(self, train_loss: float, val_mse: float, start_margin: float = 0) -> bool:
        """Note an epoch, and say whether it is the best so far. One that diverged never is.

        To replace a fitted start, it has to be better by the share `start_margin`.
        """
        if not (math.isfinite(train_loss) and math.isfinite(val_mse)):
            self.diverged = True
            return False
        self.train_loss.append(train_loss)
        self.val_curve.append(val_mse)
        if is_best := val_mse <= self.val_mse * (1 if self.best_epoch else 1 - start_margin):
            self.val_mse, self.best_epoch = val_mse, len(self.val_curve)
        return is_best

    def should_stop(self, patience: int) -> bool:
        return self.diverged or len(self.val_curve) - self.best_epoch >= patience
