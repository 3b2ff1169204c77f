"""A known graph, from a file like a run's `graph.csv`."""

import math
from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError, did_you_mean, listing
from data_provider.names import Edge
from data_provider.reader.file_format import FileOptions
from data_provider.reader.sources import open_source
from data_provider.spreadsheet import from_text

FORMAT = "It needs the columns target and source, and may have weight."


def read_edges(path: Path, columns: Sequence[str]) -> tuple[Edge, ...]:
    """By position in `columns`. An edge of weight 0, or from a channel to itself, is none."""
    if not path.is_file():
        raise InputError(f"--graph_start takes data, flat or a file, and there is no file {path}.")
    file = open_source(path, has_numbers=False)
    layout = file.find_layout(FileOptions())
    frame, decimal = file.sheet(layout).frame, (layout and layout.decimal) or "."
    names = [name.lower() for name in frame.columns if not name.startswith("Unnamed: ")]
    known = sorted(name for name in names if name in ("source", "target", "weight"))
    # Without a column named weight, any other may be meant as one.
    if known != ["source", "target", "weight"] and sorted(names) != ["source", "target"]:
        raise InputError(f"{path.name} has the columns {listing(list(frame.columns))}. {FORMAT}")
    places = {name: i for i, name in enumerate(columns)}
    edges: dict[tuple[int, int], float] = {}
    for line, row in (
        frame.rename(columns=str.lower).fillna("").astype(str).to_dict("index").items()
    ):
        where = f"{path.name}, line {line}"
        target, source = (_place(row[end].strip(), places, where) for end in ("target", "source"))
        weight = _weight(row.get("weight", "1"), decimal, where)
        if edges.setdefault((target, source), weight) != weight:
            raise InputError(f"{where} repeats an edge with another weight. Remove one.")
    if kept := sorted((*ends, w) for ends, w in edges.items() if w and ends[0] != ends[1]):
        return tuple(kept)
    raise InputError(f"{path.name} has no edge between two channels. Add one, or leave it out.")


def _place(cell: str, places: dict[str, int], where: str) -> int:
    for name in (from_text(cell), cell):
        if name in places:
            return places[name]
    hint = did_you_mean(cell, places) or f" It has {listing(list(places))}."
    raise InputError(f"{where}: the data has no channel {cell!r}.{hint}")


def _weight(cell: str, decimal: str, where: str) -> float:
    try:
        weight = float(cell.replace(decimal, "."))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"{where}: the weight must be a number of 0 or more, not {cell!r}.")
    return weight
