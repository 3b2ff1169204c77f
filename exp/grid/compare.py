"""Train what a grid lacks, then report on all of it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from data_provider.errors import InputError
from exp.config.options import OPTIONS
from exp.grid.axes import Grid, Point
from exp.grid.local import run_locally
from exp.grid.plan import Job, Plan, make_plan, to_train
from exp.grid.progress import Progress
from exp.grid.worker import Outcomes
from exp.output.atomic import check_writable
from exp.output.records import RESULTS, figure, read_record
from exp.report.comparison import Comparison
from exp.report.files import write_report


def compare(
    grid: Grid, points: Sequence[Point], at_once: int, scheduler: str | None, output: Path
) -> int:
    """Returns the number of failures."""
    check_writable(RESULTS)
    check_writable(output)
    plan = make_plan(points)
    if not plan.jobs:
        raise InputError(plan.failures[0])
    for failure in plan.failures:
        print(f"Cannot run {failure}")

    stored = [job.finished() for job in plan.jobs]
    jobs = to_train([job for job, run in zip(plan.jobs, stored, strict=True) if not run])
    print(
        f"Grid: {len(plan.jobs):,} runs, {sum(map(bool, stored)):,} reused, {len(jobs):,} to train"
    )
    notes = _train(jobs, plan, at_once, scheduler) if jobs else []

    runs = [run or job.finished() for job, run in zip(plan.jobs, stored, strict=True)]
    if shared := [f"{k}={v}" for k, v in grid.shared.items() if OPTIONS[k].spec.hashed]:
        notes.append(f"Given to all models: {', '.join(shared)}.")
    notes += [f"Failed: {failure}" for failure in plan.failures]
    if any(runs):
        blind = grid.shared.get("skip_test", False)
        write_report(Comparison.of([run for run in runs if run], notes, blind=blind), output)
    return len(plan.failures)


def _train(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> list[str]:
    """Adds to the plan's failures. Returns notes on overrides that had no effect."""
    progress, notes = Progress(jobs, plan), {}
    with closing(_outcomes(jobs, plan, at_once, scheduler)) as outcomes:
        for job, (seconds, failure, unused) in outcomes:
            if failure:
                plan.failures.append(f"{job}: {failure}")
            progress.add(job, seconds, f"failed: {failure}" if failure else _result(job, seconds))
            if unused:
                notes[job.label] = f"Not used by {job.label}: {', '.join(unused)}."
    return list(notes.values())


def _outcomes(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> Outcomes:
    if scheduler:
        from exp.grid.cluster import run_on_cluster

        return run_on_cluster(jobs, plan, scheduler)
    return run_locally(jobs, plan, at_once)


def _result(job: Job, seconds: float) -> str:
    name, key = ("validation MSE", "val_mse") if job.config.skip_test else ("MSE", "mse")
    return f"{name} {figure(read_record(RESULTS / job.setting)[key])} in {seconds:.1f} s"
