"""A time that is spread over columns such as year, month, day and hour."""

import calendar
import itertools
import re
from collections.abc import Iterable, Mapping

import pandas as pd

from data_provider.reader.file_format import FileOptions
from data_provider.reader.sheet import Sheet

NAMES = {
    "year": "(?i:year|yr|#?yy|yyyy|jahr)",
    "month": "(?i:month|mo|mon|mnth|monat)|MM",
    "quarter": "(?i:quarter|qtr|quartal)",
    "day": "(?i:day|dy|dd|tag)",
    "week": "(?i:(iso|epi|mmwr)?[ _]?week([ _]?(no|num|number))?|wk|kw)",
    "day_of_year": "(?i:doy|yday|jday|julian[ _]?day|day[ _]?of[ _]?(the[ _])?year)",
    "hour": "(?i:(opr_|delivery ?)?(hour|hr)([ _]?(end(ing)?|of.?day))?|hh|he|time|hhmm(ss)?"
    "|stunde|heure|h?ora|uhrzeit)",
    "period": "(?i:(settlement|trading|delivery)?[ _]?(period[eo]?|interval)([ _]?(no|number|id))?"
    "|sp|tp|slot|(half|quarter)[ _-]?hour|ptu|isp)",
    "minute": "(?i:minute|min|mi)|mm",
    "second": "(?i:second|sec|ss)",
}
DAY, CLOCK = ("year", "month", "day"), ("hour", "minute", "second")
SECONDS = {"hour": 3600, "minute": 60, "second": 1}
MONTHS = {name.lower(): n for n, name in enumerate(calendar.month_abbr) if name}
MONTHS |= {name.lower(): n for n, name in enumerate(calendar.month_name) if name}
INTERVALS = {"30min": 2, "15min": 4, "10min": 6, "5min": 12}  # of an hour, numbered from 1
WEEKS = {"week": 0, "us_week": 6}  # the weekday that they start on. Week 1 has the 4th of January.
CODED = {"month": re.compile(r"M\d\d"), "quarter": re.compile("Q0?[1-4]")}
PERIODS_PER_DAY = (24, 48, 96, 144, 288)


def is_named(name: str, part: str) -> bool:
    return bool(re.fullmatch(NAMES[part], name.strip("<>")))


def names_hour(name: str) -> bool:
    return is_named(name, "hour")


def find(sheet: Sheet, options: FileOptions) -> dict[str, str]:
    """The columns that are named as parts of a time, by part. A period counts as an hour."""
    any_part = re.compile("|".join(NAMES.values()))
    names = [name for name in sheet.frame.columns if any_part.fullmatch(name.strip("<>"))]
    names = [name for name in reversed(names) if not options.asks_for(name)]
    found = {part: name for part in NAMES for name in names if is_named(name, part)}
    if (
        "hour" in found
        and found.get("period") in sheet.numeric
        and interval_part(sheet.frame[found["period"]])
    ):
        return found | {"minute": found["period"]} if found["hour"] in sheet.numeric else found
    for part in {*CLOCK, "period"} & found.keys():  # hr may be a heart rate, and min a minimum
        column = sheet.frame[found[part]].dropna()
        if column.dtype.kind not in "iuf" or not _holds(column.astype(float), part):
            del found[part]
    if period := found.pop("period", None):
        found.setdefault("hour", period)
    if "year" not in found:
        return found
    for part, code in CODED.items():
        if name := next((n for n, cell in sheet.texts.items() if code.fullmatch(cell)), None):
            found.setdefault(part, name)
    weeks = found.pop("week", None)
    if weeks in sheet.numeric and sheet.frame[weeks].min() >= 1 and sheet.frame[weeks].max() > 5:
        found[week_part(sheet.frame[found["year"]], sheet.frame[weeks])] = weeks
    return found


def day_parts(found: Mapping[str, str]) -> list[tuple[str, str]]:
    """The first way in which these columns make a day, a month or a quarter."""
    ways = (DAY, *(("year", part) for part in ("day_of_year", *WEEKS, "month", "quarter")))
    way = next((way for way in ways if set(way) <= found.keys()), ())
    return [(part, found[part]) for part in way]


def in_order(found: Mapping[str, str], wanted: Iterable[str]) -> list[str]:
    """The columns of the parts `wanted`, up to the first that has none."""
    return [found[part] for part in itertools.takewhile(found.__contains__, wanted)]


def read_days(sheet: Sheet, names: Mapping[str, str]) -> pd.Series:
    """From the columns of `day_parts`."""
    columns = {part: sheet.frame[name] for part, name in names.items()}
    if "quarter" in columns:
        quarters = columns.pop("quarter").astype(str).str.extract(r"(\d+)")[0]
        columns["month"] = 3 * quarters.astype(float) - 2
    elif "month" in columns and columns["month"].dtype.kind not in "iuf":
        columns["month"] = columns["month"].map(
            lambda m: MONTHS.get(str(m).strip()[:3].lower(), str(m).lstrip("M"))
        )
    numbers = pd.DataFrame(columns).apply(pd.to_numeric, errors="coerce").astype(float)
    whole = {part: numbers.get(part, 1) for part in DAY}
    days = pd.to_datetime(pd.DataFrame(whole), errors="coerce")
    if "day_of_year" in numbers:
        days += pd.to_timedelta(numbers["day_of_year"].clip(0, 400) - 1, unit="D")
    is_wrong = (days.dt.year != numbers["year"]) | (numbers["year"] < 1000)
    for part in WEEKS.keys() & numbers:
        days = _first_week(numbers["year"], part) + pd.to_timedelta(
            7 * (numbers[part].clip(0, 60) - 1), unit="D"
        )
        is_wrong |= (days + pd.Timedelta("3D")).dt.year != numbers["year"]
    if is_wrong.any():
        problem = f"{', '.join(names.values())} make no date. Correct them; a year has four digits."
        raise sheet.refusal(problem, is_wrong)
    return days


def week_part(years: pd.Series, weeks: pd.Series) -> str:
    """ISO's weeks, unless a year has a 53rd that only those from Sunday to Saturday give it."""
    long = pd.to_numeric(years[weeks == 53], errors="coerce").astype(float)
    fits = (_first_week(long, "week") + pd.Timedelta(days=52 * 7 + 3)).dt.year == long
    return "week" if fits.all() else "us_week"


def _first_week(years: pd.Series, part: str) -> pd.Series:
    fourth = pd.to_datetime(pd.DataFrame({"year": years, "month": 1, "day": 4}), errors="coerce")
    return fourth - pd.to_timedelta((fourth.dt.day_of_week - WEEKS[part]) % 7, unit="D")


def interval_part(column: pd.Series) -> str | None:
    """The length of the intervals of an hour that a column numbers."""
    numbers = sorted(column.dropna().unique())
    return next((part for part, n in INTERVALS.items() if numbers == list(range(1, n + 1))), None)


def find_periods(column: pd.Series) -> tuple[int, int] | None:
    """The first number and the count of a day's periods. A clock change adds an hour's worth."""
    first, count = column.min(), column.max() - column.min() + 1
    if first not in (0, 1) or (column % 1 > 0).any():
        return None
    fitting = (n for n in PERIODS_PER_DAY if n <= count <= n + n // 24 and (first, n) != (0, 24))
    return next(((int(first), n) for n in fitting), None)


def hour_part(column: pd.Series) -> str:
    """How a column of numbers spells the time of day."""
    if periods := find_periods(column):
        return (
            "period" if periods[1] > 24 or is_named(str(column.name), "period") else "hour_ending"
        )
    return "hhmmss" if column.max() > 2400 else "hhmm" if column.max() >= 1000 else "hour"


def seconds(column: pd.Series, part: str, sheet: Sheet) -> pd.Series:
    if not (fits := _fits(column := column.astype(float), part)).all():
        problem = f"column {column.name!r} holds no {part}. Correct it, or write times as 18:30."
        raise sheet.refusal(problem, ~fits)
    if part in INTERVALS:
        return (column - 1) * 3600 / INTERVALS[part]
    if part in SECONDS:
        return column * SECONDS[part]
    column = column * (100 if part == "hhmm" else 1)
    return column // 10_000 * 3600 + column // 100 % 100 * 60 + column % 100


def _holds(column: pd.Series, part: str) -> bool:
    if part == "period" or (part == "hour" and find_periods(column)):
        return bool(find_periods(column))
    return bool(_fits(column, hour_part(column) if part == "hour" else part).mean() > 0.99)


def _fits(column: pd.Series, part: str) -> pd.Series:
    match part:
        case "hour":
            return column.between(0, 24) & (column % 0.25 == 0)
        case "hhmm":
            return column.between(0, 2400) & (column % 100 < 60)
        case "hhmmss":
            return _fits(column // 100, "hhmm") & (column % 100 < 60)
        case _ if part in INTERVALS:
            return column.isin(range(1, INTERVALS[part] + 1))
    return column.between(0, 60) & ((column % 1 == 0) | (part == "second"))
