"""The Python API: the command line's reader, training and forecast, on frames."""

import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import torch

from data_provider.errors import InputError, did_you_mean
from data_provider.log import log, printing
from data_provider.panel import Panel
from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from data_provider.registry import CUSTOM
from exp.config.declaration import count
from exp.config.options import FORECAST_TASK, OPTIONS, OWN_OPTIONS, DeviceOptions
from exp.config.resolve import gather, resolve
from exp.evaluation.verdict import loses, verdict
from exp.forecast.effects import Effects, explain
from exp.forecast.forecast import Forecast, Request
from exp.forecast.predictor import Predictor
from exp.runner import experiment
from exp.storage import summary
from exp.storage.checkpoint import Checkpoint
from exp.storage.checkpoint_paths import CHECKPOINT
from exp.storage.destination import Destination, input_files
from exp.storage.graph import COLUMNS, each_edge, graph_of
from exp.storage.header import Header
from exp.training.device import choose_device
from graphmixer.frames import Data, in_library_of, readable, shaped_like
from graphmixer.global_state import own_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from exp.evaluation.backtest import Backtest

Numbers = float | Iterable[float] | None

# They are about a run's files and names, which a Forecaster does not have.
NO_PARAMETERS = {"is_training", "label", "model_id", "des", "itr", "checkpoint"}
NO_PARAMETERS |= {"data", "root_path", "data_path", "checkpoints", "save_pred", "plots"}
PARAMETERS = (*(name for name in OWN_OPTIONS if name not in NO_PARAMETERS), "verbose")
FOR_PREDICT = ("model_dir", "pretrained", "threads", "jobs", "scheduler", "timezone")
# Training fills these in from the data, so a loaded model's next fit has to do that anew.
FROM_FILES = ("enc_in", "dec_in", "c_out", "graph_start", "label_len")
CPU = torch.device("cpu")


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name, in a program that has not imported it."""


class Forecaster:
    """Trains on a table of one or many series, and forecasts the steps that follow.

    The parameters are the command line's options, such as `pred_len`, `seq_len` and `model`. One
    that is None takes the model's preset. `verbose=True` prints what the command line prints about
    the data and the epochs. Without it, notes on the data are warnings.

    Attributes:
        metrics_: the validation and test errors, as in a run's `metrics.json`.
        graph_: the learned edges, with the columns target, source, weight, lag and gain.
        leaderboard_: the losses and weights of Auto's members.
        columns_: the channels that the model reads.
        config_: every option, as it was resolved.
    """

    def __init__(self, **parameters: Any) -> None:
        vars(self).update(dict.fromkeys(PARAMETERS))
        self.set_params(**parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name, None) for name in PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := [name for name in parameters if name not in PARAMETERS]:
            hint = did_you_mean(unknown[0], PARAMETERS)
            raise InputError(f"Forecaster has no parameter {unknown[0]}.{hint}")
        vars(self).update(parameters)
        return self

    def fit(self, data: Data, y: None = None) -> Self:
        """Train, validate and test on `data`, a frame or a path, and then learn all its rows."""
        if y is not None:
            raise InputError("fit takes one table. To forecast one of its columns, set target.")
        config = resolve(self._options())
        panel = load(readable(data), config.only(FileOptions))
        config = replace(config, data_path=str(panel.path) if panel.path else None)
        with own_state(choose_device(config.only(DeviceOptions))), self._logging():
            exp = experiment(config, panel)
            log.info(f"Data: {summary.describe(exp.data.panel)}")
            self._tell(panel.name, summary.data_notes(exp.data) + exp.network.unheard())
            tested = exp.validated()
            figures = {} if config.skip_test else exp.test(tested).figures
            final = exp.finish(tested)
            self._checkpoint = Checkpoint.of(final, tested, exp.data, exp.code, exp.chosen)
            self._graph = graph_of(final)
            board = self._checkpoint.blend["leaderboard"] if self._checkpoint.blend else []
            summary.tell_leaderboard(board)
        failures = [f"{row['model']} failed: {row['failure']}" for row in board if row["failure"]]
        self._tell(panel.name, [failure.rstrip(".") for failure in failures])
        self.metrics_ = {"val_mse": (history := tested.history).val_mse, **figures}
        if history.diverged:
            message = summary.divergence(len(history.val_curve), history.best_epoch)
            warnings.warn(message, stacklevel=2)
        if figures and loses(figures) and config.model not in ("Naive", "SeasonalNaive"):
            warnings.warn(f"{panel.name}: {verdict(figures)}.", stacklevel=2)
        return self

    def predict(
        self,
        data: Data,
        level: Numbers = None,
        *,
        future: Data = None,
        quantiles: Numbers = None,
        layout: str | None = None,
    ) -> Any:
        """The `pred_len` steps that follow each series of `data`, in a frame of the same kind.

        Args:
            level: adds intervals, such as `[80, 90]`.
            future: the known inputs for those steps, unless they are the last rows of `data`.
            quantiles: adds these, such as `[0.1, 0.5, 0.9]`.
            layout: "wide" gives each series a column.
        """
        request, given = self._request(level, quantiles, layout), readable(data)
        forecast = self._forecast(given, future, request)
        frame, notes = forecast.frame(request)
        self._tell(forecast.panel.name, [*forecast.notes, *notes])
        return shaped_like(data, given, frame)

    def plot(
        self,
        data: Data,
        level: Numbers = None,
        *,
        future: Data = None,
        columns: str | Iterable[str] | None = None,
    ) -> "Figure":
        """A matplotlib figure of the forecast, with its 80% interval unless `level` says otherwise.

        `columns` names the targets, or the series, to draw. Without it, they are the first twelve.
        """
        from exp.forecast.drawing import report_look
        from exp.forecast.plot import draw

        levels = self._request(level, (), None).levels or (80,) * bool(self._fitted().intervals)
        forecast = self._forecast(readable(data), future, Request(levels))
        self._tell(forecast.panel.name, forecast.notes)
        with report_look():
            return draw(
                forecast if columns is None else forecast.of(_parsed("columns", columns)), levels
            )

    def explain(
        self, data: Data, *, future: Data = None, columns: str | Iterable[str] | None = None
    ) -> Any:
        """The effect of each known input, past input and neighbour on each step of the forecast.

        An effect is the forecast, less the forecast with that one input as usual. The frame has
        the ids and the time, and then target, source, role, usual, effect and forecast. `columns`
        names the targets, or the series, to explain.
        """
        effects = self._effects(data, future, columns)
        self._tell(effects.forecast.panel.name, effects.forecast.notes)
        return in_library_of(data, effects.frame())

    def plot_effects(
        self, data: Data, *, future: Data = None, columns: str | Iterable[str] | None = None
    ) -> "Figure":
        """A matplotlib figure of what `explain` gives, for the first six forecasts."""
        from exp.forecast.drawing import report_look
        from exp.forecast.effects_plot import draw_effects

        effects = self._effects(data, future, columns)
        self._tell(effects.forecast.panel.name, effects.forecast.notes)
        with report_look():
            return draw_effects(effects)

    def backtest(
        self,
        data: Data,
        windows: int | None = None,
        *,
        cutoffs: Any = None,
        refit_every: int | None = None,
        season: int | None = None,
        models: str | Iterable[str] | None = None,
        forecasts: Data = None,
    ) -> "Backtest":
        """Forecast the last `windows` horizons of `data` as if they were still to come.

        It fits models of its own, with these parameters, and leaves this one as it is.

        Args:
            cutoffs: the last times seen, in place of `windows`.
            refit_every: fit anew after so many windows, and not only before the first.
            season: the steps of the change that scales the errors.
            models: to compare, each a name with any flags of its own. Without it, this one's.
            forecasts: a frame or a file from another tool, to score in the same table.
        """
        from exp.studies.backtest.entries import entries
        from exp.studies.backtest.jobs import fold_jobs, gathered
        from exp.studies.backtest.rolling import Rolling, Schedule, forecast_fold
        from exp.studies.backtest.theirs import read_all

        options = self._options() | {"task_name": FORECAST_TASK}
        config, points = entries(options, _texts(models) if models else [resolve(options).model])
        numbers = {"windows": windows, "refit_every": refit_every, "season": season}
        counts = {name: count(name, str(n)) for name, n in numbers.items() if n is not None}
        schedule = Schedule(cutoffs=None if cutoffs is None else _texts(cutoffs), **counts)
        read = cache(partial(load, readable(data)))
        rolling = Rolling.of(config, read(config.only(FileOptions)), schedule, len(points))
        theirs, notes = read_all([] if forecasts is None else [readable(forecasts)], rolling)
        jobs, results = fold_jobs(points, rolling), []
        for job in jobs:
            with own_state(choose_device(job.config.only(DeviceOptions))), self._logging():
                log.info(f"Fitting {job}")
                panel = read(job.config.only(FileOptions))
                results.append(forecast_fold(job.config, panel, job.rows, job.targets))
        backtest = gathered(rolling, jobs, results, theirs, notes)
        backtest.as_frame = partial(in_library_of, data)
        self._tell(rolling.panel.name, backtest.notes)
        return backtest

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint that the command line reads too: to a file, or into a folder."""
        file = Path(path).expanduser()
        is_folder = file.is_dir() or os.fspath(path).endswith(("/", os.sep))
        file, saved = file / CHECKPOINT if is_folder else file, self._fitted()
        data = input_files({name: saved.config[name] for name in ("root_path", "data_path")})
        Destination(
            file.parent,
            [file.name],
            "save under another name",
            {**data, **input_files(self._given())},
            is_named=not is_folder,
            is_listed=False,
            proof=Header.read,
        ).check()
        saved.save(file)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model_dir: str | None = None) -> Self:
        """From `save`, or from a run's checkpoint. `model_dir` names its model's TSlib checkout."""
        saved = Checkpoint.load(Path(path))
        stored = {name: value for name, value in saved.config.items() if name in PARAMETERS}
        kept = {n: v for n, v in stored.items() if OPTIONS[n].spec.hashed and n not in FROM_FILES}
        kept |= {"target": None} if kept["features"] == "M" else {}
        chosen = {*saved.chosen} if saved.options({"model_dir": model_dir}).is_slow else set()
        chosen |= {"neighbors"} & {*saved.chosen}  # new data gets a new trial
        if saved.blend and not stored["member_flags"]:  # its members find their own
            chosen |= {"cycle"}
        kept = {name: value for name, value in kept.items() if name not in chosen}
        wanted = {name: stored.get(name) for name in ("level", "quantiles")}
        forecaster = cls(**kept, **wanted, model_dir=model_dir)
        forecaster._checkpoint, forecaster.metrics_ = saved, {"val_mse": saved.history["val_mse"]}
        with own_state(CPU):
            forecaster._graph = graph_of(saved.predictor(saved.options(forecaster._for_predict())))
        return forecaster

    @property
    def graph_(self) -> pd.DataFrame:
        self._fitted()
        edges = [(target, source, *edge) for target, source, edge in each_edge(self._graph)]
        return pd.DataFrame(edges, columns=COLUMNS).astype({"lag": "Int64", "gain": float})

    @property
    def leaderboard_(self) -> pd.DataFrame:
        if not (blend := self._fitted().blend):
            raise AttributeError('only model="Auto" has a leaderboard.')
        return pd.DataFrame(blend["leaderboard"]).set_index("model")

    @property
    def columns_(self) -> list[str]:
        return list(self._fitted().data["columns"])

    @property
    def config_(self) -> dict[str, Any]:
        return {name: value for name, value in self._fitted().config.items() if name in PARAMETERS}

    def __repr__(self) -> str:
        given = (f"{name}={v!r}" for name, v in self.get_params().items() if v is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "_checkpoint" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))

    def _fitted(self) -> Checkpoint:
        if not self.__sklearn_is_fitted__():
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
            raise error("this Forecaster is not fitted yet. Call fit, or Forecaster.load.")
        return self._checkpoint

    @contextmanager
    def _ready(self, data: Data, future: Data) -> Iterator[tuple[Predictor, Panel, Panel | None]]:
        """The fitted model, with the history and any plan as it reads them."""
        saved, given = self._fitted(), self._for_predict()
        history, plan = saved.read(data, None if future is None else readable(future), given)
        with own_state(CPU), self._logging():
            log.info(f"Data: {summary.describe(history)}")
            yield saved.predictor(saved.options(given)), history, plan

    def _forecast(self, data: Path | pd.DataFrame, future: Data, request: Request) -> Forecast:
        with self._ready(data, future) as (predictor, history, plan):
            return predictor.predict(history, plan, request.probabilities())

    def _effects(self, data: Data, future: Data, columns: Any) -> Effects:
        with self._ready(readable(data), future) as (predictor, history, plan):
            forecast = predictor.predict(history, plan)
            chosen = forecast if columns is None else forecast.of(_parsed("columns", columns))
            return explain(predictor, predictor.ahead(history, plan), chosen)

    def _request(self, level: Numbers, quantiles: Numbers, layout: str | None) -> Request:
        """An argument that is None takes this Forecaster's parameter."""
        asked = {"level": level, "quantiles": quantiles, "layout": layout}
        own = self._given() | {"layout": self._fitted().config.get("layout")}
        own |= {name: _parsed(name, value) for name, value in asked.items() if value is not None}
        return Request(own.get("level") or (), own.get("quantiles") or (), own.get("layout"))

    def _options(self) -> dict[str, Any]:
        # The name stands in for a file, which a run of your own data needs.
        return {
            "task_name": FORECAST_TASK,
            **gather(self._given()),
            "data": CUSTOM,
            "data_path": "-",
        }

    def _for_predict(self) -> dict[str, Any]:
        return {name: value for name, value in self._given().items() if name in FOR_PREDICT}

    def _given(self) -> dict[str, Any]:
        given = {name: v for name, v in self.get_params().items() if v is not None}
        return {name: _parsed(name, value) for name, value in given.items() if name in OPTIONS}

    def _logging(self) -> AbstractContextManager[None]:
        return printing() if vars(self).get("verbose") else nullcontext()

    def _tell(self, name: str, notes: list[str]) -> None:
        if vars(self).get("verbose"):
            with printing():
                summary.tell_notes(notes)
        else:
            for note in notes:
                warnings.warn(f"{name}: {note}.", stacklevel=3)


# For help() and an editor's completion.
Forecaster.__init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    + [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in PARAMETERS]
)


def _texts(value: Any) -> list[str]:
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    return [str(item) for item in ([value] if is_one else value)]


def _parsed(name: str, value: Any) -> Any:
    """As a flag's text, so that it meets the same checks."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return OPTIONS[name].parse([str(item) for item in value])
    is_number = isinstance(value, bool) and OPTIONS[name].kind is int
    return OPTIONS[name].parse(str(int(value) if is_number else value))
