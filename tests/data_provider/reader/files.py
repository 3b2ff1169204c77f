"""What the reader's tests share."""

from pathlib import Path

import numpy as np

from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load


def read(content, name="my.csv", trained=None, **options):
    """`trained` is the table that a model learned from."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    if trained:
        return load(Path(name), FileOptions(columns=trained.columns, **options), trained.format)
    return load(Path(name), FileOptions(**options))


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def same(table, values):
    np.testing.assert_allclose(table.values, values, rtol=1e-14)


def ahead(table, steps):
    return list(table.time.continued(slice(None), steps).index()[-steps:])
