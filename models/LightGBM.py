"""Boosted trees (Ke et al., 2017) for all series and steps, over lags, calendar and other inputs.

Trees cannot follow a line, so they start from a linear blend of the lags. One ensemble learns the
median from there, and one for each of four other quantiles goes on from the median.
"""

import json
from typing import Any

import lightgbm
import torch
from torch import Tensor, nn

from layers.QuantileHead import Quantiles
from models.libraries.base import LibraryModel, from_levels
from models.libraries.features import Features, Table

LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]
MOST_ROWS, MOST_WINDOWS, MOST_VALUES = 120_000, 40_000, 1 << 24  # to learn from
MOST_TREES, PATIENCE = {True: 300, False: 80}, 15  # by whether it is the median
SHORTENED = 0.1  # the share of train windows
RECENCY = 1.5  # the newest row counts e to this power times as much as the oldest
SETTINGS = {"objective": "quantile", "learning_rate": 0.1, "num_leaves": 31, "max_bin": 127}
SETTINGS |= {"feature_fraction": 0.5, "deterministic": True, "force_col_wise": True, "verbose": -1}
SETTINGS |= {"bagging_fraction": 0.5, "bagging_freq": 5}


class Model(LibraryModel):
    def __init__(self, configs: Any) -> None:
        super().__init__()
        L, H, self.seed = configs.seq_len, configs.pred_len, configs.seed
        inputs = configs.known_levels, configs.static_levels
        self.features = Features(H, configs.targets, configs.seasons or (), *inputs)
        T, width = len(range(configs.enc_in)[configs.targets]), configs.enc_in + len(inputs[0])
        fitting = min(MOST_VALUES // (width * (L + H)), 3 * MOST_ROWS // (T * H), MOST_WINDOWS)
        self.sampled_windows = max(fitting, 32)
        self.reads_past = bool(configs.targets.start)
        self.least_scale = nn.Buffer(torch.ones(T))
        self.blends: Tensor = torch.empty(0)  # [H, lags]
        self.trees: dict[float, lightgbm.Booster] = {}

    @property
    def size(self) -> int:
        leaves = (t["num_leaves"] for b in self.trees.values() for t in b.dump_model()["tree_info"])
        return self.blends.numel() + sum(leaves)

    def forward(
        self,
        x_enc: Tensor,
        *unused: Tensor | None,
        observed: Tensor,
        zero: Tensor,
        clock: Tensor | None = None,
        known: Tensor | None = None,
        static: Tensor | None = None,
    ) -> Quantiles:
        inputs = {"x_enc": x_enc, "observed": observed, "zero": zero, "clock": clock}
        table = self._table(inputs | {"known": known, "static": static})
        rows, start = self._rows(table)
        moves = {p: _predicted(trees, rows) for p, trees in self.trees.items()}
        median = start + moves.pop(0.5)
        found = torch.stack([median + moves.get(p, 0) for p in LEVELS], dim=1)
        found = found.view(*table.lags.shape[:3], -1) * table.scale[..., None]
        own = from_levels(found + table.level[..., None], LEVELS, x_enc)
        return own._replace(scale=table.scale[:, None].to(x_enc))

    def prepare_from_windows(self, train: Any, validation: Any, refit: bool) -> None:
        """The validation rows choose the number of trees, which a refit keeps."""
        if not refit:
            x = train.x_enc.where(train.observed, torch.nan).mT[:, self.features.targets]
            change = self.features.change(x)[..., 0]
            self.least_scale.copy_(0.1 * change.where(change > 0, torch.nan).nanmedian(0).values)
            self.least_scale.nan_to_num_(1e-3)
        train = train._replace(observed=_shortened(train.observed, self.seed))
        tables = [self._table(batch._asdict()) for batch in (train, validation)]
        truths = [
            (batch.target.mT[:, self.features.targets].cpu() - table.level) / table.scale
            for batch, table in zip((train, validation), tables, strict=True)
        ]
        age = torch.cat([train.origin, validation.origin]).cpu().float()
        age = (age.max() - age) / (age.max() - age.min()).clamp(min=1)
        weight = (-RECENCY * age).exp()[:, None, None].expand(-1, *truths[0].shape[1:])
        truth, lags = torch.cat(truths), torch.cat([table.lags for table in tables])
        learned = len(truth) if refit else len(truths[0])
        self.blends = _blends(lags[:learned].nan_to_num(), truth[:learned], weight[:learned])

        rows, start = map(torch.cat, zip(*map(self._rows, tables), strict=True))
        order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(self.seed))
        order = order[~truth.flatten()[order].isnan()]
        is_learned = order < learned * truth[0].numel()
        parts = [order[is_learned][:MOST_ROWS], order[~is_learned][: MOST_ROWS // 4]]
        parts = [part for part in parts if len(part)]
        columns = range(rows.shape[1] - tables[0].n_category, rows.shape[1])
        left, weight = truth.flatten() - start, weight.flatten()
        sets = _datasets([(rows[p], weight[p]) for p in parts], list(columns))
        errors = [left[part] for part in parts]
        for level in sorted(LEVELS, key=lambda p: p != 0.5):
            self.trees[level] = self._boosted(level, sets, errors, refit)
            if level == 0.5:
                errors = [left[p] - _predicted(self.trees[0.5], rows[p]) for p in parts]

    def _boosted(
        self, level: float, sets: list[Any], errors: list[Tensor], refit: bool
    ) -> lightgbm.Booster:
        for each, label in zip(sets, errors, strict=True):
            each.set_label(label.numpy())
        # A leaf holds a quantile, which takes more rows than a mean does.
        settings = SETTINGS | {"alpha": level, "seed": self.seed % 2**31}
        settings["min_data_in_leaf"] = min(max(len(errors[0]) // 50, 10), 200)
        settings["num_threads"] = torch.get_num_threads()
        count = self.trees[level].num_trees() if refit else MOST_TREES[level == 0.5]
        stop: Any = [lightgbm.early_stopping(PATIENCE, verbose=False)] * len(sets[1:])
        return lightgbm.train(settings, sets[0], count, sets[1:], callbacks=stop)

    def _table(self, inputs: dict[str, Any]) -> Table:
        on_cpu = {name: None if each is None else each.cpu() for name, each in inputs.items()}
        return self.features.table(on_cpu, self.least_scale.cpu())

    def _rows(self, table: Table) -> tuple[Tensor, Tensor]:
        """What the trees see, `[rows, columns]`, and the blend that they start from, `[rows]`."""
        start = (table.lags.nan_to_num() * self.blends).sum(3, keepdim=True)
        rows = torch.cat([start, table.lags - start, table.others], dim=3)
        return rows.flatten(0, 2), start.flatten()

    def get_extra_state(self) -> Tensor:
        """As JSON, with the trees in LightGBM's own text format."""
        trees = [(level, trees.model_to_string()) for level, trees in self.trees.items()]
        text = json.dumps({"blends": self.blends.tolist(), "trees": trees})
        return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        stored = json.loads(state.numpy().tobytes())
        self.blends = torch.tensor(stored["blends"])
        self.trees = {level: lightgbm.Booster(model_str=text) for level, text in stored["trees"]}


def _shortened(observed: Tensor, seed: int) -> Tensor:
    """Some windows lose all but their last rows, or a new series would be like none it has seen."""
    B, L = observed.shape[:2]
    draws = torch.rand(2, B, 1, 1, generator=torch.Generator().manual_seed(seed))
    kept = (L ** draws[0]).where(draws[1] < SHORTENED, L)
    return observed & (torch.arange(L, 0, -1)[:, None] <= kept).to(observed.device)


def _datasets(parts: list[tuple[Tensor, Tensor]], categories: list[int]) -> list[Any]:
    """Of rows with their weights. They are put into bins once, for all quantiles."""
    sets: list[Any] = []
    for rows, weight in parts:
        data = lightgbm.Dataset(
            rows.numpy(),
            weight.numpy(),  # until it has its labels
            next(iter(sets), None),
            weight.numpy(),
            categorical_feature=categories,
            params=SETTINGS | {"feature_pre_filter": False},
        )
        sets.append(data)
    return sets


def _predicted(trees: lightgbm.Booster, rows: Tensor) -> Tensor:
    return torch.tensor(trees.predict(rows.numpy(), num_threads=torch.get_num_threads())).float()


def _blends(lags: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """`[H, lags]`, by least absolute deviations. Steps within a power of two share one."""
    H, count = lags.shape[2:]
    blends = torch.zeros(H, count)
    for first in (2**n - 1 for n in range(H.bit_length())):
        steps = slice(first, 2 * first + 1)
        is_there = ~truth[:, :, steps].isnan()
        x, y, given = (each[:, :, steps][is_there].double() for each in (lags, truth, weight))
        blend = x.new_zeros(count)
        for _ in range(6):
            weighted = x * (given / (y - x @ blend).abs().clamp(min=0.1))[:, None]
            ridge = (30 + 0.003 * len(x)) * torch.eye(count)  # many lags say much the same
            blend = torch.linalg.solve(weighted.T @ x + ridge, weighted.T @ y)
        blends[steps] = blend
    return blends
