"""Train what a grid lacks, then report on all of it."""

from collections.abc import Sequence
from contextlib import closing

from data_provider.errors import InputError
from exp.config.options import OPTIONS
from exp.grid.axes import Grid, Point
from exp.grid.local import run_locally
from exp.grid.plan import Job, Plan, make_plan, to_train
from exp.grid.progress import Progress
from exp.grid.worker import Outcomes
from exp.output.atomic import check_writable
from exp.output.destination import Destination
from exp.output.records import FILES, PLOTS, RESULTS, figure
from exp.report.comparison import Comparison
from exp.report.files import write_report, write_run_page
from exp.report.runs import Run
from exp.report.tables import METRICS


def compare(
    grid: Grid, points: Sequence[Point], at_once: int, scheduler: str | None, output: Destination
) -> int:
    """Returns the number of failures."""
    check_writable(RESULTS)
    output.check()
    plan = make_plan(points)
    if not plan.jobs:
        raise InputError(plan.failures[0])
    for failure in plan.failures:
        print(f"Cannot run {failure}")

    stored = [job.finished() for job in plan.jobs]
    jobs = to_train([job for job, run in zip(plan.jobs, stored, strict=True) if not run])
    for job in jobs:  # one entry's --graph_start may be the graph.csv of another
        way_out = "copy it out of the run's folder, and name the copy"
        Destination(RESULTS / job.setting, FILES, way_out, output.inputs, is_named=True).check()
    print(
        f"Grid: {len(plan.jobs):,} runs, {sum(map(bool, stored)):,} reused, {len(jobs):,} to train"
    )
    if jobs:
        _train(jobs, plan, at_once, scheduler)

    runs = [(job, run or job.finished()) for job, run in zip(plan.jobs, stored, strict=True)]
    finished = [(job, run) for job, run in runs if run]
    for job, run in finished:
        if job.config.plots and not (run.folder / PLOTS).is_file():
            write_run_page(run.folder)
    if finished:
        notes = [*_notes(grid, finished), *(f"Failed: {failure}" for failure in plan.failures)]
        blind = grid.shared.get("skip_test", False)
        write_report(Comparison.of([run for _, run in finished], notes, blind=blind), output)
    return len(plan.failures)


def _notes(grid: Grid, finished: Sequence[tuple[Job, Run]]) -> list[str]:
    notes = []
    if shared := [f"{k}={v}" for k, v in grid.shared.items() if OPTIONS[k].spec.hashed]:
        notes.append(f"Given to all models: {', '.join(shared)}.")
    for job, run in finished:
        if unused := [name for name in job.overrides if name in run.record["unused"]]:
            notes.append(f"Not used by {job.label}: {', '.join(unused)}.")
    return list(dict.fromkeys(notes))


def _train(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> None:
    """Adds to the plan's failures."""
    progress = Progress(jobs, plan)
    with closing(_outcomes(jobs, plan, at_once, scheduler)) as outcomes:
        for job, (seconds, failure) in outcomes:
            if not failure and (run := job.finished()):
                key = "val_mse" if job.config.skip_test else "mse"
                result = f"{METRICS[key]} {figure(run.record[key])} in {seconds:.1f} s"
            else:
                failure = failure or "its files changed while it ran."
                plan.failures.append(f"{job}: {failure}")
                result = f"failed: {failure}"
            progress.add(job, seconds, result)


def _outcomes(jobs: Sequence[Job], plan: Plan, at_once: int, scheduler: str | None) -> Outcomes:
    if scheduler:
        from exp.grid.cluster import run_on_cluster

        return run_on_cluster(jobs, plan, scheduler)
    return run_locally(jobs, plan, at_once)
