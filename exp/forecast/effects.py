"""Why this forecast? An input's effect is the forecast less the one with that input as usual.

It asks nothing of a model but forecasts, so it serves every model.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from data_provider.errors import InputError
from data_provider.names import unused_name
from data_provider.panel import Panel, Values
from data_provider.series import readable
from exp.forecast.forecast import Forecast
from exp.forecast.predictor import Predictor

KNOWN, PAST, NEIGHBOUR = "known", "past", "neighbour"
COLUMNS = ("target", "source", "role", "usual", "effect", "forecast")
STRONGEST = 8  # past inputs and neighbours that are kept for each forecast
MOST_EFFECTS = 20_000_000
ROUNDING = 1e-5  # of a forecast's size. A neighbour that moves it less is not heard.


class Change(NamedTuple):
    """A forecast with one input as usual."""

    role: str
    source: Any  # its name, or `[S]` names
    usual: Any  # of a known input, as text; or `[S]` of them
    mean: Values  # [S, H, targets]


@dataclass(frozen=True)
class Effects:
    forecast: Forecast
    table: pd.DataFrame  # with the numbers of a series and a step, and the `COLUMNS`

    def frame(self) -> pd.DataFrame:
        """With the ids and the time in their place."""
        panel, whose = self.forecast.panel, self.table["series"].to_numpy()
        times = panel.time.index()[self.forecast.steps[whose, self.table["step"]]]
        keys = panel.series.ids.iloc[whose].reset_index(drop=True)
        keys[str(times.name)] = panel.series.own_times(whose, times)
        keys = keys.rename(columns=partial(unused_name, taken=COLUMNS))
        return pd.concat([keys, self.table[list(COLUMNS)]], axis=1)


def explain(predictor: Predictor, panel: Panel, forecast: Forecast) -> Effects:
    """`panel` is the one that `forecast` was made from, which may be of some of its series."""
    L, H = predictor.network.shape[:2]
    places = panel.series.labels.get_indexer(forecast.panel.series.labels)
    targets, schema = forecast.targets, predictor.schema
    sources = len(schema.known) + len(schema.channels)
    if (count := len(places) * H * len(targets) * sources) > MOST_EFFECTS:
        raise InputError(
            f"this forecast has {count:,} effects; the limit is {MOST_EFFECTS:,}. "
            "Choose some series or targets with --columns."
        )
    tables = []
    for part, weight in predictor.parts:
        own, whole = part.matched(panel), None
        for change in _changes(part, own, L):
            whole = part.last_horizon(own, ()).mean if whole is None else whole
            chosen = np.ix_(places, np.arange(H), np.array([*targets.values()]))
            effect = (whole - change.mean)[chosen].swapaxes(1, 2)  # [S, targets, H]
            least = ROUNDING * np.abs(whole[chosen]).max(axis=1) if change.role != KNOWN else -1
            series, target = np.nonzero(np.abs(effect).max(axis=2) > least)
            source, usual = (np.broadcast_to(each, len(whole))[places] for each in change[1:3])
            rows: dict[str, Any] = {"series": series, "target": np.array(list(targets))[target]}
            rows |= {"role": change.role, "source": source[series], "usual": usual[series]}
            table = pd.DataFrame(rows).loc[np.arange(len(series)).repeat(H)]
            table["step"] = np.tile(np.arange(H), len(series))
            table["effect"] = weight * effect[series, target].ravel()
            tables.append(table[(table["source"] != table["target"]) & (table["source"] != "")])
    if not sum(map(len, tables)):
        raise InputError(
            f"{predictor.network.config.model} hears no known input, past input or neighbour "
            "here, so this forecast comes from each target's own history. There is nothing to "
            "explain. Train with --known to see what such inputs do."
        )
    table = _summed(pd.concat(tables, ignore_index=True))
    table["forecast"] = forecast.mean[table["series"], table["step"], table["target"].map(targets)]
    return Effects(forecast, table)


def _summed(table: pd.DataFrame) -> pd.DataFrame:
    """Over a blend's members. Each forecast's strongest sources come first."""
    keys = ["series", "target", "role", "source"]
    table = table.groupby([*keys, "step"], as_index=False).agg({"usual": "first", "effect": "sum"})
    table["size"] = table["effect"].abs().groupby([table[key] for key in keys]).transform("sum")
    sizes = table["size"].where(table["role"] != KNOWN)
    rank = sizes.groupby([table[key] for key in keys[:2]]).rank("dense", ascending=False)
    order = ["series", "target", "size", "source", "step"]
    ascending = [name != "size" for name in order]
    return table[~(rank > STRONGEST)].sort_values(order, ascending=ascending, ignore_index=True)


def _changes(predictor: Predictor, panel: Panel, rows: int) -> Iterator[Change]:
    """`rows` of the history say what is usual."""
    network, schema = predictor.network, predictor.schema
    H, panel = network.shape.pred_len, predictor.with_holidays(panel)
    for i, (name, is_text) in enumerate(
        zip(schema.known, schema.levels(schema.known), strict=True)
    ):
        usual = np.zeros(len(panel.series)) if is_text else _median(panel, i, rows, H)
        known = panel.known.copy()
        known[panel.series.last_rows(H), i] = usual[:, None]
        forecast = predictor.after(replace(panel, known=known), ())
        words = schema.categories[name][0] if is_text else np.char.mod("%.10g", usual)
        yield Change(KNOWN, name, words, forecast.mean)

    if getattr(network.model, "reads_past", True) and len(schema.channels) > 1:
        for i, name in enumerate(schema.channels):
            calm = _as_usual(panel, i, network.shape[:2], network.shape.season or 1)
            role = PAST if name in schema.past else NEIGHBOUR
            yield Change(role, name, "", predictor.after(calm, ()).mean)

    for rank in range(peers.neighbours.shape[1] if (peers := network.peers) else 0):
        assert peers
        deaf, neighbours = copy(network), peers.neighbours.copy()
        neighbours[:, rank] = -1
        deaf.peers = replace(peers, neighbours=neighbours)
        names = np.append(readable(panel.series.labels), "")
        sources = names[peers.among(panel.series.labels).neighbours[:, rank]]
        yield Change(NEIGHBOUR, sources, "", replace(predictor, network=deaf).after(panel, ()).mean)


def _lookback(panel: Panel, L: int, H: int) -> tuple[Any, Any]:
    """For each row: whether it is among the `L` before the horizon, and the rows left after it."""
    left = panel.series.spread(panel.series.lengths) - panel.series.positions()
    return (left > H) & (left <= H + L), left


def _median(panel: Panel, column: int, rows: int, H: int) -> Values:
    """`[S]`: a value that the known input has had, so that a switch is on or off."""
    series = panel.series
    values = pd.Series(panel.known[:, column]).where(_lookback(panel, rows, H)[0])
    whose = series.whose(np.arange(len(panel)))
    medians = values.groupby(whose).quantile(0.5, "lower").to_numpy()
    return np.where(np.isnan(medians), panel.known[series.last_rows(H)[:, 0], column], medians)


def _as_usual(panel: Panel, channel: int, lengths: Sequence[int], season: int) -> Panel:
    """Over the lookback, the channel has its mean at each place in the season."""
    (L, H), series = lengths, panel.series
    is_in, left = _lookback(panel, L, H)
    rows = np.flatnonzero(is_in)
    season = season if 2 * season <= L else 1
    values, groups = panel.values.copy(), series.whose(rows) * season + left[rows] % season
    values[rows, channel] = pd.Series(values[rows, channel]).groupby(groups).transform("mean")
    return replace(panel, values=values)
