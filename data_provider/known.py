"""Inputs that are known ahead: holidays, categories, and their values for the horizon."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from data_provider.errors import InputError, did_you_mean, listing
from data_provider.names import unused_name
from data_provider.panel import Panel, Values
from data_provider.schema import Schema, by_frequency, holiday_inputs
from data_provider.series import Mask, name_some


def with_holidays(panel: Panel, place: str, trained: Schema | None = None) -> Panel:
    """With the name of each step's public holiday, if it has one, as a known input.

    A week or a month may be stamped with its start or with its end, so it gets an input for each.
    """
    schema, time = panel.schema, panel.time
    if not time.calendar:
        raise InputError(
            f"--holidays needs dates, and {panel.name} has none. Name them with --time_column."
        )
    days, day = time.local.astype("datetime64[D]"), np.timedelta64(1, "D")
    spans = [(days, days + day)]
    if holiday_inputs(time.calendar) > 1:
        around = time.calendar.stamps(time.calendar.places(time.points) + np.array([[-1], [1]]))
        before, after = around.astype("datetime64[D]")
        spans = [(days, after), (before + day, days + day)]
    years = days[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    dated = pd.Series(
        _holidays(place, range(years[0] - 1, years[1] + 2)), dtype=object
    ).sort_index()
    dates = np.append(dated.index.to_numpy("datetime64[D]"), np.datetime64("9999-12-31"))
    known, categories, columns = list(schema.known), dict(schema.categories), [panel.known]
    for name, (first, end) in zip(("holiday", "holiday_before"), spans, strict=False):
        following = np.searchsorted(dates, first)
        which = np.where(dates[following] < end, following, len(dated))
        known.append(name := unused_name(name, {*known, *schema.static}))
        codes, categories[name] = by_frequency(which, pd.Series([*dated, ""]))
        columns.append(codes[panel.series.positions(panel.series.starts), None].astype(float))
    schema = replace(schema, known=tuple(known), categories=categories, holidays=place)
    panel = replace(panel, schema=schema, known=np.hstack(columns))
    return recoded(panel, trained) if trained else panel


def _holidays(place: str, years: range) -> dict[Any, str]:
    import holidays

    country, _, region = place.partition("-")
    country, countries = country.upper(), holidays.list_supported_countries()
    if country not in countries:
        raise InputError(
            f"--holidays takes a country's code, such as US, or DE-BY for a region, not {place!r}."
        )
    regions = {name.upper(): name for name in countries[country]}
    if region and region.upper() not in regions:
        hint = did_you_mean(region, regions) or f" It has {listing([*regions] or ['none'], 60)}."
        raise InputError(f"--holidays: {country} has no region {region!r}.{hint}")
    # The language is fixed, or the names would follow the machine's locale.
    return dict(
        holidays.country_holidays(country, regions.get(region.upper()), years, language="en_US")
    )


def recoded(panel: Panel, trained: Schema) -> Panel:
    """With the categories of training. Any other gets the number after the last."""
    schema, unseen = panel.schema, list[str]()

    def recode(table: Values, names: tuple[str, ...], stored: tuple[str, ...]) -> Values:
        table = table.copy()
        for i, (name, old) in enumerate(zip(names, stored, strict=False)):
            if words := schema.categories.get(name):
                folded = {w.casefold(): n for n, w in enumerate(trained.categories[old])}
                numbers = folded | {w: n for n, w in enumerate(trained.categories[old])}
                other = len(trained.categories[old])
                new = [
                    numbers.get(w, folded.get(w.casefold(), other if w else np.nan)) for w in words
                ]
                unseen.extend(
                    f"{name} {w!r}" for w, n in zip(words, new, strict=True) if n == other
                )
                codes = np.nan_to_num(table[:, i], nan=-1).astype(int)
                table[:, i] = np.array([*new, other, np.nan])[codes]  # `other` may be there already
        return table

    known = recode(panel.known, schema.known, trained.known)
    series = replace(
        panel.series, static=recode(panel.series.static, schema.static, trained.static)
    )
    categories = {
        name: trained.categories[old]
        for names, stored in ((schema.known, trained.known), (schema.static, trained.static))
        for name, old in zip(names, stored, strict=False)
        if old in trained.categories
    }
    panel = replace(
        panel, schema=replace(schema, categories=categories), known=known, series=series
    )
    return panel.noting(f"training never saw {listing(unseen)}") if unseen else panel


def with_future(panel: Panel, future: Panel, horizon: int) -> Panel:
    """The known inputs of each series' last `horizon` rows, from `future` where it has them.

    A `future` without ids holds for every series.
    """
    own, theirs, ahead = panel.series, future.series, np.arange(-horizon, 0)
    which = np.zeros(len(own), int)
    if future.schema.ids:
        which = theirs.labels.get_indexer(own.labels) if panel.schema.ids else which
        if (which < 0).all():
            raise InputError(
                f"no id of {future.name} is in {panel.name}. Write them alike: it has "
                f"{name_some(theirs.labels[:2])}, and the history {name_some(own.labels[:2])}."
            )
        if not panel.schema.ids and len(theirs) > 1:
            raise InputError(f"{future.name} has several series, and {panel.name} has one.")
    if (panel.schema.calendar is None, panel.schema.has_clock) != (
        future.schema.calendar is None,
        future.schema.has_clock,
    ):
        raise InputError(f"give {future.name} a time column like that of {panel.name}.")
    steps = np.broadcast_to(ahead + horizon, (len(own), horizon))  # by row, they simply follow
    if panel.schema.has_clock:
        first = panel.time.step_of(future.time) + theirs.starts[which]
        steps = (own.ends - first)[:, None] + ahead
    is_given = (which >= 0)[:, None] & (steps >= 0) & (steps < theirs.lengths[which, None])
    rows = own.last_rows(horizon)[is_given]
    given, known = future.known[(theirs.offsets[which, None] + steps)[is_given]], panel.known.copy()
    known[rows] = np.where(np.isnan(given), known[rows], given)
    notes = [f"in the future inputs, {note}" for note in future.notes]
    if panel.schema.ids and future.schema.ids and (is_new := ~theirs.labels.isin(own.labels)).any():
        notes.append(f"not forecast, as they have no history: {name_some(theirs.labels[is_new])}")
    return replace(panel, known=known).noting(*notes)


def with_complete_horizons(panel: Panel, horizon: int) -> Panel:
    """The series whose last `horizon` rows have every known input.

    One that has ended before the others may lack them, and is left out. For any other it is an
    error.
    """
    series = panel.series
    lacks = np.isnan(panel.known[series.last_rows(horizon)])  # [S, H, known]
    is_lacking: Mask = lacks.any(axis=(1, 2))
    if not is_lacking.any():
        return panel
    has_value = np.abs(panel.targets) > (0 if panel.format.grid.absent == "zero" else -1)
    last = series.starts + series.extents(has_value.any(axis=1))[1]
    # The plan may cover a part of an earlier horizon. By a count, each series has its own time.
    is_earlier = (series.ends < series.ends.max()) & bool(panel.time.calendar)
    has_ended = is_earlier | ((last < last.max()) & lacks.all(axis=(1, 2)))
    if (wanted := is_lacking & ~has_ended).any():
        first = int(wanted.argmax())
        column = lacks[first].any(axis=0).argmax()
        times = panel.time.index()[
            series.ends[first] - horizon + lacks[first, :, column].nonzero()[0]
        ]
        whose = f" for {name_some(series.labels[[first]])}" * bool(panel.schema.ids)
        more = f" {wanted.sum() - 1:,} other series lack values too." * bool(wanted.sum() > 1)
        raise InputError(
            f"the known input {panel.schema.known[column]} has no value{whose} at "
            f"{listing(times.astype(str).tolist(), 4)}.{more} Give the {horizon} steps to forecast "
            "in --future, or as rows with an empty target at the end of the input."
        )
    return panel.take(~is_lacking).noting(
        "not forecast, as they have ended and lack known inputs for the steps that follow: "
        + name_some(series.labels[is_lacking])
    )
