"""The point form under TSlib's own runner, which calls nothing but `forward`.

So the model does for itself what our runner would: it fetches the rows for its fitted start,
tells the time from the hour marks, and keeps an average of its weights.
"""

import importlib
from argparse import Namespace
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from models.closed_form.candidates import usual_candidates
from models.closed_form.cycle import less_cycle
from models.closed_form.neighbours import neighbours_help, usual_neighbours
from models.graph_patch_tst.mixers import Option
from models.graph_patch_tst.point import PointNetwork

# TSlib has no flags for these.
PRESET = {"init": "fitted", "phase": 1, "revert": 1, "lags": 1, "tau_fw": 5.0}
AVERAGED = 0.5  # of an epoch


class InTSlib(nn.Module):
    def __init__(self, configs: Any, option: Option) -> None:
        super().__init__()
        self.marks, self.pred_len = configs.embed, configs.pred_len
        # Only this task has unbroken rows.
        has_rows = configs.task_name == "long_term_forecast"
        rows, marks, T = _train_and_validation(configs) if has_rows else (None, None, 0)
        hours, window = self._hours(marks), configs.seq_len + configs.pred_len
        day = _usual_day(hours, window)
        self.cycle = len(day)
        self.starts = nn.Buffer(torch.searchsorted(day, torch.arange(24)), persistent=False)
        targets = slice(-1, None) if configs.features == "MS" else slice(None)
        clock = self._clock(hours, window) if self.cycle and hours is not None else None
        more = {"cycle": self.cycle, "targets": targets, "season": 0, "known_edges": ()}
        candidates = usual_candidates(configs.enc_in)
        count = usual_neighbours(configs.enc_in, configs.seq_len, configs.patch_len)
        preset = PRESET | {"candidates": candidates, "neighbors": count}
        if rows is not None and rows.shape[1] > 1:
            rest = rows if clock is None else less_cycle(rows, clock, T, self.cycle)
            task = configs.seq_len, configs.pred_len, targets, candidates
            if not neighbours_help(rest, T, *task, use_norm=bool(configs.use_norm)):
                preset["neighbors"] = 0
        self.network = PointNetwork(
            Namespace(**vars(configs) | more), lambda name: preset.get(name, option(name))
        )
        if rows is not None:
            with torch.no_grad():
                self.network.prepare(rows[:T], rows[T:], clock)
        self.average = deepcopy(self.network).requires_grad_(False)
        self.span, self.steps = max(AVERAGED * T / configs.batch_size, 1), torch.zeros(())
        pairs = zip(self.average.parameters(), self.network.parameters(), strict=True)
        self.pairs = [pair for pair in pairs if pair[1].requires_grad]

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None,
        x_dec: Tensor | None,
        x_mark_dec: Tensor | None,
        mask: Tensor | None = None,
    ) -> Tensor:
        clock = None
        if self.cycle and x_mark_enc is not None and x_mark_dec is not None:
            clock = self._phase(
                self._hours(torch.cat([x_mark_enc, x_mark_dec[:, -self.pred_len :]], 1))
            )
        if not self.training:
            return self.average(x_enc, clock=clock)
        with torch.no_grad():
            share = 1 / min(float(self.steps.add_(1)), self.span)
            for mean, weight in self.pairs:
                mean.lerp_(weight, share)
        return self.network(x_enc, clock=clock)

    def _hours(self, marks: Tensor | None) -> Tensor | None:
        if marks is None or marks.shape[-1] < 4:
            return None
        hours = (marks[..., -4] + 0.5) * 23 if self.marks == "timeF" else marks[..., 3]
        return hours.round().long()

    def _phase(self, hours: Any) -> Tensor:
        """`[B]`: the first row's place in the day, counted back from the next change of hour."""
        turn = (hours != hours[:, :1]).int().argmax(1, keepdim=True)
        return (self.starts[hours.gather(1, turn)] - turn)[:, 0] % self.cycle

    def _clock(self, hours: Tensor, window: int) -> Tensor:
        """For each row, in steps from the first midnight."""
        phases = self._phase(hours.unfold(0, window, 1))
        phases = torch.cat([phases, (phases[-1] + torch.arange(1, window)) % self.cycle])
        return phases + self.cycle * (hours.diff(prepend=hours[:1]) < 0).cumsum(0)


def _train_and_validation(configs: Any) -> tuple[Tensor, Tensor, int]:
    """From TSlib's loader: the scaled rows, their time marks, and where the train rows end."""
    provider = importlib.import_module("data_provider.data_factory").data_provider
    plain = Namespace(**vars(configs) | {"augmentation_ratio": 0})
    train, validation = (provider(plain, part)[0] for part in ("train", "val"))

    def joined(name: str) -> Tensor:  # the validation part starts with a lookback of train rows
        parts = getattr(train, name), getattr(validation, name)[configs.seq_len :]
        return torch.cat([torch.tensor(part.copy(), dtype=torch.float32) for part in parts])

    return joined("data_x"), joined("data_stamp"), len(train.data_x)


def _usual_day(hours: Tensor | None, window: int) -> Tensor:
    """Each row's hour. Empty if there are few days, or if a window can lie within one hour."""
    none = torch.zeros(0, dtype=torch.long)
    if hours is None:
        return none
    days = hours.tensor_split((hours.diff() < 0).nonzero()[:, 0] + 1)[1:-1]
    day = sorted(days, key=len)[len(days) // 2] if len(days) > 2 else none
    return day if len(day) and day.bincount().max() < window else none
