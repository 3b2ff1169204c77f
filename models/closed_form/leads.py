"""Which followers to forecast from their leaders, and how far to trust those."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from layers.LeadPath import LeadPath
from models.closed_form.correlations import Leaders

LEAST_GAIN = 0.1  # of a channel's squared error. Leads that are always trusted did harm on ETT.
SAMPLED_WINDOWS = 128
PIECE_ELEMENTS = 1 << 22  # all those windows at once would take gigabytes on wide data

Sample = tuple[Tensor, Tensor, Tensor]  # windows, their forecasts and their targets


def fit_leads(path: LeadPath, leaders: Leaders, samples: Sequence[Iterable[Sample]]) -> None:
    """Trust a leader as far as the first sample bears out, if that helps on every sample.

    A leader that says nothing still pulls towards the window's mean, so it has to beat that pull.
    """
    found = leaders._asdict()
    path.load_state_dict(found | {"trust": path.trust})
    sums = [torch.stack([_products(path, *piece) for piece in each]).sum(0) for each in samples]
    trust = _best_trust(sums[0][0])
    for led, calm in sums:
        trust = trust * (_error(led, trust) < (1 - LEAST_GAIN) * _error(calm, _best_trust(calm)))
    path.load_state_dict(found | {"trust": trust})


def _products(path: LeadPath, *windows: Tensor) -> Tensor:
    """`[2, 3, C]`: of what is said beyond the forecast, and what the forecast misses.

    The first is for what the leader says, and the second for the window's mean.
    """
    x, y, target = (part.to(path.trust.device) for part in windows)
    said = torch.stack([path.shifted(x, y) - y, x.mean(2, keepdim=True) - y])
    missed = (target - y).expand_as(said)
    pairs = (said, said), (said, missed), (missed, missed)
    return torch.stack([(a * b).sum((1, 3)) for a, b in pairs], dim=1)


def _best_trust(products: Tensor) -> Tensor:
    said, both, _ = products
    return (both / said.clamp(min=1e-12)).clamp(0, 1)


def _error(products: Tensor, trust: Tensor) -> Tensor:
    said, both, missed = products
    return missed - trust * (2 * both - trust * said)


def sample(
    rows: Tensor, residual: Tensor, L: int, H: int, forecast: Callable[[Tensor], Tensor]
) -> Iterator[Sample]:
    """Evenly spaced windows of `[T, C]`. `forecast` is for the `residual`, without the cycle."""
    starts = torch.linspace(0, len(rows) - L - H, SAMPLED_WINDOWS).long().unique()
    for some in starts.split(max(1, PIECE_ELEMENTS // (rows.shape[1] * (L + H)))):
        whole, rest = (series.unfold(0, L + H, 1)[some] for series in (rows, residual))
        yield whole[..., :L], forecast(rest[..., :L]) + (whole - rest)[..., L:], whole[..., L:]
