"""Run a plan's jobs, here or on a cluster."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from exp.parallel.pool import Pool
from exp.studies.grid.job import Job
from exp.studies.grid.plan import Plan
from exp.studies.grid.progress import Progress
from exp.training.gpus import usable_gpus


def execute(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> None:
    """Each setting once, and seed by seed, so that an interrupted grid has every model.

    Adds to the plan's failures.
    """
    jobs = sorted({job.setting: job for job in jobs}.values(), key=lambda job: job.config.seed)
    if not jobs:
        return
    if any(job.config.use_gpu for job in jobs) and not scheduler:
        usable_gpus()  # for its note: what a worker prints is not shown
    progress = Progress(jobs, plan)
    # A model that hands its own work out to the cluster is run from here.
    here = [
        replace(job, config=replace(job.config, scheduler=scheduler or job.config.scheduler))
        for job in jobs
        if not scheduler or job.config.hands_out
    ]
    away = [job for job in jobs if scheduler and not job.config.hands_out]
    for group, address in ((away, scheduler), (here, None)):
        tasks = [job.task(plan.panel(job.config), is_remote=bool(address)) for job in group]
        with closing(Pool(at_once, address).run(tasks)) as outcomes:
            for number, (seconds, failure, files) in outcomes:
                job = group[number]
                if files:
                    job.store(files)
                if not failure and (result := job.result()):
                    progress.add(job, seconds, f"{result} in {seconds:.1f} s")
                else:
                    failure = failure or "its files changed while it ran."
                    plan.failures.append(f"{job}: {failure}")
                    progress.add(job, seconds, f"failed: {failure}")
