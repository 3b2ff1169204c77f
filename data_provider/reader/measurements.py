"""Which columns become channels, and why the others do not."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from data_provider.errors import listing
from data_provider.names import match
from data_provider.reader.counters import find_counters
from data_provider.reader.file_format import Columns, FileFormat, FileOptions
from data_provider.reader.labels import ID
from data_provider.reader.numbers import find_mark, has_thousands, is_category, is_text
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import Channels, read_ids
from data_provider.reader.time.stamps import Time

INPUTS = ("known", "static")
RECEIPT = re.compile(
    rf"{ID.pattern}|(?i:(transaction|invoice|order|receipt)([ _]?(no|nr|number))?)"
)


def find_columns(
    sheet: Sheet,
    so_far: FileFormat,
    time: Time | None,
    options: FileOptions,
    trained: FileFormat | None,
) -> Columns:
    """`so_far` has the layout, the time, the ids and the declared markers."""
    ids, missing = so_far.columns.ids, so_far.markers.declared
    stored, is_long = trained.columns if trained else Columns(), so_far.columns.is_long
    series, labels, _ = read_ids(sheet, ids, is_long)
    known, static = _inputs(sheet, so_far, options)
    taken = {*so_far.time.columns, *ids, *known, *static}
    names = [name for name in sheet.frame.columns if name not in taken]
    chosen, channels = _chosen(sheet, names, options, stored, so_far.columns)
    left_out: dict[str, list[str]] = {}
    if not chosen and options.columns != ():
        free = [name for name in names if not options.asks_for(name)]
        counters = find_counters(sheet, free, series, None if time is None else time.instants)
        numeric, is_summed = set(sheet.numeric), options.repeats == "sum"
        left_out = {
            "a key of the folder": [name for name in free if name in sheet.keys],
            "an id, which has no sum": [
                n for n in free if n in numeric and is_summed and RECEIPT.fullmatch(n)
            ],
            "text": [n for n in free if n not in numeric and is_text(sheet, n, missing)],
        }
        others = {name for each in left_out.values() for name in each}
        chosen = [name for name in names if name not in others]
        if len(counters := [name for name in counters if name not in others]) < len(chosen):
            left_out["a count of rows or of time"] = counters
            chosen = [name for name in chosen if name not in counters]
    if not chosen and options.columns != ():
        raise sheet.refusal(
            "there is no column of measurements. Check the separator and names. To count rows, "
            "add a column of ones."
        )
    counts = Counter(chosen if is_long else Channels(series, labels, chosen).names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise sheet.refusal(f"two series would both be {repeated[0]}. Rename a column.")

    words = [name for name in (*known, *static) if is_category(sheet, name, missing)]
    words = match(stored.words, (*known, *static))[0] if trained else words
    chosen += [*known, *static]
    mark = options.decimal or (so_far.layout and so_far.layout.decimal) or stored.decimal
    texts = (name for name, kind in sheet.frame[chosen].dtypes.items() if kind.kind not in "biuf")
    marks = {n: find_mark(sheet, n, missing, mark) for n in map(str, texts) if n not in words}
    # Only a file with thousands says how to read a later 1,234.
    shown = (mark for name, mark in marks.items() if has_thousands(sheet, name, missing, mark))
    reasons = {reason: tuple(each) for reason, each in left_out.items() if each}
    found = Columns(ids, tuple(chosen), channels, marks, next(shown, options.decimal), reasons)
    return replace(found, known=known, static=static, words=tuple(words), is_long=is_long)


def _inputs(sheet: Sheet, so_far: FileFormat, options: FileOptions) -> list[tuple[str, ...]]:
    """The known columns, and the static ones. An id may be a static input too."""
    known, static = (sheet.named_by(role, getattr(options, role) or ()) for role in INPUTS)
    targets = match(options.target or (), sheet.frame.columns)[0]
    roles = Counter([*known, *static, *targets, *so_far.time.columns])
    if twice := [n for n in roles if roles[n] > 1 or (n in known and n in so_far.columns.ids)]:
        raise sheet.refusal(
            f"column {twice[0]!r} has two roles. It can be the time, an id, or in one of --target, "
            "--known and --static."
        )
    return [tuple(known), tuple(static)]


def _chosen(
    sheet: Sheet, names: Sequence[str], options: FileOptions, stored: Columns, so_far: Columns
) -> tuple[list[str], tuple[str, ...]]:
    """The columns that `--columns` needs, if it says, and the channels that it names."""
    inputs = {name.casefold() for role in INPUTS for name in getattr(options, role) or ()}
    wanted: Sequence[str] = [n for n in options.columns or () if n.casefold() not in inputs]
    found, missing = match(wanted, names)
    is_long = bool(so_far.ids) and so_far.is_long
    is_stacked = bool(so_far.ids) and not is_long
    if is_stacked and missing:  # they name channels, and not columns
        found, missing = match(stored.measurements, names)
    elif is_stacked:
        wanted = ()
    elif missing:
        hint = " To choose among stacked series, add --layout wide." * is_long
        raise sheet.refusal(
            f"there is no channel {listing(missing)}. It has {listing(names)}.{hint}"
        )
    kept = set() if missing else set(found)
    return [name for name in names if name in kept], tuple(dict.fromkeys(wanted))
