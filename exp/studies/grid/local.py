"""A grid's runs on this machine, a number of them at a time."""

from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

from exp.studies.grid.job import Job
from exp.studies.grid.plan import Plan
from exp.studies.grid.worker import Outcomes, Share, Worker
from exp.training.gpus import usable_gpus


def run_locally(jobs: Sequence[Job], plan: Plan, at_once: int) -> Outcomes:
    if any(job.config.use_gpu for job in jobs):
        usable_gpus()  # for its note: what a worker prints is not shown
    waiting, free = deque(jobs), deque(Share(place, at_once) for place in range(at_once))
    running: dict[Any, Worker] = {}
    try:
        while waiting or running:
            while waiting and free:
                job = waiting.popleft()
                worker = Worker(job, plan.panel(job.config), free.popleft())
                running[worker.pipe] = worker
            for pipe in wait(running):
                worker = running.pop(pipe)
                free.append(worker.share)
                yield worker.job, worker.outcome()
    finally:
        for worker in running.values():
            worker.stop()
