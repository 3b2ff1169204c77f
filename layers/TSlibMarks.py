"""TSlib gives a model no clock. Its time marks stand in."""

import torch
from torch import Tensor


def hours(past: Tensor | None, future: Tensor | None, H: int, embed: str) -> Tensor | None:
    """`[B, L + H]`: the hour of each step, if the encoder's and the decoder's marks have it."""
    if past is None or future is None or past.shape[-1] < 4:
        return None
    marks = torch.cat([past, future[:, -H:]], dim=1)
    hour = (marks[..., -4] + 0.5) * 23 if embed == "timeF" else marks[..., 3]
    return hour.round().long()
