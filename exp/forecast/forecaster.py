"""The Python API: the command line's reader, training and forecast, on DataFrames."""

import inspect
import os
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from data_provider.errors import InputError, did_you_mean
from data_provider.registry import CUSTOM
from data_provider.table import Table
from exp.config.options import OPTIONS, OWN_OPTIONS
from exp.config.resolve import gather, resolve
from exp.data import complete, file_options, make_dataset
from exp.device import choose_device
from exp.exp_long_term_forecasting import Exp_Long_Term_Forecast
from exp.forecast.frames import Data, read_data, shaped_like
from exp.forecast.global_state import own_state
from exp.forecast.predictor import Predictor
from exp.output import summary
from exp.output.checkpoint import Checkpoint
from exp.output.checkpoint_paths import CHECKPOINT
from exp.output.destination import Destination, input_files
from exp.output.graph import Graph, learned_graph
from exp.output.header import Header
from exp.output.verdict import loses, verdict

# They are about a run's files and names, which a Forecaster does not have.
NO_PARAMETERS = {"task_name", "is_training", "label", "model_id", "des", "itr", "checkpoint"}
NO_PARAMETERS |= {"data", "root_path", "data_path", "checkpoints", "save_pred", "plots"}
PARAMETERS = (*(name for name in OWN_OPTIONS if name not in NO_PARAMETERS), "verbose")
FOR_PREDICT = ("model_dir", "threads", "timezone")
# Training fills these in from the data, so a loaded model's next fit has to do that anew.
FROM_FILES = ("enc_in", "dec_in", "c_out", "graph_start", "label_len")
CPU = torch.device("cpu")


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name, in a program that has not imported it."""


class Forecaster:
    """Trains on a table of related series, and forecasts the rows that follow one.

    The parameters are the command line's options, such as `pred_len`, `seq_len` and `model`. One
    that is None takes the model's preset. `verbose=True` prints what the command line prints about
    the data and the epochs. Without it, notes on the data are warnings.

    Attributes:
        metrics_: the validation and test errors, as in a run's `metrics.json`.
        graph_: the learned edges, with the columns target, source and weight.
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
        """Train, validate and test on `data`, which is a DataFrame or the path of a file."""
        if y is not None:
            raise InputError("fit takes one table. To forecast one of its columns, set target.")
        # The name stands in for a file, which a run of your own data needs.
        config = resolve(gather(self._given()) | {"data": CUSTOM, "data_path": "-"})
        table = read_data(data, file_options(config))
        config = replace(config, data_path=str(table.path) if table.path else None)
        dataset = make_dataset(config, table)
        self._tell(dataset.table, summary.data_notes(dataset))
        with own_state(choose_device(config)):
            config = complete(config, dataset)
            exp = Exp_Long_Term_Forecast(config, dataset, verbose=self._is_verbose())
            history = exp.train()
            saved = Checkpoint.of(exp, history)
            tested = {} if config.skip_test else exp.test(saved.calibration()).figures()
            final = exp.refitted(history) if config.refit else exp
            self._checkpoint = saved.with_refit(final) if config.refit else saved
            self._graph = learned_graph(final.model, dataset.table.columns)
        self.metrics_ = {"val_mse": history.val_mse, **tested}
        if history.diverged:
            message = summary.divergence(len(history.val_curve), history.best_epoch)
            warnings.warn(message, stacklevel=2)
        if tested and loses(tested) and config.model not in ("Naive", "SeasonalNaive"):
            warnings.warn(f"{dataset.table.name}: {verdict(tested)}.", stacklevel=2)
        return self

    def predict(self, data: Data, level: float | Iterable[float] | None = None) -> pd.DataFrame:
        """The `pred_len` rows that follow `data`. `level` adds intervals, such as `[80, 90]`.

        The time is a column, or the index, as it is in `data`.
        """
        predictor = self._predictor()
        levels = _parsed("level", level) if level is not None else self._given().get("level")
        table = read_data(data, predictor.options, predictor.trained)
        with own_state(CPU):
            forecast = predictor.forecast(table, levels or ())
        self._tell(table, forecast.all_notes())
        return shaped_like(data, forecast.frame())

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
        forecaster = cls(**kept, level=stored.get("level"), model_dir=model_dir)
        forecaster._checkpoint, forecaster.metrics_ = saved, {"val_mse": saved.history["val_mse"]}
        with own_state(CPU):
            predictor = forecaster._predictor()
            model = predictor.experiment(predictor.example()).model
            forecaster._graph = learned_graph(model, saved.data["columns"])
        return forecaster

    @property
    def graph_(self) -> pd.DataFrame:
        self._fitted()
        graph: Graph = self._graph
        edges = [(target, *edge) for target, row in graph.items() for edge in row.items()]
        return pd.DataFrame(edges, columns=["target", "source", "weight"])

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

    def _predictor(self) -> Predictor:
        given = {name: value for name, value in self._given().items() if name in FOR_PREDICT}
        return Predictor(self._fitted(), given)

    def _given(self) -> dict[str, Any]:
        given = {name: v for name, v in self.get_params().items() if v is not None}
        return {name: _parsed(name, value) for name, value in given.items() if name in OPTIONS}

    def _is_verbose(self) -> bool:
        return bool(vars(self).get("verbose"))

    def _tell(self, table: Table, notes: list[str]) -> None:
        if self._is_verbose():
            print(f"Data: {summary.describe(table)}")
            summary.print_notes(notes)
        for note in () if self._is_verbose() else notes:
            warnings.warn(f"{table.name}: {note}.", stacklevel=3)


# For help() and an editor's completion.
Forecaster.__init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    + [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in PARAMETERS]
)


def _parsed(name: str, value: Any) -> Any:
    """As a flag's text, so that it meets the same checks."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return OPTIONS[name].parse([str(item) for item in value])
    is_number = isinstance(value, bool) and OPTIONS[name].kind is int
    return OPTIONS[name].parse(str(int(value) if is_number else value))
