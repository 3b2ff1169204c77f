"""Tasks on this machine, a number of them at a time."""

from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

from exp.parallel.worker import BEAT, Outcomes, Share, Task, Worker


def run_locally(tasks: Sequence[Task], at_once: int) -> Outcomes:
    waiting = deque(enumerate(tasks))
    free = deque(Share(place, at_once) for place in range(at_once))
    running: dict[Any, tuple[int, Worker]] = {}
    try:
        while waiting or running:
            while waiting and free:
                number, task = waiting.popleft()
                worker = Worker(task, free.popleft())
                running[worker.pipe] = number, worker
            for pipe in wait(running, BEAT):
                number, worker = running.pop(pipe)
                free.append(worker.share)
                yield number, worker.outcome()
            yield None
    finally:
        for _, worker in running.values():
            worker.stop()
