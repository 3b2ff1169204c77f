"""What a table can be read from: text, a spreadsheet, Parquet, Monash's .tsf, or a DataFrame."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from data_provider.download import checksum, parquet_files
from data_provider.errors import InputError
from data_provider.reader.file_format import FileFormat, FileOptions, Layout
from data_provider.reader.frames import open_frame
from data_provider.reader.limits import MAX_BYTES, check_size
from data_provider.reader.sheet import Sheet
from data_provider.reader.text.cells import Text
from data_provider.reader.text.layout import find_layout
from data_provider.reader.tsf import open_tsf


@dataclass
class Source:
    content: Text | Sheet  # text still needs a layout
    path: Path | None = None

    @cached_property
    def checksum(self) -> str | None:
        return checksum(self.path) if self.path else None

    def find_layout(self, options: FileOptions, trained: FileFormat | None = None) -> Layout | None:
        if isinstance(self.content, Sheet):
            return None
        return find_layout(self.content, options, trained)

    def sheet(self, layout: Layout | None) -> Sheet:
        if isinstance(self.content, Sheet):
            return self.content
        assert layout
        return self.content.sheet(layout)


def open_source(data: Path | pd.DataFrame, *, has_numbers: bool = True) -> Source:
    """Without numbers, the cells of a text stay as they are written."""
    if isinstance(data, pd.DataFrame):
        return Source(open_frame(data, "the DataFrame"))
    if isinstance(content := _open_file(data), Text):
        content.has_numbers = has_numbers
    return Source(content, data.absolute())


def parsed_early(path: Path, decimal: str | None, encoding: str | None) -> Source:
    """With its cells under the likeliest layout, which a model's format will seldom change."""
    source = open_source(path)
    with suppress(InputError):
        source.sheet(source.find_layout(FileOptions(decimal=decimal, encoding=encoding)))
    _ = source.checksum
    return source


def _open_file(path: Path) -> Text | Sheet:
    if path.is_dir():
        return _parquet(path, parquet_files(path))
    check_size(path.name, size=path.stat().st_size)
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _parquet(path, [path])
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            return _spreadsheet(path)
        case ".tsf":
            return open_tsf(Text(path.name, path.read_bytes()))
        case ".gz":
            return Text(path.name, _unpacked(path))
    return Text(path.name, path.read_bytes(), path)


def _unpacked(path: Path) -> bytes:
    """Piece by piece, and no further than the limit."""
    content = io.BytesIO()
    with _unless_damaged(path), gzip.open(path) as file:
        while content.tell() <= MAX_BYTES and (piece := file.read(1 << 20)):
            content.write(piece)
    return content.getvalue()


def _spreadsheet(path: Path) -> Text:
    with _unless_damaged(path), pd.ExcelFile(path, engine="calamine") as book:
        cells = pd.read_excel(book, 0, header=None, dtype=object, na_filter=False)
        sheets = book.sheet_names
    notes = (f"only the first sheet, {sheets[0]}, was read",) * (len(sheets) > 1)
    content = cells.to_csv(header=False, index=False, sep="\t").encode()
    return Text(path.name, content, decimal=".", notes=notes)


def _parquet(path: Path, files: list[Path]) -> Sheet:
    import pyarrow as pa
    from pyarrow import dataset

    if not files:
        raise InputError(
            f"{path} is a folder, not a file, and has no Parquet files. Name a file in it."
        )
    names = [str(file) for file in files]
    keyed = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    with _unless_damaged(path, ".parquet"):
        parts = dataset.dataset(names, format="parquet", **keyed)
        schemas = [part.physical_schema for part in parts.get_fragments()]
        schema = pa.unify_schemas([*schemas, parts.schema], promote_options="permissive")
        rows = parts.count_rows()
    check_size(name := path.absolute().name, rows, len(schema))
    with _unless_damaged(path, ".parquet"):
        frame = parts.replace_schema(schema).to_table().to_pandas(date_as_object=False)
    pa.default_memory_pool().release_unused()
    keys = tuple(key for key in parts.schema.names if key not in schemas[0].names)
    return replace(open_frame(frame, name), keys=keys)


@contextmanager
def _unless_damaged(path: Path, kind: str | None = None) -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError, ImportError):
        raise
    except Exception as error:  # each format's library has errors of its own
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path.name} is damaged, or is no {kind or path.suffix} file ({reason}). "
            "Save it again."
        ) from error
