"""One run of a grid. With its panel, a job is all that another process or machine needs."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from data_provider.errors import InputError
from data_provider.panel import Panel
from exp import runner
from exp.config.options import Config, DataOptions, default_label
from exp.config.sources import check_code
from exp.parallel.worker import Share, Task
from exp.storage.atomic import staged
from exp.storage.checkpoint_paths import CHECKPOINT, checkpoint_folder, resume_paths
from exp.storage.locks import locked
from exp.storage.records import FILES, RECORD, RESULTS, figure, log_result
from exp.storage.run_folder import replacing
from exp.studies.report.runs import Run
from exp.studies.report.tables import METRICS
from exp.training.data import absolute_location
from exp.training.gpus import shared_out

Files = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    config: Config
    overrides: tuple[str, ...]
    setting: str
    code: str

    @property
    def label(self) -> str:
        return default_label(self.config.to_dict())

    def __str__(self) -> str:
        return f"{describe(self.config)}, seed {self.config.seed}"

    def task(self, panel: Panel, *, is_remote: bool) -> Task:
        job = self
        if is_remote:  # with paths that still mean the same when its checkpoint is back here
            paths: dict[str, Any] = absolute_location(self.config.only(DataOptions))
            job = replace(
                self, config=replace(self.config, **paths, checkpoints=Config.checkpoints)
            )
        return Task(partial(_work, job, is_remote), panel)

    def run(self, panel: Panel) -> None:
        """Writes its files into folders that are named as its setting."""
        runner.train(runner.experiment(self.config, panel))
        runner.remove_resume_files(self.config, panel.checksum)

    def store(self, files: Files) -> None:
        """Those that it wrote on another machine."""
        folder, record = self._checkpoints, json.loads(files[RECORD])
        with locked(RESULTS / self.setting, folder):
            with staged(folder) as scratch:
                (scratch / CHECKPOINT).write_bytes(files[CHECKPOINT])
            with replacing(RESULTS / self.setting, record) as scratch:
                for name in (files.keys() & FILES) - {RECORD}:
                    (scratch / name).write_bytes(files[name])
        if not self.config.skip_test:
            log_result(record)

    def result(self) -> str | None:
        """In a few words, once it is stored."""
        key, run = "val_mse" if self.config.skip_test else "mse", self.finished()
        return f"{METRICS[key]} {figure(run.record[key])}" if run else None

    def finished(self) -> Run | None:
        """The stored run of these options on this data, if this code made it and it is whole."""
        if any(path.exists() for path in resume_paths(self._checkpoints)):
            return None  # it was stopped, and goes on
        try:
            run = Run.load(RESULTS / self.setting, self.label)
        except InputError:
            return None
        record, config = run.record, self.config
        has_forecasts = not config.save_pred or (run.folder / "pred.npy").is_file()
        has_levels = all(f"{n:g}" in (record["coverage"] or ()) for n in config.level or ())
        is_tested = run.is_tested and has_forecasts and has_levels and record["code"] == self.code
        is_trained = record["trained_on"]["code"] == self.code
        return run if is_trained and (is_tested or config.skip_test) else None

    @property
    def _checkpoints(self) -> Path:
        return checkpoint_folder(self.config.checkpoints, self.setting)


def _work(job: Job, is_remote: bool, panel: Panel, share: Share) -> Files:
    """From another machine, its files come back."""
    check_code(job.config, job.code)
    replace(job, config=shared_out(job.config, share)).run(panel)
    files = Path().glob(f"**/{job.setting}/*") if is_remote else ()
    return {file.name: file.read_bytes() for file in files}


def describe(config: Config) -> str:
    data = Path(config.data_path).name if config.data_path else config.data
    return f"{default_label(config.to_dict())} on {data}, {config.seq_len} -> {config.pred_len}"
