"""A line for each run that ends, with the time that the rest will take."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from data_provider.log import log
from exp.studies.grid.job import Job
from exp.studies.grid.plan import Plan


class Progress:
    """Expects a model to take the same time for each value of a panel, whatever the panel."""

    def __init__(self, jobs: Sequence[Job], plan: Plan) -> None:
        self._plan, self._total, self._count = plan, len(jobs), 0
        self._started = time.perf_counter()
        self._left: Counter[str] = Counter()  # values, by label
        self._done: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        for job in jobs:
            self._left[job.label] += self._size(job)

    def add(self, job: Job, seconds: float, result: str) -> None:
        self._count += 1
        self._left[job.label] -= self._size(job)
        self._done[job.label] += self._size(job)
        self._seconds[job.label] += seconds
        left = f" ({duration(self._seconds_left())} left)" * (self._count < self._total)
        log.info(f"[{self._count}/{self._total}] {job}: {result}{left}")

    def _seconds_left(self) -> float:
        rates = {label: self._seconds[label] / size for label, size in self._done.items()}
        slowest = max(rates.values())  # for a model that has not run yet
        work = sum(size * rates.get(label, slowest) for label, size in self._left.items())
        # The runs' own time against the clock tells how many go at once.
        at_once = sum(self._seconds.values()) / (time.perf_counter() - self._started)
        return work / max(at_once, 1)

    def _size(self, job: Job) -> int:
        return self._plan.panel(job.config).values.size


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
