"""From a grid's points to single runs, and which of them are finished already."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from data_provider.errors import InputError
from data_provider.table import Table
from exp.config.options import FILE_OPTIONS, Config, default_label
from exp.data import complete, make_dataset, read_table
from exp.grid.axes import Point
from exp.output.atomic import check_writable
from exp.output.checkpoint_paths import bookmark_paths
from exp.output.records import RESULTS
from exp.output.setting import setting_name
from exp.report.runs import Run
from exp.sources import code_version

Source = tuple[object, ...]  # all that decides a table


@dataclass(frozen=True)
class Job:
    """One run. With its table, this is all that another process or machine needs."""

    config: Config
    overrides: tuple[str, ...]
    setting: str
    code: str

    @property
    def label(self) -> str:
        return default_label(self.config.to_dict())

    def __str__(self) -> str:
        return f"{describe(self.config)}, seed {self.config.seed}"

    def finished(self) -> Run | None:
        """The stored run of these options on this data, if this code made it and it is whole."""
        if any(path.exists() for path in bookmark_paths(self.config, self.setting)):
            return None  # it was stopped, and goes on
        try:
            run = Run.load(RESULTS / self.setting, self.label)
        except InputError:
            return None
        has_forecasts = not self.config.save_pred or (run.folder / "pred.npy").is_file()
        has_levels = all(
            f"{n:g}" in (run.record.get("coverage") or ()) for n in self.config.level or ()
        )
        is_tested = (
            run.is_tested and has_forecasts and has_levels and run.record.get("code") == self.code
        )
        is_trained = run.record["trained_on"].get("code") == self.code
        return run if is_trained and (is_tested or self.config.skip_test) else None


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    tables: dict[Source, Table] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def table(self, config: Config) -> Table:
        if (key := source(config)) not in self.tables:
            self.tables[key] = read_table(config)
        return self.tables[key]


def make_plan(points: Sequence[Point]) -> Plan:
    """Reads every file first. A task that does not fit its file, or a broken model, fails alone."""
    plan = Plan()
    codes: dict[tuple[str, str | None], str] = {}
    for _, same_task in groupby(points, lambda point: _task(point.config)):
        data = None
        for config, overrides in same_task:
            table = plan.table(config)
            try:
                data = data or make_dataset(config, table)
                config, model = complete(config, data), (config.model, config.model_dir)
                codes[model] = codes.get(model) or code_version(config)
            except InputError as error:
                plan.failures.append(f"{describe(config)}: {error}")
                continue
            for seeded in config.each_seed():
                setting = setting_name(seeded, table.checksum)
                plan.jobs.append(Job(seeded, overrides, setting, codes[model]))
    return plan


def to_train(jobs: Sequence[Job]) -> list[Job]:
    """Each setting once, and seed by seed, so that an interrupted grid has every model."""
    distinct = {job.setting: job for job in jobs}
    for folder in {Path(job.config.checkpoints).expanduser() for job in jobs}:
        check_writable(folder)
    return sorted(distinct.values(), key=lambda job: job.config.seed)


def source(config: Config) -> Source:
    names = ("data", "root_path", "data_path", "target", *FILE_OPTIONS)
    return tuple(getattr(config, name) for name in names)


def describe(config: Config) -> str:
    data = Path(config.data_path).name if config.data_path else config.data
    return f"{default_label(config.to_dict())} on {data}, {config.seq_len} -> {config.pred_len}"


def _task(c: Config) -> tuple[object, ...]:
    return source(c), c.features, c.seq_len, c.pred_len, c.enc_in
