"""What the quantile form is shown of a window. Nothing here is learned.

Every number is relative to the window's own level, spread or noise, and large ones are squashed.
Time is the first axis, and R = B·T counts the series that are forecast.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from layers.SimpleRules import Rules

HARMONICS = 3
KNEE = 2.0  # up to about this size, squashing leaves a number as it is


class View(NamedTuple):
    lines: Tensor  # [N·P, series, views]: to be cut into patches
    steps: Tensor  # [H, R, features]
    summary: Tensor  # [R, features]


class Views(nn.Module):
    def __init__(
        self, seq_len: int, pred_len: int, seasons: Sequence[int], past: int, ahead: int
    ) -> None:
        """Patches cover `past` steps before the origin and `ahead` steps from it on."""
        super().__init__()
        self.seq_len, self.pred_len, self.past, self.ahead = seq_len, pred_len, past, ahead
        self.lags = [s for s in seasons if s < seq_len] or [1]
        self.reach = max(past + self.lags[0], *self.lags, pred_len) + pred_len  # of known inputs
        waves = [(s, k / s) for s in seasons for k in range(1, min(HARMONICS, s // 2) + 1)]
        self.periods = nn.Buffer(torch.tensor([s for s, _ in waves]).long(), persistent=False)
        self.rates = nn.Buffer(torch.tensor([math.tau * r for _, r in waves]), persistent=False)

    def waves(self, steps: Tensor) -> Tensor:
        """`[..., 2 · harmonics]`: the place of these time steps in each season."""
        angles = (steps[..., None] % self.periods) * self.rates
        return torch.cat([angles.sin(), angles.cos()], dim=-1)

    def target(self, y: Tensor, seen: Tensor, zero: Tensor, rules: Rules) -> View:
        """Its patches of the horizon hold the rules' blend, marked as not seen."""
        _, _, errors, blend, noise, ranges, change, cleaned = rules
        level, spread = self._statistics(cleaned, seen, change)
        lag, first = self.lags[0], max(self.seq_len - self.past - self.lags[0], 0)
        whole, counts = (
            torch.cat([y[first:], blend]),
            F.pad(seen[first:], (0, 0, 0, len(blend)), value=1),
        )
        changes = (whole[lag:] - whole[:-lag]) * counts[lag:] * counts[:-lag] / change
        lines = [
            self._covered(squashed((whole - level) / spread) * counts),
            self._covered(F.pad(seen[first:], (0, 0, 0, len(blend)))),
            self._covered(squashed(changes)),
        ]
        sizes = [
            (noise / change).log(),
            squashed((blend - level) / spread),
            _order((blend - zero) / noise),
            _order((blend - zero) / spread),
            _order((cleaned.amax(0) - blend) / spread),
        ]
        strays = squashed(rules.strays / noise)
        steps = torch.cat([strays, (ranges / noise).log1p(), torch.stack(sizes)])
        mean = ((cleaned - level) * seen).sum(0) / seen.sum(0).clamp(min=1)
        facts = [(spread / change).log(), _order((level - zero) / spread), seen.mean(0)]
        facts = [*facts, squashed(mean / spread)]
        summary = torch.cat([(errors / change).log().flatten(0, 1), torch.stack(facts)])
        return View(torch.stack(lines, dim=2), steps.permute(1, 2, 0), summary.T)

    def source(self, x: Tensor, seen: Tensor, usual: Tensor) -> Tensor:
        """The lines of channels `[steps, series]` that end at the origin and are only heard."""
        x, seen = x[-self.past :], seen[-self.past :]
        level, spread = self._statistics(x, seen, usual)
        lines = squashed(torch.stack([(x - level) / spread, x], dim=2)) * seen[..., None]
        return self._covered(F.pad(lines, (0, 0, 0, 0, 0, self.pred_len)))

    def known(self, k: Tensor, spread: Tensor, target: View, gain: Tensor) -> View:
        """Of standardised inputs `[reach, B, K]`, whose usual `spread` in a window is `[K]`.

        A step is told how each input differs from the times that the rules copy from, and what
        that has meant within the window. `gain` `[H, R]` takes the target's changes to its noise.
        """
        H, (_, B, K) = self.pred_len, k.shape
        L = k.shape[0] - H
        moves, first = k / spread, max(L - self.past, 0)
        recent = moves[first:] - moves[first:L].mean(0)
        local = squashed(recent / (recent[:-H].abs().mean(0) + 0.1))
        lines = torch.stack([self._covered(k), self._covered(local)], dim=3).flatten(1, 2)

        steps, future, lag = torch.arange(H, device=k.device), moves[L:], self.lags[0]
        earlier = [moves[(L + steps - s * (steps // s + 1)).clamp(min=0)] for s in self.lags]
        around = [moves[L - 1 : -1], torch.cat([future[1:], future[-1:]]), moves[L - 1]]
        around.append(moves[max(L - max(lag, H), 0) : L].mean(0))
        changes = [future - other for other in (*earlier, *around)]
        shared = torch.cat([k[L:], local[-H:], *changes], dim=2)[:, :, None]  # [H, B, 1, features]

        theirs = self._covered(moves[lag:] - moves[:-lag])[: self.past, :, None]  # [past, B, 1, K]
        own = target.lines[: self.past, :, 1:].unflatten(1, (B, -1))
        theirs = theirs * own[..., :1]
        slope = (theirs * own[..., 1:]).sum(0) / (theirs.square().sum(0) + 1)  # [B, T, K]
        effect = squashed(slope * changes[0][:, :, None] * gain.unflatten(1, (B, -1))[..., None])
        features = torch.cat([shared.expand(-1, -1, effect.shape[2], -1), effect], dim=3)
        return View(lines, features.flatten(1, 2), squashed(slope).view(-1, K))

    def _statistics(self, x: Tensor, seen: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
        """The level and the spread of the steps that patches cover."""
        x, seen = x[-self.past :], seen[-self.past :]
        count = seen.sum(0) + 1e-3
        level = x[-1] + ((x - x[-1]) * seen).sum(0) / count
        return level, ((x - level).abs() * seen).sum(0) / count + change / 2

    def _covered(self, rows: Tensor) -> Tensor:
        """Rows that end with the horizon, cut or padded to the steps that patches cover."""
        rows = rows[-self.past - self.pred_len :]
        ends = self.past + self.pred_len - rows.shape[0], self.ahead - self.pred_len
        return F.pad(rows, (0, 0) * (rows.ndim - 1) + ends)


def by_time(rows: Tensor) -> Tensor:
    """`[B, steps, C]` to `[steps, B·C]`."""
    return rows.transpose(0, 1).flatten(1).contiguous()


def patched(lines: Tensor, B: int, patch_len: int) -> Tensor:
    """`[N·P, B·C, views]` to `[B, C, N, P·views]`."""
    return lines.unflatten(0, (-1, patch_len)).permute(2, 0, 1, 3).flatten(2).unflatten(0, (B, -1))


def squashed(x: Tensor) -> Tensor:
    """An inverse hyperbolic sine. torch's own is not vectorised on a CPU."""
    size = x.abs() / KNEE
    return (size + (size.square() + 1).sqrt()).log() * KNEE * x.sign()


def _order(x: Tensor) -> Tensor:
    """Of magnitude, for a ratio that may well be in the thousands."""
    return x.sign() * x.abs().log1p() / 2
