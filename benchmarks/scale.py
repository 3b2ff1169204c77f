"""Time and peak memory of GraphPatchTST's whole process, at ten times the channels or the rows.

python -m benchmarks.scale
"""

import tempfile
from pathlib import Path

from benchmarks.generated import write_table
from benchmarks.measure import RUN, print_header, print_row, run

# A short epoch, whose steps grow with the rows. Validation and test take every window.
BRIEFLY = "--data custom --train_epochs 1 --epoch_fraction 0.02 --no_save_pred --no_use_gpu"
BRIEFLY += " --neighbors 8"  # these channels are unrelated, so the mixer would be shut off
LONG, WIDE = "--pred_len 720", "--pred_len 96 --batch_size 4"
CASES = [  # rows, channels, flags
    (17_544, 86, LONG),
    (17_544, 862, LONG),  # Traffic's shape
    (175_440, 86, LONG),
    (2_000, 862, WIDE),
    (2_000, 8_620, WIDE),
]


def main() -> None:
    print_header("rows", "channels", "flags", "seconds", "peak MB")
    for rows, channels, flags in CASES:
        with tempfile.TemporaryDirectory() as folder:
            file = write_table(Path(folder), rows, channels)
            done = run([*RUN, "--data_path", file, *f"{BRIEFLY} {flags}".split()], Path(folder))
        print_row(
            f"{rows:,}",
            f"{channels:,}",
            f"`{flags}`",
            f"{done.seconds:.0f}",
            f"{done.megabytes:,.0f}",
        )


if __name__ == "__main__":
    main()
