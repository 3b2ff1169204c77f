"""A grid as the user describes it: data sets, models and horizons, and the options of all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from data_provider.errors import InputError
from data_provider.registry import BENCHMARKS, CUSTOM, DEMO
from exp.config.declaration import AUTO
from exp.config.flags import entry_flags
from exp.config.options import FORECAST_TASK, LONG, OPTIONS, PUBLISHED, Config, default_label
from exp.config.resolve import gather, resolve, spelled
from exp.config.yaml_file import open_yaml, parse_options

AXES = {"data": "data", "models": "model", "pred_lens": "pred_len"}  # and a single run's option
AXIS_OF = {name: axis for axis, option in AXES.items() for name in (axis, option)}
NOT_IN_A_FILE = dict.fromkeys(("jobs", "scheduler", "output"), "is for the command line") | {
    "seeds": "is called itr, and is their number"
}
DEFAULT_MODELS = ("Naive", "SeasonalNaive", "Ridge", "DLinear", "GraphPatchTST")
# The same for all models, or their errors would not compare.
SHARED: tuple[str, ...] = ("test_windows", "is_training", "checkpoint")
SHARED += ("data", "root_path", "data_path", "pred_len", "skip_test")
MAX_RUNS = 100_000

Options = dict[str, Any]


class Point(NamedTuple):
    """One model entry on one data set at one horizon, with all its seeds."""

    config: Config
    overrides: tuple[str, ...]  # the options that the entry itself set


class Entry(NamedTuple):
    options: Options
    suffix: str  # of its label: the flags that it was given

    @classmethod
    def of(cls, entry: Any, shared: Sequence[str] = SHARED) -> Self:
        """The options of `GraphPatchTST --mixer none`, or of the same as a YAML mapping."""
        try:
            if isinstance(entry, dict) and "model" not in entry:
                raise InputError("it names no model. Write it as {model: DLinear, loss: MAE}.")
            flags = parse_options(entry) if isinstance(entry, dict) else entry_flags(str(entry))
            if fixed := [name for name in shared if name in flags]:
                raise InputError(
                    f"--{fixed[0]} is the same for all models. Give it outside the quotes."
                )
            options = {name: value for name, value in gather(flags).items() if name not in shared}
        except InputError as error:
            raise InputError(f"the model entry {entry!r}: {error}") from None
        files = {n: Path(flags[n]).name for n in ("config", "model_dir") if flags.get(n)}
        shown = [
            f"{name}={spelled(value)}"
            for name, value in (flags | files).items()
            if name not in ("model", "itr", "seed")
        ]
        return cls(options, "".join(f" {flag}" for flag in shown))

    def point(self, options: Options) -> Point:
        """`options` are all that are given, this entry's among them."""
        config = resolve(options)
        if self.suffix and not self.options.get("label"):
            config = replace(config, label=default_label(config.to_dict()) + self.suffix)
        return Point(config, tuple(self.options))


@dataclass(frozen=True)
class Grid:
    data: Sequence[Options]
    models: Sequence[Entry]
    pred_lens: Sequence[int]  # empty for each data set's usual ones
    shared: Options

    @classmethod
    def of(cls, file: Path | None, axes: Mapping[str, Sequence[str]], flags: Options) -> Self:
        """The command line's axes and flags, over those of the YAML `file`."""
        listed, shared = _read(file) if file else ({}, {})
        shared = gather(shared | flags)
        if not shared.get("is_training", 1):
            raise InputError("compare trains. For a table of finished runs, use report.")
        # --model and --pred_len are axes of one.
        for axis, name in AXES.items():
            single = [str(shared.pop(name))] if name in shared else []
            listed[axis] = axes.get(axis) or (name in flags and single) or listed.get(axis, single)
        names = listed["data"] or [CUSTOM if shared.get("data_path") else DEMO]
        location = {name: shared.pop(name, None) for name in ("root_path", "data_path")}
        return cls(
            _sources(names, location),
            [Entry.of(entry) for entry in listed["models"] or DEFAULT_MODELS],
            [OPTIONS["pred_len"].parse(text) for text in listed["pred_lens"]],
            shared,
        )

    def points(self) -> list[Point]:
        points = list(self._points())
        if (runs := sum(point.config.itr for point in points)) > MAX_RUNS:
            raise InputError(f"the grid has {runs:,} runs. Split it into {MAX_RUNS:,} or fewer.")
        return points

    def _points(self) -> Iterator[Point]:
        for source in self.data:
            # The lengths are spelled out, so that no model's preset gives it a task of its own.
            usual, benchmark = resolve(source), BENCHMARKS.get(source["data"])
            lookback = benchmark.lookback if benchmark else usual.seq_len
            base: Options = {"preset": PUBLISHED, "save_pred": False, "plots": False}
            if self.shared.get("task_name") == FORECAST_TASK:  # all get the same test windows
                is_slow = any(resolve(source | e.options).is_slow for e in self.models)
                base["test_windows"] = AUTO if is_slow else None
            horizons = self.pred_lens or (benchmark.horizons if benchmark else [usual.pred_len])
            for horizon in dict.fromkeys(horizons):
                for entry in self.models:
                    chosen = self.shared | source | {"pred_len": horizon} | entry.options
                    length = {} if chosen.get("preset") == LONG else {"seq_len": lookback}
                    yield entry.point(base | length | chosen)


def _read(file: Path) -> tuple[dict[str, Any], Options]:
    with open_yaml(file) as content:
        if strays := [key for key in content if key in NOT_IN_A_FILE]:
            raise InputError(f"{strays[0]} {NOT_IN_A_FILE[strays[0]]}.")
        listed = {AXIS_OF[key]: content.pop(key) for key in list(content) if key in AXIS_OF}
        lists = {axis: v if isinstance(v, list) else _items(v) for axis, v in listed.items()}
        return lists, parse_options(content)


def _items(value: Any) -> list[Any]:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else [value]


def _sources(names: Sequence[Any], location: Options) -> list[Options]:
    """Each name is one that `--data` takes, or the path of a file."""
    sources: list[Options] = []
    for name in names:
        if isinstance(name, str) and Path(name).suffix:
            sources.append(location | {"data": CUSTOM, "data_path": name})
        elif (data := OPTIONS["data"].parse(name)) == CUSTOM or len(names) == 1:
            sources.append(location | {"data": data})
        else:
            sources.append(
                {"data": data, "root_path": None if data == DEMO else location["root_path"]}
            )
    if location["data_path"] not in (None, *(source.get("data_path") for source in sources)):
        raise InputError("--data_path is the file of --data custom. Add custom to the data sets.")
    return sources
