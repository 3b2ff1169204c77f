"""Learning-rate schedules. TSlib's change once an epoch; one-cycle changes at every step."""

import math

from exp.config.options import TrainingOptions

# From this many finished epochs on, type2 uses this rate, whatever the initial one was.
TYPE2 = {2: 5e-5, 4: 1e-5, 6: 5e-6, 8: 1e-6, 10: 5e-7, 15: 1e-7, 20: 5e-8}
WARM_UP_SHARE = 0.3
WARM_UP_START = 0.04


def learning_rate(options: TrainingOptions, epoch: int, within: float) -> float:
    """The rate after `epoch` finished epochs and the share `within` of the next."""
    rate = options.learning_rate
    match options.lradj:
        case "type1":
            return rate * 0.5 ** max(epoch - 1, 0)
        case "type2":
            return next((TYPE2[start] for start in reversed(TYPE2) if epoch >= start), rate)
        case "type3":
            return rate * 0.9 ** max(epoch - 3, 0)
        case "cosine":
            return _ease(rate, 0, epoch / options.train_epochs)
        case "onecycle":
            done = (epoch + within) / options.train_epochs
            if done < WARM_UP_SHARE:
                return _ease(rate * WARM_UP_START, rate, done / WARM_UP_SHARE)
            return _ease(rate, 0, (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))
    return rate


def _ease(start: float, end: float, done: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * done)) / 2
