"""Each feature as a whole process, on a small and a large panel, by command and from Python.

python -m benchmarks.features [FEATURE ...] [--series 10 ...]
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.generated import write_panel
from benchmarks.measure import RUN, print_header, print_row, run

SIZES, STEPS, HORIZON = (10, 5_000), 300, 14
TRAINED = 2_000  # windows. A full training would hide everything else.
# Its command's words, and the same in Python, where `own` is a new Forecaster.
FEATURES = {
    "fit": ("{task} --checkpoints network", "own.fit(file)"),
    "predict": (
        "predict --checkpoint network --input {file} --level 90",
        "Forecaster.load('network').predict(file, level=90)",
    ),
    "explain": (
        "predict --checkpoint network --input {file} --explain",
        "Forecaster.load('network').explain(file)",
    ),
    "export": ("export --checkpoint network --output model.onnx", None),
    "backtest": ("backtest {task} --windows 3 --model GraphPatchTST", "own.backtest(file, 3)"),
    "tune": ("tune {task} --trials 3", None),
    "LightGBM": ("{task} --model LightGBM", "own.set_params(model='LightGBM').fit(file)"),
    "ETS": ("{task} --model ETS", "own.set_params(model='ETS').fit(file)"),
    "Auto": (
        "{task} --model Auto --time_limit 60 --checkpoints blend",
        "own.set_params(model='Auto', time_limit=60).fit(file)",
    ),
    "predict with Auto": (
        "predict --checkpoint blend --input {file} --level 90 --output blend.csv",
        "Forecaster.load('blend').predict(file, level=90)",
    ),
}
SCRIPT = "from graphmixer import Forecaster\nfile, own = {!r}, Forecaster(**{!r})\n{}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "features",
        nargs="*",
        default=list(FEATURES),
        help="Those that forecast need fit, or Auto, before them.",
    )
    parser.add_argument("--series", type=int, nargs="+", default=SIZES)
    args = parser.parse_args()
    if {*args.features} - {*FEATURES}:
        parser.error(f"the features are: {', '.join(FEATURES)}")
    print_header("feature", "series", "command, s", "peak MB", "`Forecaster`, s", "peak MB")
    for series in args.series:
        options: dict[str, Any] = {"pred_len": HORIZON, "known": "promo", "train_epochs": 1}
        options["epoch_fraction"] = min(TRAINED / (series * STEPS), 1)
        with tempfile.TemporaryDirectory() as name:
            file = write_panel(folder := Path(name), series, STEPS, planned=HORIZON).name
            task = " ".join(f"--{k} {v}" for k, v in {"data_path": file, **options}.items())
            for feature in args.features:
                words, code = FEATURES[feature]
                done = [run([*RUN, *words.format(task=task, file=file).split()], folder)]
                if code:
                    done += [
                        run([sys.executable, "-c", SCRIPT.format(file, options, code)], folder)
                    ]
                cells = [c for p in done for c in (f"{p.seconds:.1f}", f"{p.megabytes:,.0f}")]
                print_row(feature, f"{series:,}", *[*cells, "", ""][:4])


if __name__ == "__main__":
    main()
