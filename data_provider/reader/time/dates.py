"""Dates and times of day, from the text or the numbers that spell them."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from data_provider.calendars import DAY
from data_provider.errors import InputError
from data_provider.reader.sheet import Sheet, once
from data_provider.reader.time.steps import even_calendar

ISO = "ISO8601"
PERIOD_END = " ?[-\N{EN DASH}] ?[0-9][0-9]?(?:[:.][0-9][0-9]){0,2}"  # of 10:00-11:00
CLOCK = re.compile(
    r"(?:0 days )?(\d\d?)(?:[:.h](\d\d))?(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    f"(?:{PERIOD_END})?",
    re.I,
)
CLOCK_AT_END = (
    r",?[ T]+(\d\d?(?:(?:[:.]\d\d){1,2}(?:[.,]\d+)?(?: ?[AaPp]\.?[Mm]\.?)?| ?[AaPp][Mm]))$"
)
OFFSET = re.compile(
    r"(.*:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(Z|UTC|GMT|(?:UTC|GMT)?[-+][01]\d(?::?[0-5]\d)?)"
)
DATE_LIKE = re.compile(r"\d+([-/.])\w+\1\d{2,}($|[ T])")  # in whatever order, and perhaps mistyped
ZONE_NAME = r"(:\d\d(?: ?[AP]M)?) [A-Z][A-Za-z_/]{2,}$"  # such as CET: it is the clock on the wall
BRACKETED_ZONE = r" ?\([A-Z][A-Za-z_/]+\)"
UNTIL = "(?: (?:[-\N{EM DASH}]|to|bis) | ?\N{EN DASH} ?|/[0-9]{4}-)"
QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /](\d{4})", re.I)
SHORT_YEAR = re.compile(r"^(\d\d?([-/. ])\w+\2)\d\d\b")
# pandas guesses none of these.
OTHER_FORMATS = ["%b %Y", "%B %Y", "%b-%y", "%b-%Y", "%m/%Y", "%m.%Y", "%Y %b", "%d%b%Y", "%d%b%y"]
OTHER_FORMATS += ["%YM%m", "%Y-%j"]
COMPACT = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# The formats of numbers that strftime lacks.
UNIX = {"unix s": 1, "unix ms": 1e3, "unix us": 1e6, "unix ns": 1e9}  # per second
SPREADSHEET, WEEK, MONTH_AS_FRACTION = "spreadsheet days", "year and week", "year.month"
UNIX_YEARS = (6e8, 4.2e9)  # 1989 to 2103, in seconds
SPREADSHEET_DAYS = (20_000, 70_000)  # 1954 to 2091
EARLIEST_SHORT_YEAR = 45


def is_date(cell: str) -> bool:
    """Whether some format reads this text as a year and a month, at least."""
    return _is_date(_start(cell) or re.sub(BRACKETED_ZONE, "", cell))


def _start(cell: str) -> str | None:
    """Of a period that is written with its end."""
    cell = re.sub(BRACKETED_ZONE, "", cell[:100])
    if not (until := re.search(UNTIL, cell)):
        return None
    start, end = (
        cell[: until.start()],
        cell[until.start() + 1 :] if "/" in until[0] else cell[until.end() :],
    )
    is_end = _is_date(end) or (re.search(CLOCK_AT_END, start) and CLOCK.fullmatch(end))
    return start if is_end and _is_date(start) else None


def _is_date(cell: str) -> bool:
    if len(cell) > 50 or not re.search(r"\d\d", cell) or re.fullmatch(r"[-+]?\d+([.,]\d+)?", cell):
        return False
    day = _without_quarter(re.sub(rf"{CLOCK_AT_END[:-1]}( ?[-+A-Z]\S*)?$", "", cell))
    formats = [form for form in _formats(day) if re.search("%[yY]", form) and len(form) > 2]
    return any(_parse(pd.Series([day]), form).notna().all() for form in formats)


def without_ends(clocks: pd.Series) -> pd.Series:
    """10:00-11:00 is a period, and has no UTC offset, if each start has an end of its own."""
    cells = clocks.unique()
    are_periods = len({cell.partition("-")[2] for cell in cells}) == len(cells) > 2
    return clocks.str.replace(PERIOD_END + "$", "", regex=True) if are_periods else clocks


def split_offsets(text: pd.Series, sheet: Sheet) -> tuple[pd.Series, pd.Series | None]:
    """The text without its UTC offsets, and those, if it has them."""
    ends = text.iloc[[0, -1]]
    if not any(map(OFFSET.fullmatch, ends)):
        is_named = any(re.search(ZONE_NAME, cell) for cell in ends)
        return text.str.replace(ZONE_NAME, r"\1", regex=True) if is_named else text, None
    local, written = (
        text.str.replace(f"^{OFFSET.pattern}$", g, regex=True) for g in (r"\1", r"\2")
    )
    if (lacks := local == text).any():
        raise sheet.refusal(
            f"the time in column {text.name!r} has no UTC offset, unlike others. Add it.", lacks
        )
    codes, zones = pd.factorize(written)
    plain = (re.sub("[A-Z]", "", zone) or "Z" for zone in zones)
    offsets = pd.TimedeltaIndex([pd.Timestamp(f"2000-01-01T00:00{z}").utcoffset() for z in plain])
    return local, pd.Series(offsets[codes], text.index)


def find_format(sheet: Sheet, name: str, given: str | None, trained: str | None) -> str | None:
    """The one that fits the whole column. None for typed dates, and for numbers that are none."""
    if (kind := sheet.frame[name].dtype.kind) == "M":
        return None
    if kind in "iuf" and not given:
        return number_format(sheet.frame[name]) or (trained if trained != ISO else None)
    if not given and _iso_dates(sheet, name) is not None:
        return ISO
    days = _days(sheet, name)
    stored = _variants(trained if trained and "%" in trained else None)
    forms = _variants(given) or [*_formats(days.cells[0]), *stored]
    readings = {form: _parse(days.cells, form) for form in forms}
    if not (fitting := {form: dates for form, dates in readings.items() if dates.notna().all()}):
        wrong = max((int(dates.isna().argmax()) for dates in readings.values()), default=0)
        raise sheet.refusal(
            f"cannot read {days.cells[wrong][:40]!r} in column {name!r} as a date. Correct it, or "
            "give the column's format, such as --date_format '%d/%m/%y %H:%M'. --time_column names "
            "another column, or none.",
            pd.Series(days.codes == wrong, sheet.frame.index),
        )
    forms = _likeliest(
        fitting, has_hours=days.clocks is not None or len(days.cells) < len(days.codes)
    )
    if not all(fitting[form].equals(fitting[forms[0]]) for form in forms):
        choices = " or ".join(f"--date_format {form!r}" for form in forms)
        if not (forms := [form for form in forms if form.lower() in map(str.lower, stored)]):
            raise sheet.refusal(
                f"the order of day and month is unclear in dates such as {days.cells.iloc[-1]!r}. "
                f"Settle it with {choices}."
            )
    return forms[0]


def read_dates(sheet: Sheet, name: str, form: str) -> tuple[pd.Series, pd.Series | None]:
    """With their time of day. And their UTC offsets, if they are written."""
    if form in (*UNIX, SPREADSHEET, WEEK, MONTH_AS_FRACTION):
        return _from_numbers(sheet.frame[name], form), None
    if (dates := _iso_dates(sheet, name) if form == ISO else None) is None:
        days = _days(sheet, name)
        dates = pd.Series(_parse(days.cells, form).to_numpy()[days.codes], sheet.frame.index)
        dates = dates if days.clocks is None else dates + days.clocks
    if dates.isna().any():
        raise sheet.refusal(f"column {name!r} holds no date like {form}. Correct it.", dates.isna())
    return dates, _written(sheet, name)[1]


def number_format(numbers: pd.Series) -> str | None:
    """Of dates such as 20240131, Unix time, or a spreadsheet's count of days; None for others."""
    name, low, high = str(numbers.name).lower(), numbers.min(), numbers.max()
    forms = []
    if numbers.between(1800, 2100).all() and (numbers % 1).between(0.005, 0.125).all():
        forms = [MONTH_AS_FRACTION]
    elif (numbers % 1 == 0).all() and f"{low:.0f}".startswith(("18", "19", "20")):
        forms = [COMPACT.get(len(f"{high:.0f}"), "")]
        forms = [WEEK] if forms == ["%Y%m"] and "week" in name else forms
    if any(forms) and _from_numbers(numbers.drop_duplicates(), forms[0]).notna().all():
        return forms[0]
    for form, per_second in UNIX.items():
        if UNIX_YEARS[0] < low / per_second and high / per_second < UNIX_YEARS[1]:
            return form
    if not (SPREADSHEET_DAYS[0] < low and high < SPREADSHEET_DAYS[1]):
        return None
    # A count of seconds can be as large, but has no fractions such as 1/24.
    are_minutes = (_from_numbers(numbers, SPREADSHEET).dt.second == 0).all()
    are_minutes &= not numbers.round(3).equals(numbers)
    return SPREADSHEET if name.startswith("dat") or are_minutes else None


def _from_numbers(numbers: pd.Series, form: str) -> pd.Series:
    if form in UNIX:
        ticks = (numbers.astype(float) * (1e6 / UNIX[form])).round().astype(np.int64)
        return pd.to_datetime(ticks, unit="us", utc=True)
    if form == SPREADSHEET:
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30").dt.round("s")
    if form == MONTH_AS_FRACTION:
        numbers, form = (100 * numbers).round(), "%Y%m"
    text = numbers.astype(np.int64).astype(str)
    return _parse(text + "1", "%G%V%u") if form == WEEK else _parse(text, form)


@once
def _written(sheet: Sheet, name: str) -> tuple[pd.Series, pd.Series | None]:
    """The text without the end of a period and without its UTC offsets, and those."""
    column = sheet.frame[name]
    text = (column.convert_dtypes() if column.dtype.kind == "f" else column).astype(str).str.strip()
    first, sample = text.iloc[0], text.iloc[:100]
    if re.search(BRACKETED_ZONE, first):
        text = text.str.replace(BRACKETED_ZONE, "", regex=True)
    if _start(first):
        text = text.str.replace(f"{UNTIL}.*", "", regex=True)
    elif sample.str.extract(r":\d\d-(\d\d?:\d\d)$")[0].nunique() > 2:  # too many for offsets
        text = text.str.replace(PERIOD_END + "$", "", regex=True)
    return split_offsets(text + " UTC" if first.endswith("(UTC)") else text, sheet)


@once
def _iso_dates(sheet: Sheet, name: str) -> pd.Series | None:
    text = _written(sheet, name)[0]
    if not re.match(r"\d{4}-\d\d-\d\d($|[ T]\d\d:)", text.iloc[0]):
        return None
    return dates if (dates := _parse(text, ISO)).notna().all() else None


class Days(NamedTuple):
    """Apart, days and times of day repeat, and each is read once."""

    cells: pd.Series  # distinct
    codes: NDArray[np.intp]  # [rows]
    clocks: pd.Series | None  # [rows]


@once
def _days(sheet: Sheet, name: str) -> Days:
    # Only the hour that comes twice may have a zone's name, such as DST.
    days = text = _written(sheet, name)[0].str.replace(" [A-Z]{1,3}[SD]T$", "", regex=True)
    clocks = None
    if any(re.search(CLOCK_AT_END, cell) for cell in text.iloc[[0, 1 % len(text), -1]]):
        days = text.str.replace(CLOCK_AT_END, "", regex=True)
        written = text.str.replace(f"^.*?{CLOCK_AT_END}", r"\1", regex=True)
        clocks = time_of_day(written.where(days != text, "0"), sheet)  # a spreadsheet omits 00:00
    codes, distinct = pd.factorize(days)
    cells = [*map(_without_quarter, distinct)] if QUARTER.match(distinct[0]) else distinct
    return Days(pd.Series(cells), codes, clocks)


def time_of_day(text: pd.Series, sheet: Sheet) -> pd.Series:
    """The time since midnight, from 18:00, 18.00.00, 6 PM or 24:00."""
    codes, cells = pd.factorize(text)
    seconds = pd.Series(np.array([_seconds(cell) for cell in cells])[codes], text.index)
    if (where := seconds.isna()).any():
        problem = f"cannot read {text[where].iloc[0][:40]!r} in column {text.name!r} as a time"
        raise sheet.refusal(f"{problem} of day. Correct it.", where)
    return durations(seconds)


def durations(seconds: pd.Series) -> pd.Series:
    return pd.to_timedelta((seconds * 1e6).round().astype(np.int64), unit="us")


def _seconds(cell: str) -> float:
    if not (match := CLOCK.fullmatch(cell.replace("1 day, 0:", "24:"))):  # a spreadsheet's 24:00
        return np.nan
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    return 3600 * hour + 60 * minute + second if hour <= 24 and minute < 60 else np.nan


def _likeliest(fitting: dict[str, pd.Series], *, has_hours: bool) -> list[str]:
    """The readings with even steps. Hours go on from day to day, and not from month to month."""
    if len(fitting) == 1:
        return list(fitting)
    steps = {form: even_calendar(np.unique(dates.to_numpy())) for form, dates in fitting.items()}
    even = {form: calendar.length for form, calendar in steps.items() if calendar}
    return [form for form in even if has_hours and even[form] == DAY] or list(even or fitting)


def _variants(form: str | None) -> list[str]:
    """A format for the whole text, and for the date without its time of day."""
    if not form:
        return []
    whole = re.sub(r"\s*(%[zZ]|(?<!%)Z|UTC)$", "", form)
    return list(dict.fromkeys([whole, re.sub(r",?[ T]*%[HI].*", "", whole) or whole]))


def _without_quarter(cell: str) -> str:
    if not (match := QUARTER.fullmatch(cell)):
        return cell
    return f"{match[1] or match[4]}-{3 * int(match[2] or match[3]) - 2:02}"


def _formats(example: str) -> list[str]:
    """The formats that a date could be in: several, where its numbers could be in other orders."""
    examples = [(example, False), (example, not re.match(r"\d{4}", example))]
    if short_year := SHORT_YEAR.match(example):  # pandas guesses no year of two digits
        year_last = SHORT_YEAR.sub(r"\g<1>2024", example)
        examples = [(year_last, False), (year_last, True), (f"20{example}", False)]
    with warnings.catch_warnings(action="ignore"):  # it warns where only one order fits
        guesses = {guess_datetime_format(text, dayfirst=order) for text, order in examples}
    formats = sorted(g.replace("%Y", "%y") if short_year else g for g in guesses if g)
    formats += [form.replace("%B", "%b") for form in formats if "%B" in form]  # May is both
    return formats or OTHER_FORMATS


def _parse(text: pd.Series, form: str) -> pd.Series:
    try:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"--date_format {form!r} is not a date format: {error}") from None
    return _in_one_century(dates) if "%y" in form and dates.notna().all() else dates


def _in_one_century(dates: pd.Series) -> pd.Series:
    """Years of two digits begin after their longest break, and not where strptime has it, in 69."""
    years = np.unique(dates.dt.year % 100)
    first = years[np.diff(years, prepend=years[-1] - 100).argmax()]
    start = first + (1900 if first >= EARLIEST_SHORT_YEAR or first > years[0] else 2000)
    return dates.where(dates.dt.year < start + 100, dates - pd.DateOffset(years=100))
