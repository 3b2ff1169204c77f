"""`pred.npy` and `true.npy`, written batch by batch."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from torch import Tensor

from data_provider.log import log
from data_provider.scaler import Scaler

MAX_BYTES = 10**9  # of each file, unless they are asked for


@contextmanager
def prediction_files(
    folder: Path, shape: tuple[int, int, int], units: Scaler, wanted: bool | None
) -> Iterator[Callable[[Tensor, Tensor], None] | None]:
    """A function that appends a scaled forecast and its target, or None if they are not kept."""
    size = math.prod(shape) * 4
    if wanted is None and size > MAX_BYTES:
        log.info(
            f"Skipping pred.npy and true.npy, of {size / 1e9:.1f} GB each. --save_pred keeps them."
        )
        wanted = False
    if wanted is False:
        yield None
        return

    mean, scale = units.mean.astype("<f4"), units.scale.astype("<f4")
    with (folder / "pred.npy").open("wb") as pred, (folder / "true.npy").open("wb") as true:

        def append(forecast: Tensor, target: Tensor) -> None:
            for file, batch in ((pred, forecast), (true, target)):
                file.write(np.ascontiguousarray(batch.cpu().numpy() * scale + mean).data)

        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        for file in (pred, true):
            np.lib.format.write_array_header_1_0(file, header)
        yield append
