"""The work of Auto's members. Each step of each member is a task, here or on a cluster."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch

from data_provider.log import log
from data_provider.origins import Origins
from data_provider.panel import Panel
from exp.config.options import FORECAST_TASK, Config
from exp.config.sources import ModelSource, check_code, code_version
from exp.evaluation.metrics import QUANTILES
from exp.exp_basic import Exp_Basic
from exp.exp_forecast import Exp_Forecast
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.parallel.worker import Share, Task
from exp.storage.learned import Stored, restored, stored
from exp.storage.resume import ResumeState
from exp.training.gpus import shared_out
from exp.training.network import pool

# Shares of --time_limit, by whether there is a refit: for a network's training, a refit included,
# and until the first step is stopped. Then the same for the second step.
TRAINING, FIRST, SECOND = {True: 0.7, False: 0.6}, {True: 0.55, False: 0.8}, 0.95


class Result(NamedTuple):
    """Of one step of one member."""

    seconds: float = 0.0
    failure: str | None = "not finished within --time_limit."
    model: Any = None  # as it is stored
    forecasts: Any = None  # [1 + Q, windows, H, targets]


Results = dict[str, Result]  # by member
Step = Callable[[Exp_Basic, ResumeState | None], tuple[Stored, torch.Tensor]]


class Members:
    def __init__(
        self, auto: Config, configs: Mapping[str, Config], panel: Panel, resume: ResumeState | None
    ) -> None:
        self.auto, self.configs, self.panel, self.resume = auto, configs, panel, resume
        self.started = time.perf_counter()
        self.step = 0
        self.state = (resume and resume.read()) or {}  # by step and member, those that succeeded

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def validate(self, origins: Origins) -> Results:
        """Fit each on the train rows, and forecast from `origins`."""
        steps = dict.fromkeys(self.configs, partial(_validate, origins))
        return self._run(steps, FIRST[self.auto.refit], "validated", QUANTILES)

    def go_on(self, first: Results, origins: Origins, quantiles: Sequence[float]) -> Results:
        """Forecast from later `origins`, and then refit."""
        steps = {n: partial(_go_on, each.model, origins, quantiles) for n, each in first.items()}
        return self._run(steps, SECOND, "refitted" if self.auto.refit else "tested", quantiles)

    def _run(
        self, steps: Mapping[str, Step], until: float, done: str, quantiles: Sequence[float]
    ) -> Results:
        """Those that are not done yet. Past the time limit, one result is enough."""
        finished, limit = self.state.setdefault(f"{done} {quantiles}", {}), self.auto.time_limit
        self.step += 1
        results = {label: Result(*finished.get(label, ())) for label in steps}
        waiting = [label for label in steps if label not in finished]
        if finished:
            log.info(f"Going on with {', '.join(finished)}, {done} by the last run of this.")
        where = pool(self.auto)
        where = where._replace(at_once=min(where.at_once, len(steps)))
        threads = max(pool(replace(self.auto, jobs=None)).at_once // where.at_once, 1)
        tasks = [self._task(label, steps[label], threads) for label in waiting]

        def is_late() -> bool:
            return bool(limit and self.seconds > until * limit and any(self.state.values()))

        with closing(where.run(tasks, is_late)) as outcomes:
            for number, (seconds, failure, value) in outcomes:
                label = waiting[number]
                results[label] = Result(seconds, failure, *value or ())
                log.info(f"{label}: " + ("failed" if failure else f"{done} in {seconds:.1f} s"))
                if not failure:
                    finished[label] = tuple(results[label])
                    if self.resume:
                        self.resume.write(self.state)
        for own in filter(None, map(self._own_resume, waiting)):
            own.path.unlink(missing_ok=True)
        return results

    def _task(self, label: str, step: Step, threads: int) -> Task:
        own, limit = self.configs[label], self.auto.time_limit
        own = replace(
            own,
            time_limit=own.time_limit or (limit and TRAINING[self.auto.refit] * limit),
            threads=own.threads or threads,
        )
        code = code_version(own.only(ModelSource))
        return Task(partial(_work, step, own, code, self._own_resume(label)), self.panel)

    def _own_resume(self, label: str) -> ResumeState | None:
        """For the epochs of a network, on this machine."""
        if not self.resume or self.auto.scheduler:
            return None
        return self.resume.part(2 * list(self.configs).index(label) + self.step)


def _work(
    step: Step, config: Config, code: str, resume: ResumeState | None, panel: Panel, share: Share
) -> Any:
    check_code(config, code)
    task = Exp_Forecast if config.task_name == FORECAST_TASK else Exp_Long_Term_Forecast
    return step(task(shared_out(config, share), panel), resume)


def _validate(
    origins: Origins, exp: Exp_Basic, resume: ResumeState | None
) -> tuple[Stored, torch.Tensor]:
    first = exp.validated(resume)
    return stored(first), torch.from_numpy(exp.forecast(first, origins, QUANTILES))


def _go_on(
    model: Stored,
    origins: Origins,
    quantiles: Sequence[float],
    exp: Exp_Basic,
    resume: ResumeState | None,
) -> tuple[Stored, torch.Tensor]:
    first = restored(model, exp.config)
    forecasts = torch.from_numpy(exp.forecast(first, origins, quantiles))
    return stored(exp.finish(first, resume)), forecasts
