"""Train, validate and test a forecaster. Nothing here reads or writes a file."""

import inspect
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_provider.errors import InputError
from data_provider.scaler import Scaler
from exp.config.model_view import ModelConfigs
from exp.data import daily_cycle
from exp.examples import Examples
from exp.exp_basic import Exp_Basic
from exp.forecast.intervals import Coverage, Intervals
from exp.metrics import Errors, Observed, RelativeErrors, without_missing
from exp.seasons import Baseline, other_seasons
from exp.training import team
from exp.training.bookmark import Bookmark
from exp.training.history import History
from exp.training.trainer import Trainer
from models.Naive import Model as Naive
from models.SeasonalNaive import Model as SeasonalNaive


class Scores(NamedTuple):
    model: Errors
    baselines: dict[str, Errors]  # of repeating the last value, and the last season
    season: int  # of the second
    others: list[Baseline]  # with seasons that need not fit into the lookback
    relative: RelativeErrors
    examples: Examples
    coverage: Coverage

    def figures(self) -> dict[str, Any]:
        """As `metrics.json` has them."""
        figures = {"mse": self.model.mse, "mae": self.model.mae, "windows": self.model.windows}
        for name, baseline in self.baselines.items():
            figures |= {f"{name}_mse": baseline.mse, f"{name}_mae": baseline.mae}
        usual = zip((1, self.season), self.baselines.values(), strict=True)
        best = min([*(Baseline(e.mse, season, e.mae) for season, e in usual), *self.others])
        figures |= {f"baseline_{name}": value for name, value in best._asdict().items()}
        return figures | {"season": self.season, "coverage": self.coverage.shares()}


class Exp_Long_Term_Forecast(Exp_Basic):
    def train(self, bookmark: Bookmark | None = None) -> History:
        """Fit the model, and leave it with the weights of its best epoch."""
        started = time.perf_counter()
        self._prepare(self.model)
        if self.parameters:
            trainer = Trainer(self, self.data.borders.rows("train"), bookmark)
            history, started = trainer.fit(self.vali), started - trainer.earlier_seconds
        else:
            history = History(val_mse=self.vali())
        if not math.isfinite(history.val_mse):
            raise InputError(
                "training diverged in its first epoch: the loss is not finite, so nothing was "
                "saved. Lower --learning_rate, or look for extreme values in the data."
            )
        history.seconds = time.perf_counter() - started
        return history

    def refitted(self, history: History, bookmark: Bookmark | None = None) -> Exp_Basic:
        """The same model, trained anew on all rows for as many epochs as validation chose."""
        self.say(f"Refitting on all {len(self.data.table):,} rows")
        with self.same_random_numbers_after():
            exp = type(self)(self.config, self.data.whole(), verbose=self.verbose)
            exp._prepare(exp.model, refit=True)
            if history.best_epoch:
                Trainer(exp, slice(None), bookmark).refit(history.best_epoch)
        return exp

    def _prepare(self, model: nn.Module, *, refit: bool = False) -> None:
        if not callable(prepare := getattr(model, "prepare", None)):
            return
        data, known = self.data, slice(self.data.borders.val)
        takes = inspect.signature(prepare).parameters
        more: dict[str, Any] = {"refit": True} if refit and "refit" in takes else {}
        if "clock" in takes and data.calendar:
            more["clock"] = self._tensor(data.clock(known))
        if (
            "observed" in takes
            and data.missing
            and (lacks := np.isnan(data.table.values[known])).any()
        ):
            more["observed"] = self._tensor(~lacks)
        prepare(
            *(self._tensor(data.scaled(data.borders.rows(p))) for p in ("train", "val")), **more
        )

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @torch.no_grad()
    def vali(self) -> float:
        """The validation MSE, in scaled units. Every target that is not missing counts alike."""
        windows, errors, count = self.validation, 0.0, 0.0
        for batch in self.batches(windows, team.own_part(torch.arange(len(windows))), "Validation"):
            forecast, target = self.forecast(batch)
            share = 1.0
            if windows.truth is not None:
                share = 1 - target.isnan().sum().item() / target.numel()
                forecast, target = without_missing(forecast, target)
            errors += F.mse_loss(forecast, target).item() * len(target)
            count += share * len(target)
        return team.total(errors, self.device) / team.total(count, self.device)

    @torch.no_grad()
    def test(
        self,
        intervals: Intervals | None = None,
        keep: Callable[[Tensor, Tensor], None] | None = None,
    ) -> Scores:
        """Score every test window. `keep` is handed each batch's scaled forecast and target."""
        windows, units = self.windows("test"), self.units(inverse=self.config.inverse)
        naive, observed = self._naive_models(), Observed.of(windows, self.targets)
        model = Errors(observed, units, by_step=True)
        baselines = {name: Errors(observed, units) for name in naive}
        relative = RelativeErrors(observed, units)
        examples = Examples(windows, self.units(inverse=True))
        coverage = Coverage(intervals, self.config.level, observed)
        for batch in self.batches(windows, torch.arange(len(windows)), "Test"):
            seen, target = batch.x_enc[..., self.targets], batch.target[..., self.targets]
            for name, baseline in naive.items():  # first, since a model may write to its input
                baselines[name].add(batch.by_row(baseline(seen)), target)
            spread = coverage.spread(seen)
            forecast, _ = self.forecast(batch)
            model.add(forecast, target)
            relative.add(forecast, target)
            coverage.add(forecast, target, spread)
            examples.add(forecast)
            if keep:
                keep(forecast, target)
        if not math.isfinite(model.mse + baselines["naive"].mse):
            raise InputError("the test error is not finite. Look for extreme values in the data.")
        season = int(naive["seasonal"].get_buffer("season"))
        others = other_seasons(self.data, self.config, units, season)
        return Scores(model, baselines, season, others, relative, examples, coverage)

    def _naive_models(self) -> dict[str, nn.Module]:
        """The same for every run on this data, whatever its own `--cycle`."""
        configs = ModelConfigs(self.config, cycle=daily_cycle(self.data))
        seasonal = SeasonalNaive(configs).to(self.device)
        self._prepare(seasonal)
        return {"naive": Naive(configs), "seasonal": seasonal}

    def units(self, *, inverse: bool) -> Scaler:
        """What takes the forecast channels from scaled units to the file's, or leaves them."""
        mean, scale = self.data.scaler.mean[self.targets], self.data.scaler.scale[self.targets]
        return Scaler(mean, scale) if inverse else Scaler(np.zeros_like(mean), np.ones_like(scale))
