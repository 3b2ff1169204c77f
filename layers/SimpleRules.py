"""Simple forecasts of a window, weighted by how well each has done within it.

A rule is a profile plus a level. The profiles are a flat line, a drift, and the last few seasons of
each length. The level is none, or what the profile has missed: last, lately or for a while.
Nothing here is learned. Time is the first axis, so that a lag is a copy of whole rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

REPEATS = (1, 3, 8), (1, 4)  # the seasons in a profile: of the shortest length, and of the others
PROBES = 40  # past steps at which the rules are tried
SHARPNESS = 6.0  # a rule's weight is its error to the power of minus this
FAR = 4.0  # usual changes, by which a spike stands out from the values around it
FASTEST = 0.6  # an error grows with the distance to this power at most. A random walk's is 0.5.
LEAST_ERROR = 0.003  # of the usual change, so that a perfect fit leaves room for a surprise
PRIOR_STEPS = 2  # that the usual change in training counts for, beside a window's own changes
TINY = 1e-30  # never added to a number, since the ONNX exporter would take it for 0


class Rules(NamedTuple):
    """Of R series, in the units of their windows."""

    strays: Tensor  # [rules, H, R]: from the blend to each rule's forecast
    logits: Tensor  # [rules, H, R]: the weights of the blend
    errors: Tensor  # [2, rules, R]: overall and lately
    blend: Tensor  # [H, R]
    noise: Tensor  # [H, R]: the size of the blend's error that is to be expected
    ranges: Tensor  # [profiles, H, R]: between the values that a profile averages
    change: Tensor  # [R]: the usual change from one season to the next
    cleaned: Tensor  # [L, R]


class SimpleRules(nn.Module):
    def __init__(self, seq_len: int, pred_len: int, seasons: Sequence[int]) -> None:
        super().__init__()
        L, H = seq_len, pred_len
        self.lag = lag = seasons[0] if seasons else 1
        self.recent = W = min(max(4 * H, 3 * min(lag, 2 * H), 36), L)
        steps = torch.arange(L - W, L + H)
        self.steps = nn.Buffer((torch.arange(L + H) - L).float()[:, None], persistent=False)

        # For each profile and step, the rows that it averages. Those before the window are row 0.
        profiles = [(s, n) for i, s in enumerate(seasons) for n in REPEATS[i > 0]]
        profiles = list(dict.fromkeys((s, min(n, -(-L // s))) for s, n in profiles))
        self.repeats = [n for _, n in profiles]
        back = [
            steps - s * ((steps - L).clamp(min=0) // s + torch.arange(1, n + 1)[:, None])
            for s, n in profiles
        ]
        rows = torch.cat([steps[:0], *(each.flatten() for each in back)])
        self.rows = nn.Buffer(rows.clamp(min=-1) + 1, persistent=False)
        self.trending = min(1, len(profiles) - 1)  # the profile that also comes with a drift
        ages = steps - back[self.trending].float().mean(0) if profiles else steps
        self.ages = nn.Buffer(ages.float()[:, None], persistent=False)
        self.n_range = sum(n > 1 for n in self.repeats)
        self.n_rule = 4 * (2 + len(profiles) + bool(profiles))

        # The probes lie closer together towards the end. Each is forecast from the step before,
        # and from a distance of its own. That tells how a rule's error grows with the distance.
        count = min(PROBES, W)
        number = torch.arange(count)
        age = number + ((W - count) * (number / max(count - 1, 1)) ** 2).long()
        lead = (number * 0.618 % 1 * min(H, W // 3)).long() + 1
        self.probes = nn.Buffer(W - 1 - age, persistent=False)
        lately = (-number / (count / 6)).exp()
        self.recency = nn.Buffer(torch.stack([torch.ones(count), lately]), persistent=False)
        self.usual_lead = float(lead.log().mean())
        leads = torch.arange(1, H + 1).log() - self.usual_lead  # logarithms, from the usual one
        self.usual_step = round(math.exp(self.usual_lead)) - 1
        self.leads = nn.Buffer(leads[:, None], persistent=False)
        origins = torch.cat([self.probes - lead, self.probes - 1, torch.tensor([W - 1])])
        since = origins[:, None] - torch.arange(W)
        spans = torch.tensor([1, max(H / 2, 6), max(4 * H, 40)])[:, None, None]
        memory = (1 + since.clamp(min=0) / spans) ** -6 * (since >= 0)  # [3, origins, W]
        self.memory = nn.Buffer(memory.flatten(0, 1), persistent=False)

    @torch.no_grad()
    def forward(self, x: Tensor, seen: Tensor, usual: Tensor) -> Rules:
        """From windows `[L, R]`, where `seen` is 0 at the values that were filled in.

        `usual` `[R]` is the usual change in training.
        """
        W, change = self.recent, self.usual_change(x, seen, usual)
        x = self._without_spikes(x, change)
        profiles, known, ranges = self._profiles(x, seen, change)
        counts = known[:, :W] * seen[-W:]
        missed = (x[-W:] - profiles[:, :W]) * counts  # [profiles, W, R]
        levels = (self.memory @ missed) / (self.memory @ counts).clamp(min=TINY)
        levels = F.pad(levels.unflatten(1, (3, -1)), (0, 0, 0, 0, 1, 0))  # [.., 4, origins, R]
        forecasts = (profiles[:, None, W:] + levels[:, :, -1:]).flatten(0, 1)
        lacks = (1 - known[:, None, W:]).expand(-1, 4, -1, -1).flatten(0, 1)
        forecasts = forecasts.lerp(x[-1].expand_as(forecasts), lacks)

        errors, growth = self._errors(missed, counts, levels[:, :, :-1], change)
        error = errors.mean(0)[:, None] * (growth[:, None] * self.leads).exp()
        logits = -SHARPNESS * (error / change).log() - 10 * lacks  # [rules, H, R]
        weights = logits.softmax(0)
        noise, blend = (weights * error).sum(0), (weights * forecasts).sum(0)
        # Far ahead, the rules that look best have been lucky. The blend's error keeps on growing.
        far = noise[self.usual_step]
        grown = far * (self._growth(noise[0], far) * self.leads).exp()
        noise = noise.maximum(grown * (self.leads > 0))
        for _ in range(2):  # a rule that strays far from the others loses its say
            trusted = weights / (1 + ((forecasts - blend) / (FAR * noise)).square())
            trusted = trusted / trusted.sum(0)
            blend = (trusted * forecasts).sum(0)
        strays = forecasts - blend
        seen_lately = (
            self.recency[1] @ seen[-W:].index_select(0, self.probes) / self.recency[1].sum()
        )
        noise = (noise + (trusted * strays.abs()).sum(0)) * (2 - seen_lately)
        logits = trusted.clamp(min=TINY).log()
        return Rules(strays, logits, errors, blend, noise, ranges, change, x)

    def _errors(
        self, missed: Tensor, counts: Tensor, levels: Tensor, change: Tensor
    ) -> tuple[Tensor, Tensor]:
        """At the probes, `[2, rules, R]`; and the power of the distance by which they grow."""
        missed, counts = (e.index_select(1, self.probes)[:, None, None] for e in (missed, counts))
        sizes = (missed - levels.unflatten(2, (2, -1))).abs() * counts  # [.., 4, 2, probes, R]
        count = self.recency @ counts
        doubt = 0.3 / (1 + count)  # a rule that was hardly tried is taken to miss by the change
        # A mean of roots, so that a few days of upheaval do not hide which rule is right.
        errors = (self.recency @ sizes.sqrt() + doubt * change.sqrt()) / (count + doubt)
        far, near = (errors.square().flatten(0, 1) + LEAST_ERROR * change).permute(1, 2, 0, 3)
        return far, self._growth(near[0], far[0])

    def _growth(self, near: Tensor, far: Tensor) -> Tensor:
        return ((far / near).log() / max(self.usual_lead, 0.5)).clamp(0.0, FASTEST)

    def usual_change(self, x: Tensor, seen: Tensor, usual: Tensor) -> Tensor:
        """`[R]`: the mean change over the shortest season, with a cap on the largest."""
        sizes, counts = self._changes(x, seen)
        sizes, count = sizes.abs(), counts.sum(0) + PRIOR_STEPS
        cap = 10 * ((sizes.sqrt().sum(0) / count).square() + usual)
        return (sizes.minimum(cap).sum(0) + PRIOR_STEPS * usual) / count

    def _changes(self, x: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        counts = seen[self.lag :] * seen[: -self.lag]
        return (x[self.lag :] - x[: -self.lag]) * counts, counts

    def _without_spikes(self, x: Tensor, change: Tensor) -> Tensor:
        """Keeps each value near those a step and a season away. The last may start a level."""
        s = self.lag
        before, after = torch.cat([x[:1], x[:-1]]), torch.cat([x[1:], x[-1:]])
        earlier, later = torch.cat([before[:s], x[:-s]]), torch.cat([x[s:], after[-s:]])
        low = before.minimum(after).minimum(earlier).minimum(later)
        high = before.maximum(after).maximum(earlier).maximum(later)
        return x.clamp(low - FAR * change, high + FAR * change)

    def _profiles(self, x: Tensor, seen: Tensor, change: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The profiles, where they have a value, and their ranges ahead."""
        L, W = x.shape[0], self.recent
        changes, counts = self._changes(x, seen)
        slope = changes.clamp(-FAR * change, FAR * change).sum(0) / (counts.sum(0) + 1) / self.lag
        count = seen.sum(0).clamp(min=1)
        mean, middle = (x * seen).sum(0) / count, (self.steps[:L] * seen).sum(0) / count
        line = mean + slope * (self.steps[L - W :] - middle)
        profiles, ranges = [mean.expand_as(line), line], [line[None, W:][:0]]
        known = [torch.ones_like(line)] * 2
        values, counts = (
            F.pad(each, (0, 0, 1, 0))
            .index_select(0, self.rows)
            .view(sum(self.repeats), *line.shape)
            for each in (x * seen, seen)
        )
        for place, n in enumerate(self.repeats):
            first = sum(self.repeats[:place])
            some, there = values[first : first + n], counts[first : first + n]
            total, count = some.sum(0), there.sum(0)
            known.append(count.clamp(max=1))
            if n > 1:  # three values or more lose their highest and their lowest
                away = (1 - there) / TINY
                high, low = (some - away).amax(0) * known[-1], (some + away).amin(0) * known[-1]
                is_trimmed = (count - 2).clamp(0, 1)
                total, count = total - is_trimmed * (high + low), count - 2 * is_trimmed
                ranges.append((high - low)[None, W:])
            profiles.append(total / count.clamp(min=1))
        if self.repeats:
            profiles.append(profiles[2 + self.trending] + slope * self.ages)
            known.append(known[2 + self.trending])
        return torch.stack(profiles), torch.stack(known), torch.cat(ranges)
