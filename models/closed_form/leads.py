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
    """Trust a leader as far as the first sample bears out, if that helps on every sample."""
    found = leaders._asdict()
    path.load_state_dict(found | {"trust": path.trust})
    sums = [torch.stack([_products(path, *piece) for piece in each]).sum(0) for each in samples]
    said, both, _ = sums[0]
    trust = (both / said.clamp(min=1e-12)).clamp(0, 1)
    for said, both, missed in sums:
        trust = trust * (trust * (2 * both - trust * said) > LEAST_GAIN * missed)
    path.load_state_dict(found | {"trust": trust})


def _products(path: LeadPath, *windows: Tensor) -> Tensor:
    """`[3, C]`: of what the leader says beyond the forecast, and what the forecast misses."""
    x, y, target = (part.to(path.trust.device) for part in windows)
    said, missed = path.shifted(x, y) - y, target - y
    pairs = (said, said), (said, missed), (missed, missed)
    return torch.stack([(a * b).sum((0, 2)) for a, b in pairs])


def sample(
    rows: Tensor, residual: Tensor, L: int, H: int, forecast: Callable[[Tensor], Tensor]
) -> Iterator[Sample]:
    """Evenly spaced windows of `[T, C]`. `forecast` is for the `residual`, without the cycle."""
    starts = torch.linspace(0, len(rows) - L - H, SAMPLED_WINDOWS).long().unique()
    for some in starts.split(max(1, PIECE_ELEMENTS // (rows.shape[1] * (L + H)))):
        whole, rest = (series.unfold(0, L + H, 1)[some] for series in (rows, residual))
        yield whole[..., :L], forecast(rest[..., :L]) + (whole - rest)[..., L:], whole[..., L:]
