"""Which columns become channels, and why the others do not."""

import re
from collections import Counter
from collections.abc import Sequence

from data_provider.errors import listing
from data_provider.names import match, split_names
from data_provider.reader.counters import find_counters
from data_provider.reader.file_format import Columns, FileFormat, FileOptions
from data_provider.reader.labels import ID
from data_provider.reader.numbers import find_mark, has_thousands, is_text
from data_provider.reader.sheet import Sheet
from data_provider.reader.stacked import Channels, read_ids
from data_provider.reader.time.stamps import Time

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
    stored, (series, labels) = trained.columns if trained else Columns(), read_ids(sheet, ids)
    taken = {*so_far.time.columns, *ids}
    names = [name for name in sheet.frame.columns if name not in taken]
    chosen, channels = _chosen(sheet, names, options, stored, is_stacked=bool(ids))
    left_out: dict[str, list[str]] = {}
    if not chosen:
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
    if not chosen:
        raise sheet.refusal(
            "there is no column of measurements. Check the separator and names. To count rows, "
            "add a column of ones."
        )
    counts = Counter(Channels(series, labels, chosen).names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise sheet.refusal(f"two series would both be {repeated[0]}. Rename a column.")

    known = options.decimal or (so_far.layout and so_far.layout.decimal) or stored.decimal
    texts = (name for name, kind in sheet.frame[chosen].dtypes.items() if kind.kind not in "biuf")
    marks = {name: find_mark(sheet, name, missing, known) for name in map(str, texts)}
    # Only a file with thousands says how to read a later 1,234.
    shown = (mark for name, mark in marks.items() if has_thousands(sheet, name, missing, mark))
    reasons = {reason: tuple(each) for reason, each in left_out.items() if each}
    return Columns(ids, tuple(chosen), channels, marks, next(shown, options.decimal), reasons)


def _chosen(
    sheet: Sheet, names: Sequence[str], options: FileOptions, stored: Columns, *, is_stacked: bool
) -> tuple[list[str], tuple[str, ...]]:
    """The columns that `--columns` needs, if it says, and the channels that it names."""
    wanted = split_names(options.columns or (), names)
    found, missing = match(wanted, names)
    if is_stacked and missing:  # they name channels, and not columns
        found, missing = match(stored.measurements, names)
    elif is_stacked:
        wanted = ()
    elif missing:
        raise sheet.refusal(f"there is no channel {listing(missing)}. It has {listing(names)}.")
    kept = set() if missing else set(found)
    return [name for name in names if name in kept], tuple(dict.fromkeys(wanted))
