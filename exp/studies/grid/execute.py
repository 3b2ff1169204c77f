"""Run a plan's jobs, here or on a cluster."""

from collections.abc import Sequence
from contextlib import closing

from exp.studies.grid.job import Job
from exp.studies.grid.local import run_locally
from exp.studies.grid.plan import Plan
from exp.studies.grid.progress import Progress


def execute(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> None:
    """Each setting once, and seed by seed, so that an interrupted grid has every model.

    Adds to the plan's failures.
    """
    jobs = sorted({job.setting: job for job in jobs}.values(), key=lambda job: job.config.seed)
    if not jobs:
        return
    if scheduler:
        from exp.studies.grid.cluster import run_on_cluster

        outcomes = run_on_cluster(jobs, plan, scheduler)
    else:
        outcomes = run_locally(jobs, plan, at_once)
    progress = Progress(jobs, plan)
    with closing(outcomes):
        for job, (seconds, failure) in outcomes:
            if not failure and (result := job.result()):
                progress.add(job, seconds, f"{result} in {seconds:.1f} s")
            else:
                failure = failure or "its files changed while it ran."
                plan.failures.append(f"{job}: {failure}")
                progress.add(job, seconds, f"failed: {failure}")
