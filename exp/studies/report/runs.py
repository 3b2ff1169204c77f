"""Finished runs, read back from their folders."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from data_provider.errors import InputError
from data_provider.registry import published_name
from exp.config.options import deciding, default_label, is_pretrained
from exp.storage.graph import Graph, read_graph
from exp.storage.records import ERRORS, GRAPH, RECORD, Record, read_record

# Options that name a run or its task, and so tell no two models apart.
NAMING: tuple[str, ...] = (
    "seed",
    "model_id",
    "des",
    "data",
    "target",
    "seq_len",
    "pred_len",
    "features",
    "inverse",
    "layout",
)
NAMING += ("refit",)  # which comes after all that a result records
MAY_HAVE_SEEN = " (pretrained: may have seen the data)"


class Setup(NamedTuple):
    """All that runs must share, besides the horizon, for their errors to be compared."""

    checksum: str
    borders: tuple[int, ...]
    columns: tuple[str, ...]
    features: str
    lookback: int
    inverse: bool
    missing: int = 0  # values, which are not scored
    sample: int | None = None  # of the test windows


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    label: str
    setup: Setup
    errors: Mapping[str, NDArray[Any]]  # the content of errors.npz; empty if it was not tested

    @classmethod
    def load(cls, folder: Path, label: str | None = None) -> Self:
        record, errors = read_record(folder), {}
        try:
            config, data = record["config"], record["data"]
            task = (
                config["features"],
                config["seq_len"],
                config["inverse"],
                data["missing"],
                config.get("test_windows"),
            )
            setup = Setup(data["checksum"], tuple(data["borders"]), tuple(data["columns"]), *task)
            if record["mse"] is not None:
                with (folder / ERRORS).open("rb") as file:
                    errors = dict(np.load(file))
        except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile):
            raise InputError(f"{folder} is damaged: {RECORD} or {ERRORS} is not whole.") from None
        label = label or default_label(config)
        return cls(folder, record, label + MAY_HAVE_SEEN * is_pretrained(config), setup, errors)

    @property
    def is_tested(self) -> bool:
        return bool(self.errors)

    @property
    def data_name(self) -> str:
        return published_name(self.setup.checksum) or self.record["data"]["name"]

    @property
    def horizon(self) -> int:
        return self.record["config"]["pred_len"]

    @property
    def seed(self) -> int:
        return self.record["config"]["seed"]

    @property
    def variant(self) -> dict[str, Any]:
        """What runs of one task must share to be seeds of the same experiment."""
        options = {k: v for k, v in deciding(self.record["config"]).items() if k not in NAMING}
        trained_on = self.record["trained_on"]
        if trained_on["checksum"] != self.setup.checksum:
            options["trained_on"] = trained_on["checksum"][:8]
        return options | {"code": trained_on["code"]}

    def graph(self) -> Graph:
        return read_graph(self.folder / GRAPH) if (self.folder / GRAPH).is_file() else {}


def find_runs(paths: Iterable[Path]) -> tuple[list[Run], list[str]]:
    """The runs that are or lie directly in `paths`, and notes on those that cannot be read."""
    runs, notes = [], []
    for path in paths:
        records = [path / RECORD] if (path / RECORD).is_file() else path.glob(f"[!.]*/{RECORD}")
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a folder of results, or train first.")
        for record in sorted(records):
            try:
                runs.append(Run.load(record.parent))
            except InputError as error:
                notes.append(f"Left out: {error}")
    # A label is no part of a run, so the seeds of one experiment can have several.
    by_age = sorted(runs, key=lambda run: (run.folder / RECORD).stat().st_mtime)
    newest = {_experiment(run): run.label for run in by_age}
    return [replace(run, label=newest[_experiment(run)]) for run in runs], notes


def _experiment(run: Run) -> tuple[object, ...]:
    return run.setup, run.horizon, json.dumps(run.variant, sort_keys=True)
