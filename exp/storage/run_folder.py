"""Putting a run's files in the place of an earlier run's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from data_provider.errors import InputError
from exp.storage.atomic import staged
from exp.storage.records import FILES, FORECAST_KEYS, RECORD, TEST_KEYS, Record, read_record


@contextmanager
def replacing(folder: Path, record: Record) -> Iterator[Path]:
    """A scratch folder for the run's other files. `record` is written when the block ends.

    Files of earlier weights go. Those of the same weights still hold, and so does their test.
    """
    earlier: Record = {}
    with suppress(InputError):
        earlier = read_record(folder)
    with staged(folder) as scratch:
        yield scratch
        same_weights = earlier.get("val_mse") == record["val_mse"]  # to the last digit
        if same_weights and record["mse"] is None:
            kept = earlier.keys() & {*TEST_KEYS, *FORECAST_KEYS, "seconds", "code"}
            record = record | {key: earlier[key] for key in kept}
        (scratch / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        outdated = [name for name in FILES if not same_weights and not (scratch / name).exists()]
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
