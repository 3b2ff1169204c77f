"""Train what a grid lacks, then report on all of it."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError
from data_provider.log import log
from exp.config.options import OPTIONS
from exp.storage.atomic import check_writable
from exp.storage.destination import Destination
from exp.storage.records import FILES, PLOTS, RESULTS
from exp.studies.grid.axes import Grid, Point
from exp.studies.grid.execute import execute
from exp.studies.grid.job import Job
from exp.studies.grid.plan import make_plan
from exp.studies.report.comparison import Comparison
from exp.studies.report.files import write_report, write_run_page
from exp.studies.report.runs import Run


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
        log.info(f"Cannot run {failure}")

    stored = [job.finished() for job in plan.jobs]
    jobs = list(
        {j.setting: j for j, run in zip(plan.jobs, stored, strict=True) if not run}.values()
    )
    for folder in {Path(job.config.checkpoints).expanduser() for job in jobs}:
        check_writable(folder)
    for job in jobs:  # one entry's --graph_start may be the graph.csv of another
        way_out = "copy it out of the run's folder, and name the copy"
        Destination(RESULTS / job.setting, FILES, way_out, output.inputs, is_named=True).check()
    log.info(
        f"Grid: {len(plan.jobs):,} runs, {sum(map(bool, stored)):,} reused, {len(jobs):,} to train"
    )
    execute(jobs, plan, at_once, scheduler)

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
