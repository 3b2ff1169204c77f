"""Dates and times of day, from the text or the numbers that spell them."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from data_provider.clock import count_irregular, time_step
from data_provider.errors import InputError
from data_provider.reader.reading import Reading, Sheet

CLOCK = re.compile(r"(\d\d?)(?:[:.](\d\d))?(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?", re.I)
OFFSET = re.compile(r"(.*:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)")
SHORT_YEAR = re.compile(r"^(\d\d?([-/.])\w+\2)\d\d\b")
DOTTED_TIME = re.compile(r"([ T]\d\d?)\.(\d\d)(?:\.(\d\d))?$")
COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
UNIX_YEARS = (6e8, 4.2e9)  # 1989 to 2103, in seconds
SPREADSHEET_DAYS = (20_000, 70_000)  # 1954 to 2091
SAMPLE = 500


def split_offsets(text: pd.Series, sheet: Sheet) -> tuple[pd.Series, pd.Series | None]:
    """The text without its UTC offsets, and those, if it has them."""
    if not any(map(OFFSET.fullmatch, text.iloc[[0, -1]])):
        return text, None
    parts = text.str.extract(f"^{OFFSET.pattern}$")
    if (lacks := parts[1].isna()).any():
        raise sheet.refusal(
            f"the time in column {text.name!r} has no UTC offset, unlike others. Add it.", lacks
        )
    zones = {z: re.sub("[A-Z]", "", z) or "Z" for z in parts[1].unique()}
    offsets = {z: pd.Timestamp(f"2000-01-01T00:00{zone}").utcoffset() for z, zone in zones.items()}
    return parts[0].rename(str(text.name)), pd.to_timedelta(parts[1].map(offsets))


def from_text(text: pd.Series, sheet: Sheet, reading: Reading, *, has_time: bool) -> pd.Series:
    """Dates in the reading that fits the whole column. Without `has_time`, another has the time."""
    given, earlier = (
        re.sub(r"\s*(%z|Z)$" if has_time else r"[ T]*%[HI].*", "", form or "")
        for form in (reading.date_format, reading.earlier.get("date_format"))
    )
    formats = (
        [given] if given else _formats(max(text.iloc[:3], key=len)) + [earlier] * bool(earlier)
    )
    # Most wrong formats fail on a few cells already.
    sample = text.iloc[:: len(text) // SAMPLE + 1]
    likely = [form for form in formats if _parse(sample, form).notna().all()]
    readings = {}
    for form in dict.fromkeys(likely or formats):
        readings[form] = _parse(text, form)
        if form == "ISO8601" and readings[form].notna().all():  # which has no other reading
            break
    fitting = {form: dates for form, dates in readings.items() if dates.notna().all()}
    if not fitting:
        unread = [dates.isna() for dates in readings.values()] or [text.notna()]
        where = max(unread, key=pd.Series.argmax)
        raise sheet.refusal(
            f"cannot read {text[where].iloc[0][:40]!r} in column {text.name!r} as a date. Correct "
            "it, or give the column's format, such as --date_format '%d/%m/%y %H:%M'. "
            "--time_column names another column, or none.",
            where,
        )
    sheet.settled["date_format"] = form = _settle(fitting, earlier, text, sheet, has_time)
    return fitting[form]


def from_numbers(numbers: pd.Series, *, may_be_days: bool) -> pd.Series | None:
    """Dates such as 20240131, Unix time, or a spreadsheet's count of days; None for others."""
    low, high = numbers.min(), numbers.max()
    form = COMPACT.get(len(f"{high:.0f}"))
    if form and (numbers % 1 == 0).all() and f"{low:.0f}".startswith(("18", "19", "20")):
        dates = _parse(numbers.astype(np.int64).astype(str), form)
        if dates.notna().all():
            return dates
    for per_second in (1, 1e3, 1e6, 1e9):
        if UNIX_YEARS[0] < low / per_second and high / per_second < UNIX_YEARS[1]:
            ticks = (numbers * (1e6 / per_second)).round().astype(np.int64)
            return pd.to_datetime(ticks, unit="us", utc=True)
    if may_be_days and SPREADSHEET_DAYS[0] < low and high < SPREADSHEET_DAYS[1]:
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30").dt.round("s")
    return None


def time_of_day(text: pd.Series, sheet: Sheet) -> pd.Series:
    """Seconds since midnight, from 18:00, 18.00.00, 6 PM or 24:00."""
    seconds = text.map({cell: _seconds(cell) for cell in text.unique()}).astype(float)
    if (where := seconds.isna()).any():
        problem = f"cannot read {text[where].iloc[0][:40]!r} in column {text.name!r} as a time"
        raise sheet.refusal(f"{problem} of day. Correct it.", where)
    return seconds


def _seconds(cell: str) -> float:
    if not (match := CLOCK.fullmatch(cell)):
        return np.nan
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    return 3600 * hour + 60 * minute + second if hour <= 24 and minute < 60 else np.nan


def _formats(example: str) -> list[str]:
    """The formats that a date could be in: several, where its numbers could be in other orders."""
    year_first = bool(re.match(r"\d{4}", example))
    # pandas guesses neither a two-digit year, an hour that AM or PM shifts, nor dots in a time.
    example = re.sub(r"\d\d?((:[\d:.]+)? ?)[AP]M", r"11\1AM", example, flags=re.I)
    if is_dotted := DOTTED_TIME.search(example):
        example = example[: is_dotted.start()] + is_dotted[0].replace(".", ":")
    examples = [(example, False), (example, not year_first)]
    if short_year := SHORT_YEAR.match(example):
        year_last = SHORT_YEAR.sub(r"\g<1>2024", example)
        examples = [(year_last, False), (year_last, True), (f"20{example}", False)]
    with warnings.catch_warnings(action="ignore"):  # it warns where only one order fits
        guesses = {guess_datetime_format(text, dayfirst=order) for text, order in examples}
    formats = sorted(g.replace("%Y", "%y") if short_year else g for g in guesses if g)
    formats = [form.replace(":", ".") if is_dotted else form for form in formats]
    formats += [form.replace("%B", "%b") for form in formats if "%B" in form]  # May is both
    return ["ISO8601", *formats] if year_first and not is_dotted else formats


def _parse(text: pd.Series, form: str) -> pd.Series:
    try:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date_format {form!r} is not a date format: {error}") from None
    if " %H:%M" in form and dates.isna().any():  # spreadsheets leave out a midnight
        midnight = _parse(text[dates.isna()], form.partition(" %H")[0])
        return dates.dt.tz_localize(None).fillna(midnight)
    return dates.dt.tz_localize(None)


def _settle(
    fitting: dict[str, pd.Series], earlier: str, text: pd.Series, sheet: Sheet, has_time: bool
) -> str:
    """Of readings that disagree, the one with even steps, or else that of the earlier file."""

    def agree(forms: list[str]) -> bool:
        return all(fitting[form].equals(fitting[forms[0]]) for form in forms)

    if not agree(forms := list(fitting)):
        days = {form: np.unique(dates.to_numpy()) for form, dates in fitting.items()}
        forms = [form for form in forms if not count_irregular(days[form])] or forms
        if not has_time and not text.is_unique:  # hours go on from day to day
            forms = [form for form in forms if time_step(days[form]) == "1D"] or forms
    if earlier in forms:
        return earlier
    if agree(forms):
        return forms[0]
    choices = " or ".join(f"--date_format {form!r}" for form in forms)
    raise sheet.refusal(
        f"the order of day and month is unclear in dates such as {text.iloc[-1]!r}. "
        f"Settle it with {choices}."
    )
