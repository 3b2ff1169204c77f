"""A backtest as a grid, with a job for each model, seed and fit."""

import hashlib
import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_provider.calendars import Integers
from data_provider.errors import InputError
from data_provider.log import log
from data_provider.panel import Panel, Values
from exp.config.sources import ModelSource, code_version
from exp.evaluation.backtest import Backtest, Seeds
from exp.storage.atomic import check_writable, staged
from exp.storage.records import BACKTEST
from exp.storage.setting import setting_name
from exp.studies.backtest.rolling import Rolling, forecast_fold
from exp.studies.grid.axes import Point
from exp.studies.grid.execute import execute
from exp.studies.grid.job import Files, Job
from exp.studies.grid.plan import Plan
from exp.training.pretrained import pinned

RUNS, FORECASTS = BACKTEST / "runs", "forecasts.npz"


@dataclass(frozen=True)
class FoldJob(Job):
    rows: Integers  # its cutoffs
    targets: tuple[str, ...]
    fit: str  # which of the model's fits it is, in words

    def __str__(self) -> str:
        return f"{self.label}, seed {self.config.seed}{self.fit}"

    def run(self, panel: Panel) -> None:
        values, notes = forecast_fold(self.config, panel, self.rows, self.targets)
        with staged(self._path.parent) as scratch:
            np.savez(scratch / FORECASTS, values=values, notes=json.dumps(notes), code=self.code)

    def store(self, files: Files) -> None:
        with staged(self._path.parent) as scratch:
            (scratch / FORECASTS).write_bytes(files[FORECASTS])

    def result(self) -> str | None:
        return f"{len(self.rows)} window(s)" if self._path.is_file() else None

    def stored(self) -> tuple[Values, list[str]] | None:
        """If this code made them, and they are whole."""
        try:
            with self._path.open("rb") as file, np.load(file) as arrays:
                is_current = arrays["code"] == self.code
                return (arrays["values"], json.loads(str(arrays["notes"]))) if is_current else None
        except (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile):
            return None

    @property
    def _path(self) -> Path:
        return RUNS / self.setting / FORECASTS


def fold_jobs(points: Sequence[Point], rolling: Rolling) -> list[FoldJob]:
    jobs, folds, targets = [], rolling.folds(), rolling.panel.schema.targets
    for config, overrides in points:
        config = pinned(config)  # here, where the user sees a download
        checksum, code = rolling.panel.checksum, code_version(config.only(ModelSource))
        start = Path(config.others.get("graph_start", "")).expanduser()
        edges = start.read_bytes() if start.is_file() else b""
        for seeded in config.each_seed():
            for number, rows in enumerate(folds, start=1):
                digest = hashlib.sha256(rows.tobytes() + edges + repr(targets).encode()).hexdigest()
                fit = f", fit {number} of {len(folds)}" * (len(folds) > 1)
                setting = setting_name(seeded, checksum, digest)
                jobs.append(FoldJob(seeded, overrides, setting, code, rows, targets, fit))
    settings = {(job.label, job.config.seed, job.fit): job.setting for job in jobs}
    if twin := next(
        (j for j in jobs if settings[j.label, j.config.seed, j.fit] != j.setting), None
    ):
        raise InputError(f"two models are both called {twin.label}. Give one another --label.")
    return list({(job.label, job.setting): job for job in jobs}.values())


def run_grid(
    jobs: Sequence[FoldJob], plan: Plan, at_once: int, scheduler: str | None
) -> list[tuple[Values, list[str]] | None]:
    """Those that are stored are reused. One that failed gives None."""
    check_writable(RUNS)
    stored = [job.stored() for job in jobs]
    waiting = [job for job, result in zip(jobs, stored, strict=True) if not result]
    log.info(
        f"Grid: {len(jobs):,} fits, {len(jobs) - len(waiting):,} reused, {len(waiting):,} to run"
    )
    execute(waiting, plan, at_once, scheduler)
    return [result or job.stored() for job, result in zip(jobs, stored, strict=True)]


def gathered(
    rolling: Rolling,
    jobs: Sequence[FoldJob],
    results: Sequence[tuple[Values, list[str]] | None],
    theirs: Mapping[str, Seeds],
    notes: Sequence[str],
) -> Backtest:
    """Of the models whose every fit has a result."""
    failed = {job.label for job, result in zip(jobs, results, strict=True) if not result}
    folds: dict[str, dict[int | None, list[Values]]] = defaultdict(lambda: defaultdict(list))
    remarks = [*rolling.notes(), *notes]
    if any({"known", "static"} & set(job.overrides) for job in jobs):  # which may read that text
        remarks = [remark for remark in remarks if not remark.startswith("left out, as text")]
    for job, result in zip(jobs, results, strict=True):
        if result and job.label not in failed:
            folds[job.label][job.config.seed].append(result[0])
            remarks += result[1]
    models: dict[str, Seeds] = {
        label: {seed: np.concatenate(parts, axis=1) for seed, parts in seeds.items()}
        for label, seeds in folds.items()
    }
    models |= {f"{label} (given)" if label in models else label: s for label, s in theirs.items()}
    return Backtest(rolling.panel, rolling.cases, models, list(dict.fromkeys(remarks)))
