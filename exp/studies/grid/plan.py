"""From a grid's points to single runs, with the data that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from data_provider.errors import InputError
from data_provider.panel import Panel
from data_provider.reader.file_format import FileOptions
from exp.config.options import Config, DataOptions
from exp.config.sources import ModelSource, code_version
from exp.runner import experiment
from exp.storage.setting import setting_name
from exp.studies.grid.axes import Point
from exp.studies.grid.job import Job, describe
from exp.training.data import read_panel

Source = tuple[object, ...]  # all that decides a panel


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    panels: dict[Source, Panel] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def panel(self, config: Config) -> Panel:
        if (key := source(config)) not in self.panels:
            self.panels[key] = read_panel(config.only(DataOptions), config.only(FileOptions))
        return self.panels[key]


def make_plan(points: Sequence[Point]) -> Plan:
    """Reads every file first. A task that does not fit its file, or a broken model, fails alone."""
    plan, code = Plan(), cache(code_version)
    for config, overrides in points:
        panel = plan.panel(config)
        try:
            config, version = experiment(config, panel).config, code(config.only(ModelSource))
        except InputError as error:
            plan.failures.append(f"{describe(config)}: {error}")
            continue
        for seeded in config.each_seed():
            plan.jobs.append(Job(seeded, overrides, setting_name(seeded, panel.checksum), version))
    return plan


def source(config: Config) -> Source:
    return config.data, config.root_path, config.data_path, config.only(FileOptions)
