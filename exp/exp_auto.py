"""Auto: try several models, weigh them on held-out rows, and keep those that add something.

Each member is fitted on the train rows and forecasts a sample of the validation rows. That gives
the blend that is tested. Those that may still count then forecast the test rows and are refitted,
and the stored blend is weighted on both samples. Each of these steps is a task of its own.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from data_provider.errors import InputError, listing
from data_provider.log import log
from data_provider.origins import Origins
from data_provider.panel import Panel, Values
from data_provider.splits import Part
from exp.config.options import FORECAST_TASK, Config
from exp.config.resolve import member_configs
from exp.config.sources import ModelSource, check_code, code_version
from exp.evaluation.metrics import QUANTILES, Cases, Losses
from exp.evaluation.weights import choose_weights
from exp.exp_basic import Exp_Basic
from exp.exp_forecast import Exp_Forecast
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.forecast.blend import Blend, Member
from exp.forecast.fit import scaling_of
from exp.forecast.predictor import Predictor
from exp.forecast.stretch import Stretch
from exp.parallel.worker import Share, Task
from exp.storage.learned import restored, restored_member, stored
from exp.storage.resume import ResumeState
from exp.training import distributed
from exp.training.auto.effort import affordable_windows
from exp.training.gpus import shared_out
from exp.training.history import History
from exp.training.network import pool
from exp.training.pretrained import pinned

Results = dict[str, dict[str, Any]]  # by member: plain data, since a resume file holds it
# Of --time_limit: for a network's training, and until the first and the second tasks are stopped.
TRAINING, FIRST, SECOND = 0.75, 0.55, 0.95
CLOSE = 1.1  # times the best validation loss. So good a member goes on, even without a weight.


class Exp_Auto(Exp_Basic):
    def __init__(self, config: Config, panel: Panel, trained: Predictor | None = None) -> None:
        if distributed.size() > 1:
            raise InputError("Auto shares its members out by itself. Start it without torchrun.")
        super().__init__(config, panel, trained)
        self.panel, self.seed, self.tried = panel, config.seed, Results()
        members = {} if trained else member_configs(config)
        self.members = {label: pinned(member) for label, member in members.items()}

    def train(self, resume: Any = None) -> Predictor:
        self.started, c = time.perf_counter(), self.config
        log.info(f"Members: {listing(list(self.members), 100)}")
        calls = {label: partial(_try, self._origins("val")) for label in self.members}
        self.first = self._run(calls, resume, FIRST, "validated")
        self.tried = {label: each for label, each in self.first.items() if "failure" not in each}
        if not self.tried:
            label, result = next(iter(self.first.items()))
            raise InputError(f"every member of Auto failed. {label}: {result['failure']}")

        cases, forecasts = self._held_out(["val"], list(self.tried))
        losses = {label: _loss(cases, own) for label, own in forecasts.items()}
        weights = _weights(cases, forecasts)
        best = min((loss for loss in losses.values() if loss is not None), default=0)
        going_on = [n for n in self.tried if n in weights or (losses[n] or np.inf) < CLOSE * best]
        test = self._origins("test") if c.refit or (c.test_windows and not c.skip_test) else None
        calls = {
            label: partial(_go_on, self.tried[label]["model"], test, self.probabilities)
            for label in (going_on if c.refit else weights)
            if test is not None
        }
        self.second = self._run(calls, resume, SECOND, "refitted" if c.refit else "tested")
        self.losses = losses

        mean = sum(weight * forecasts[label][0] for label, weight in weights.items())
        errors = (mean - cases.actual) / self.data.scaler.scale[
            cases.series, None, self.data.targets
        ]
        history = History(val_mse=float(np.nanmean(errors**2)))
        history.seconds = time.perf_counter() - self.started
        return self._blend(weights, {n: self.tried[n]["model"] for n in weights}, {}, history)

    def calibrate(self, predictor: Predictor) -> Predictor:
        return predictor

    def finish(self, predictor: Predictor, resume: Any = None) -> Predictor:
        assert isinstance(predictor, Blend)
        done = [label for label, each in self.second.items() if "failure" not in each]
        if not (self.config.refit and done):
            seen = self.cleaned.panel
            members = [
                m._replace(
                    predictor=replace(m.predictor, scaling=m.predictor.scaling.having_seen(seen))
                )
                for m in predictor.members
            ]
            return replace(predictor, members=members)
        cases, forecasts = self._held_out(["val", "test"], done)
        losses = {label: _loss(cases, own) for label, own in forecasts.items()}
        models = {label: self.second[label]["model"] for label in done}
        final = self._blend(_weights(cases, forecasts), models, losses, predictor.history)
        return replace(final, scaling=scaling_of(whole := self.cleaned.whole(), whole.cutoffs[2]))

    def test_forecasts(self, predictor: Predictor, origins: Origins) -> Values:
        """The members have made them already."""
        assert isinstance(predictor, Blend)
        made = [self.second.get(m.label, {}) if self.tried else {} for m in predictor.members]
        own = [
            each["test"].numpy()
            if "test" in each
            else self.forecast(m.predictor, origins, self.probabilities)
            for m, each in zip(predictor.members, made, strict=True)
        ]
        return predictor.mean(own)

    def _origins(self, part: Part) -> Origins:
        most = self.config.test_windows or affordable_windows(self.data.panel)
        return Origins.horizons(self.data, part, self.config.pred_len, most)

    def _run(
        self, calls: Mapping[str, Callable[..., Any]], resume: Any, until: float, done: str
    ) -> Results:
        """Those that `resume` lacks, as tasks. Past the time limit, one result is enough."""
        c, state = self.config, (resume and resume.read()) or {}
        results: Results = state.setdefault(done, {})
        if results:
            log.info(f"Going on with {listing(list(results))}, {done} by the last run of this.")
        waiting, failures = [label for label in calls if label not in results], Results()
        cores, where = pool(replace(c, jobs=None)).at_once, pool(c)
        where = where._replace(at_once=min(where.at_once, max(len(calls), 1)))
        files = {
            label: resume.part(number)
            for number, label in enumerate(self.members)
            if resume and not c.scheduler
        }
        tasks = []
        for label in waiting:
            own = self.members[label]
            limit = own.time_limit or (c.time_limit and TRAINING * c.time_limit)
            threads = own.threads or max(cores // where.at_once, 1)
            own = replace(
                own, seed=own.seed + c.seed - self.seed, time_limit=limit, threads=threads
            )
            code = code_version(own.only(ModelSource))
            tasks.append(
                Task(partial(_work, calls[label], own, code, files.get(label)), self.panel)
            )

        def is_late() -> bool:
            spent = time.perf_counter() - self.started
            return bool(c.time_limit and spent > until * c.time_limit and (results or self.tried))

        with closing(where.run(tasks, is_late)) as outcomes:
            for number, (seconds, failure, value) in outcomes:
                label = waiting[number]
                log.info(
                    f"{label}: {f'failed: {failure}' if failure else f'{done} in {seconds:.1f} s'}"
                )
                if failure:
                    failures[label] = {"failure": failure, "seconds": seconds}
                    continue
                results[label] = value | {"seconds": seconds}
                if resume:
                    resume.write(state)
        for file in files.values():
            file.path.unlink(missing_ok=True)
        late = {"failure": "stopped by --time_limit.", "seconds": 0.0}
        return {label: results.get(label) or failures.get(label, late) for label in calls}

    def _held_out(
        self, parts: Sequence[Part], labels: list[str]
    ) -> tuple[Cases, dict[str, Values]]:
        """The sampled cases of these parts, and the members' forecasts of them."""
        origins, panel, H = list(map(self._origins, parts)), self.data.panel, self.config.pred_len
        series, rows, ends = np.hstack([(o.series, o.rows, o.until[o.series]) for o in origins])
        cases = Cases.of(panel, 0 * rows, series, rows, H, self.season(panel))
        cases = cases.only((rows[:, None] + np.arange(H) < ends[:, None])[..., None])
        made = {n: self.first[n] | self.second[n] if parts[1:] else self.first[n] for n in labels}
        return cases, {
            label: np.hstack([own[part].numpy()[: 1 + len(QUANTILES)] for part in parts])
            for label, own in made.items()
        }

    def _blend(
        self,
        weights: dict[str, float],
        models: Mapping[str, Any],
        held_out: Mapping[str, float | None],
        history: History,
    ) -> Blend:
        members = [
            Member(n, w, restored_member(models[n], self.config)) for n, w in weights.items()
        ]
        board = [
            {
                "model": label,
                "weight": weights.get(label, 0.0),
                "val_sql": self.losses.get(label),
                "held_out_sql": held_out.get(label),
                "seconds": first["seconds"] + self.second.get(label, {}).get("seconds", 0),
                "failure": (first | self.second.get(label, {})).get("failure"),
            }
            for label, first in self.first.items()
        ]
        board.sort(key=lambda row: (-row["weight"], row["val_sql"] is None, row["val_sql"]))
        scaling = scaling_of(self.training_data, self.data.cutoffs[0])
        return Blend(self.network, scaling, Stretch.none(self.network), history, members, board)


class Exp_Auto_Forecast(Exp_Auto, Exp_Forecast):
    pass


class Exp_Auto_Long_Term_Forecast(Exp_Auto, Exp_Long_Term_Forecast):
    pass


def _loss(cases: Cases, forecasts: Values) -> float | None:
    return Losses(cases, forecasts).overall(["sql"])["sql"]


def _weights(cases: Cases, forecasts: Mapping[str, Values]) -> dict[str, float]:
    """Of those that have any, the heaviest first."""
    weights = zip(forecasts, choose_weights(cases, list(forecasts.values())).tolist(), strict=True)
    return dict(sorted(((n, w) for n, w in weights if w), key=lambda pair: -pair[1]))


def _work(
    step: Callable[..., Any], config: Config, code: str, resume: Any, panel: Panel, share: Share
) -> Any:
    check_code(config, code)
    task = Exp_Forecast if config.task_name == FORECAST_TASK else Exp_Long_Term_Forecast
    return step(task(shared_out(config, share), panel), resume)


def _try(origins: Origins, exp: Exp_Basic, resume: ResumeState | None) -> dict[str, Any]:
    first = exp.calibrate(exp.train(resume))
    return {
        "model": stored(first),
        "val": torch.from_numpy(exp.forecast(first, origins, QUANTILES)),
    }


def _go_on(
    model: Mapping[str, Any],
    origins: Origins,
    quantiles: Sequence[float],
    exp: Exp_Basic,
    resume: ResumeState | None,
) -> dict[str, Any]:
    first = restored(model, exp.config)
    forecasts = torch.from_numpy(exp.forecast(first, origins, quantiles))
    return {"model": stored(exp.finish(first, resume)), "test": forecasts}
