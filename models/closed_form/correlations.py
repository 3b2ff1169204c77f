"""What the train rows `[T, C]` say about which channel foretells which, before any training."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.closed_form.moments import running_sums

TARGETS_AT_ONCE = 32  # keeps all the lags of all the pairs from being in memory together
LISTS_AT_ONCE = 4  # targets with short lists. Each meets the candidates of all of them.
LEAST_WINDOWS, MOST_WINDOWS = 16, 2048  # that a regression takes
FARTHEST = 2  # times the size that 1% of a line's values exceed
SHARPNESS = 8  # an edge is drawn in proportion to this power of its strength


class Leaders(NamedTuple):
    """For each channel, the other one that it follows most closely. All are `[C]`."""

    source: Tensor
    lag: Tensor
    gain: Tensor  # the slope of its changes on the source's


class Lags(NamedTuple):
    """For each target and each source that it may have, `[C, M]`, at the lag that fits best."""

    source: Tensor
    lag: Tensor
    slope: Tensor  # of the target's changes on the source's
    strength: Tensor  # the absolute correlation

    def leaders(self) -> Leaders:
        best = self.strength.argmax(1, keepdim=True)
        return Leaders(*(table.gather(1, best)[:, 0] for table in self[:3]))


def edge_strength(rows: Tensor, seq_len: int, pred_len: int, lags: Lags) -> Tensor:
    """`[C, M]`, in [0, 1]: the larger of the lagged and the partial correlation."""
    is_short = lags.source.shape[1] < rows.shape[1]
    partial = partial_correlation(rows, seq_len, pred_len, lags.source if is_short else None)
    return lags.strength.clamp(min=partial)


def magnitudes(rows: Tensor, usual: Tensor) -> Tensor:
    """A source may act by its distance from the usual, as heat and cold both raise a demand."""
    return (rows - usual.mean(0)).abs_()


def past_spans(seq_len: int) -> list[int]:
    """The lengths of the last stretches whose means sum a window up."""
    return sorted({1, max(seq_len // 8, 1), max(seq_len // 2, 1), seq_len})


def start_logits(strength: Tensor) -> Tensor:
    """Edge logits for strengths in [0, 1]. They are at most about 0."""
    return (strength + 0.001).log_().mul_(SHARPNESS)


def _blocks(C: int, candidates: Tensor | None) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """A few targets, the sources that any of them has, and where among those each has its own."""
    channels = torch.arange(C)
    count, at_once = (
        (C, TARGETS_AT_ONCE) if candidates is None else (len(candidates), LISTS_AT_ONCE)
    )
    for targets in channels[:count].split(at_once):
        lists = channels.expand(len(targets), C) if candidates is None else candidates[targets]
        yield targets, *lists.unique(return_inverse=True)


def lagged_correlation(rows: Tensor, max_lag: int, candidates: Tensor | None = None) -> Lags:
    """Of a target's changes with a source's, 1 to `max_lag` steps earlier.

    Changes, because any two slow series correlate at every lag. Without `candidates`, every other
    channel is a source. With lists for the first channels only, those are the targets.
    """
    changes = tamed(rows.diff(dim=0).T)  # [C, T]
    changes = changes - changes.mean(1, keepdim=True)
    size = changes.norm(dim=1).clamp(min=1e-12)
    # A block of the source meets the same block of the target and the next, so no lag wraps round.
    width = 2 * max_lag
    changes = F.pad(changes / size[:, None], (0, max_lag + -changes.shape[1] % max_lag))
    blocks = changes.unfold(1, width, max_lag).permute(2, 0, 1)  # [width, C, blocks]
    targets = torch.fft.rfft(blocks, dim=0).contiguous()  # [frequencies, C, blocks]
    sources = torch.fft.rfft(blocks[:max_lag], width, dim=0).conj().transpose(0, 1).contiguous()
    parts = []
    for some, among, places in _blocks(len(size), candidates):
        spectra = targets[:, some] @ sources[among].permute(1, 2, 0)  # [frequencies, some, among]
        spectra = spectra.gather(2, places.expand(len(spectra), -1, -1))
        by_lag = torch.fft.irfft(spectra, width, dim=0)[1 : max_lag + 1]  # [lags, some, own]
        lag, source = by_lag.abs().max(0).indices, among[places]
        parts.append((source, lag + 1, by_lag.gather(0, lag[None])[0] * (source != some[:, None])))
    source, lag, correlation = map(torch.cat, zip(*parts, strict=True))
    return Lags(source, lag, correlation * size[: len(lag), None] / size[source], correlation.abs())


def tamed(lines: Tensor) -> Tensor:
    """`[..., T]` around 0, without rare extremes. One mistyped value would decide a whole fit."""
    rare = lines.abs().topk(lines.shape[-1] // 100 + 1).values[..., -1:]
    most = (FARTHEST * rare).where(rare > 0, torch.inf)
    return lines.clamp(-most, most)


def delays(rows: Tensor, sources: Tensor, max_lag: int) -> Tensor:
    """By how many steps, from 0, the `sources` `[T, K]` are ahead of the last T channels.

    Every frequency has one vote (Knapp and Carter, 1976), so no cycle or trend decides. The highest
    peak counts, of a source or of its magnitude.
    """
    changes = torch.stack([rows, magnitudes(rows, rows)]).mT  # [2, C, rows]
    phases = torch.fft.rfft(tamed(changes.diff(prepend=changes[..., :1]))).sgn()
    targets, most = phases[0, -len(sources) :, None], min(max_lag, len(rows) // 2)
    parts = (
        torch.fft.irfft(own * phases[:, theirs].conj(), len(rows))[..., : most + 1]
        for own, theirs in zip(
            targets.split(TARGETS_AT_ONCE), sources.split(TARGETS_AT_ONCE), strict=True
        )
    )
    return torch.cat([part.abs().amax(0).argmax(2) for part in parts])


def partial_correlation(
    rows: Tensor, seq_len: int, pred_len: int, candidates: Tensor | None = None
) -> Tensor:
    """`[target, source]`, in [0, 1]: how well a source foretells what the target's own past misses.

    The past is summed up by its last value and three means, and the future by two.
    """
    L, H = seq_len, pred_len
    count = len(rows) - L - H + 1
    if count < LEAST_WINDOWS:
        return rows.new_zeros(())
    now = torch.arange(L, L + count, -(-count // MOST_WINDOWS))
    running = running_sums(rows)

    def mean(first: Tensor, length: int) -> Tensor:
        return ((running[first + length] - running[first]) / length).to(rows.dtype).T

    past = torch.stack([mean(now - n, n) for n in past_spans(L)], -1)  # [C, windows, 4]
    future = torch.stack([mean(now, n) for n in (max(H // 4, 1), H)], -1)
    past, future = (means - means.mean(1, keepdim=True) for means in (past, future))
    basis = torch.linalg.qr(past).Q * past.any(1, keepdim=True)  # a constant foretells nothing
    missed = F.normalize(future - basis @ (basis.mT @ future), dim=1).mT  # [C, 2, windows]
    missed, basis, shares = missed.contiguous(), basis.mT.contiguous(), []
    for some, among, places in _blocks(len(basis), candidates):
        products = missed[some] @ basis[among].flatten(0, 1).T  # [some, 2, among · 4]
        shares.append(
            products.square_().mean(1).unflatten(1, (len(among), -1)).sum(2).gather(1, places)
        )
    return torch.cat(shares).sqrt_()
