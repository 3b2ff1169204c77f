"""Windows as a table for trees, with a row for each window, target and step ahead."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

CYCLES = 8  # of a season, whose median is a feature
FARTHEST = 50.0  # in a window's scale


class Table(NamedTuple):
    """Values of the target are less the window's `level`, and over its `scale`.

    Those two are no features. They are relative to a mean that a train window's future is part of.
    """

    lags: Tensor  # [B, T, H, n]: what the forecast may be in proportion to
    others: Tensor  # [B, T, H, m]: its last columns are categories
    n_category: int
    level: Tensor  # [B, T, 1]
    scale: Tensor


class Features(NamedTuple):
    pred_len: int
    targets: slice
    seasons: Sequence[int]
    known_levels: Sequence[int]
    static_levels: Sequence[int]

    def change(self, y: Tensor) -> Tensor:
        """`[..., 1]`: the mean over a season, or over a step in a window too short for that."""
        over = (_differences(y, lag).abs().nanmean(-1, True) for lag in (self._main(y), 1))
        return _first_number(*over).nan_to_num()

    def table(self, inputs: Mapping[str, Any], least_scale: Tensor) -> Table:
        """`inputs` are those of a model's `forward`, on the CPU."""
        x = inputs["x_enc"].where(inputs["observed"], torch.nan).mT  # [B, C, L]
        raw, H, L = x[:, self.targets], self.pred_len, x.shape[2]
        last, span = inputs["x_enc"].mT[:, self.targets, -1:], max(self._main(raw), 4)
        level = _first_number(raw[..., -span:].nanmean(-1, True), last)
        scale = self.change(raw) + least_scale[:, None]
        y, last, steps = (raw - level) / scale, (last - level) / scale, torch.arange(H)

        means = [y[..., -n:].nanmean(-1, True) for n in (2, 4, 2 * span, 4 * span, L)]
        lags = [last, *means]
        for season in (n for n in self.seasons if n < L):
            lags += _seasonal(y, season, H)
        zero = inputs["zero"][:, self.targets, None]
        recent = y[..., -2 * span :]
        others = [steps, (zero - level) / scale, (~y.isnan()).sum(-1, True).clamp(max=span + H)]
        others += [y[..., -n].unsqueeze(-1) for n in range(2, min(L, 5) + 1)]
        others += [part.abs().nanmean(-1, True) for part in (recent, recent.diff(), y.diff())]
        for part in (recent.nan_to_num(), y.nan_to_num()):
            others += part.aminmax(dim=-1, keepdim=True)
        others += [(raw[..., -n:] == zero).sum(-1, True) for n in (span, L)]
        for past in x[:, : self.targets.start].split(1, dim=1) if self.targets.start else ():
            others += [past[..., -1:] - past[..., -n:].nanmean(-1, True) for n in (span, L)]
        if inputs["clock"] is not None:
            time = inputs["clock"][:, None, None] + L + steps
            others += [time % season for season in self.seasons]

        categories = [torch.arange(y.shape[1])[:, None]] * (y.shape[1] > 1)
        for i, is_text in enumerate(self.known_levels):
            known = inputs["known"][:, None, :, i]  # [B, 1, L + H]
            categories += [known[..., L:]] * bool(is_text)
            effect, more = _known((known > 0).float() if is_text else known, y, self._main(y))
            lags, others = [*lags, effect], [*others, *more]
        for i, is_text in enumerate(self.static_levels):
            (categories if is_text else others).append(inputs["static"][:, i, None, None])

        def joined(columns: list[Tensor]) -> Tensor:
            return torch.stack([c.float().expand(*y.shape[:2], H) for c in columns], dim=3)

        lagged = joined(lags).clamp_(-FARTHEST, FARTHEST)
        return Table(lagged, joined(others + categories), len(categories), level, scale)

    def _main(self, y: Tensor) -> int:
        return next((n for n in self.seasons if n < y.shape[-1]), 1)


def _cycles(y: Tensor, season: int) -> Tensor:
    """`[..., cycles, season]`, the latest last."""
    count = min(-(-y.shape[-1] // season), CYCLES)
    padded = F.pad(y, (count * season - y.shape[-1], 0), value=torch.nan)
    return padded.unflatten(-1, (count, season))


def _seasonal(y: Tensor, season: int, H: int) -> list[Tensor]:
    """Earlier values at the step's place in the season, and how far the newest lie from theirs."""
    cycles, ahead = _cycles(y, season), torch.arange(H) % season
    median, mean = cycles.nanmedian(-2).values, cycles.nanmean(-2)
    near = torch.stack([mean.roll(n, -1) for n in range(-2, 3)]).nanmean(0)
    latest = [_first_number(cycle, mean) for cycle in cycles.unbind(-2)[:-4:-1]]
    lags = [each[..., ahead] for each in (*latest, median, mean, near)]
    change = _differences(y, season)
    for n in (1, 3, season):
        lags += [(latest[0] - mean)[..., -n:].nanmean(-1, True), change[..., -n:].nanmean(-1, True)]
    return [*lags, change.nanmean(-1, True) * (torch.arange(H) // season + 1)]


def _known(known: Tensor, y: Tensor, season: int) -> tuple[Tensor, list[Tensor]]:
    """The effect that the window suggests, and the input beside its earlier and later values."""
    past, ahead = known.split([y.shape[-1], known.shape[-1] - y.shape[-1]], dim=-1)
    H, unit = ahead.shape[-1], past.abs().mean(-1, True).clamp(min=1e-30)
    cycles = _cycles(past, season)[..., torch.arange(H) % season]
    theirs, own = _differences(past / unit, season), _differences(y, season)
    squares = theirs.square() * ~own.isnan()  # the largest counts twice, so one change says less
    slope = (theirs * own).nansum(-1, True) / (
        squares.sum(-1, True) + squares.amax(-1, True) + 1e-4
    )
    unusual = ahead - cycles.nanmean(-2)
    after = torch.cat([ahead[..., 1:], ahead[..., -1:]], dim=-1)
    more = [ahead, known[..., -H - 1 : -1], after, ahead / unit, unusual]
    return slope * unusual / unit, [*more, ahead - cycles[..., -1, :], ahead - past[..., -1:]]


def _differences(y: Tensor, lag: int) -> Tensor:
    return y[..., lag:] - y[..., :-lag]


def _first_number(values: Tensor, otherwise: Tensor) -> Tensor:
    return values.where(~values.isnan(), otherwise)
