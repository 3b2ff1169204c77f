"""Where tasks run: in processes here, or on a cluster."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from data_provider.log import progress_bar
from exp.failure import RunsFailed
from exp.parallel.local import run_locally
from exp.parallel.worker import Outcome, Share, Task

# Seconds: to learn what an item costs; that starting processes has to save; and of one shard.
TRIAL, WORTH_PROCESSES, SHARD = 0.5, 8.0, 10.0


class Pool(NamedTuple):
    at_once: int
    scheduler: str | None = None

    def run(
        self, tasks: Sequence[Task], is_late: Callable[[], bool] = bool
    ) -> Generator[tuple[int, Outcome], None, None]:
        """Each outcome with its task's number, as they end. Once it `is_late`, the rest stop."""
        if self.scheduler:
            from exp.parallel.cluster import run_on_cluster

            outcomes = run_on_cluster(tasks, self.scheduler)
        else:
            outcomes = run_locally(tasks, self.at_once)
        with closing(outcomes):
            for ended in outcomes:
                if ended:
                    yield ended
                elif is_late():
                    return

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], title: str) -> list[Any]:
        """`function` of each item, which must not depend on where it runs.

        The first items run here. Their time tells whether the rest is worth sharing out in shards.
        """
        results: list[Any] = []
        started = time.perf_counter()
        with progress_bar(title, len(items)) as bar:
            for item in items:
                spent = time.perf_counter() - started
                left = spent / max(len(results), 1) * (len(items) - len(results))
                is_worth_it = self.at_once > 1 and spent > TRIAL and left > WORTH_PROCESSES
                if results and (self.scheduler or is_worth_it):
                    return results + self._shards(function, items[len(results) :], left, bar)
                results.append(function(item))
                bar.update()
        return results

    def _shards(
        self, function: Callable[[Any], Any], items: Sequence[Any], seconds: float, bar: Any
    ) -> list[Any]:
        count = min(self.at_once * math.ceil(seconds / SHARD / self.at_once), len(items))
        tasks = [Task(partial(_each, function), items[first::count]) for first in range(count)]
        results: list[Any] = [None] * len(items)
        with closing(self.run(tasks)) as outcomes:
            for first, (_, failure, values) in outcomes:
                if failure:
                    raise RunsFailed(f"a shard of {bar.desc}'s series failed: {failure}")
                results[first::count] = values
                bar.update(len(values))
        return results


def _each(function: Callable[[Any], Any], items: Sequence[Any], share: Share) -> list[Any]:
    return [function(item) for item in items]
