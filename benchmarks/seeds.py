"""Time `--itr 2` in turn, side by side, and as the runner chooses.

python -m benchmarks.seeds
"""

import tempfile
from pathlib import Path

from benchmarks.generated import write_table
from benchmarks.measure import RUN, print_header, print_row, run

CASES = [  # rows, channels, flags
    (3_000, 7, "--model DLinear --train_epochs 3"),
    (15_000, 7, "--model DLinear --train_epochs 5"),
    (15_000, 7, "--model iTransformer --d_model 96 --d_ff 96 --train_epochs 4"),
    (10_000, 21, "--model GraphPatchTST"),
]
WAYS = {"in turn": "--jobs 1", "side by side": "--jobs 2", "default": ""}
COMMON = "--data custom --itr 2 --patience 100 --no_use_gpu --no_plots"


def main() -> None:
    print_header("rows x channels", "flags", *(f"{way}, s" for way in WAYS))
    for rows, channels, flags in CASES:
        with tempfile.TemporaryDirectory() as name:
            command = [*RUN, "--data_path", write_table(folder := Path(name), rows, channels)]
            done = [
                run([*command, *f"{COMMON} {flags} {way}".split()], folder) for way in WAYS.values()
            ]
        print_row(f"{rows:,} x {channels}", f"`{flags}`", *(f"{p.seconds:.1f}" for p in done))


if __name__ == "__main__":
    main()
