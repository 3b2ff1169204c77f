"""What ordinary data does now and then, done to train windows, so that a model has seen it."""

import torch

from data_provider.windows import Batch


def augmented(batch: Batch, share: float) -> Batch:
    """That `share` of the windows is cut short. A quarter as many get each of the other changes.

    A change of level, size or trend lasts into the target. A spike or a gap is the window's alone.
    """
    x, observed = batch.x_enc, batch.observed
    (B, L), H, device = x.shape[:2], batch.target.shape[1], x.device
    ahead = torch.arange(-L, H, device=device)[:, None]
    chances, places, sizes = torch.rand(3, 6, B, 1, 1, device=device)
    is_chosen = chances < share / 4
    ages = (2 * L**places).clamp(max=L).floor()  # recent ones more often
    sizes, spread = 2 * sizes - 1, (x - x.mean(1, keepdim=True)).abs().mean(1, keepdim=True)

    rows = torch.cat([x, batch.target], dim=1)
    since = (ahead >= -ages[:2] - H // 2) & is_chosen[:2]
    added = spread * 4 * (sizes[0] * since[0] + is_chosen[2] * sizes[2] * (ahead + L) / L)
    zero = x.mean(1, keepdim=True)
    if batch.zero is not None:  # a series that rests on zero stays there
        zero = batch.zero[:, None]
        added = added * ((x.amin(1, keepdim=True) - zero).abs() > 1e-5)
    rows = rows + added
    factor = (2 * sizes[1] - 4 * sizes[1].clamp(max=0).square()).exp()  # from 1/400 to 7
    rows = rows.where(~since[1], zero + (rows - zero) * factor)
    x, target = rows.split([L, H], dim=1)
    x = x + 50 * spread * sizes[3] * ((ahead[:L] == -ages[3]) & is_chosen[3])
    if observed is not None:
        gap = (ahead[:L] >= -ages[4]) & (ahead[:L] < -ages[4] * sizes[4].abs() - 1) & is_chosen[4]
        before = (ahead[:L] < -(L * places[5]).clamp(min=min(H, L))) & (chances[5] < share)
        observed = observed & ~gap & ~before
    return batch._replace(x_enc=x, target=target, observed=observed)
