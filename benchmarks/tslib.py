"""Time whole command lines here and in TSlib, in turns, with the same flags and epochs.

python -m benchmarks.tslib --tslib CHECKOUT [--python ITS_PYTHON] [CASE ...]
"""

import argparse
import re
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import RUN, Process, print_header, print_row, product_rate, run
from data_provider.download import fetch
from data_provider.reader.file_format import FileOptions
from data_provider.registry import BENCHMARKS
from exp.config.flags import parse_flags
from exp.config.options import DataOptions
from exp.config.resolve import resolve
from exp.runner import experiment
from exp.training.data import read_panel

CASES = {
    "DLinear": "ETTh1 --model DLinear",
    "iTransformer": "ETTh2 --model iTransformer --d_model 128 --d_ff 128",
    "PatchTST-16": "ETTh1 --model PatchTST --d_model 16 --d_ff 128 --n_heads 4 --train_epochs 4",
    "PatchTST-128": "ETTh2 --model PatchTST --d_model 128 --d_ff 256 --train_epochs 3",
    "DLinear-720": "Weather --model DLinear --seq_len 336 --pred_len 720 --train_epochs 2",
    # Not looked at while tuning.
    "iTransformer-64": "Weather --model iTransformer --d_model 64 --d_ff 256 --train_epochs 2",
    "iTransformer-96": "ETTm1 --model iTransformer --d_model 96 --d_ff 192 --train_epochs 2",
    "PatchTST-64": "ETTh1 --model PatchTST --d_model 64 --d_ff 128 --pred_len 192 --train_epochs 3",
    "DLinear-192": "ETTm2 --model DLinear --pred_len 192 --train_epochs 3",
    # Its script in TSlib, where matrix products dominate.
    "PatchTST-512": "ETTh1 --model PatchTST --e_layers 1 --n_heads 2",
}
WIDE = "PatchTST-512"
COMMON = (
    "--task_name long_term_forecast --is_training 1 --model_id timed --factor 3 --num_workers 0"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"Unset: {' '.join(CASES)}.")
    parser.add_argument("--tslib", type=Path, required=True, help="A TSlib checkout.")
    parser.add_argument("--python", default=sys.executable, help="One with TSlib's requirements.")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    theirs = (args.python, args.tslib.resolve() / "run.py")
    rate = product_rate("cuda" if args.gpu else "cpu")

    print_header(
        "case", "epochs", "TSlib, s", "here, s", "ratio", "of the limit", "its MSE", "ours"
    )
    ratios = []
    for name in args.cases or CASES:
        data, *model = CASES[name].split()
        task = task_flags(data) + ["--no_use_gpu"] * (not args.gpu)
        flags = task + model
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "models").symlink_to(args.tslib.resolve() / "models")  # it looks here
            peer = run([*theirs, *flags], Path(folder))
            epochs = len(re.findall(r"^Epoch: \d+, Steps", peer.output, re.MULTILINE))
            ours = run([*RUN, *flags, "--train_epochs", epochs, "--patience", epochs], Path(folder))
            ratio, share = (
                peer.seconds / ours.seconds,
                epochs * operations(flags) / ours.seconds / rate,
            )
            times = (f"{peer.seconds:.1f}", f"{ours.seconds:.1f}", f"{ratio:.2f}", f"{share:.0%}")
            print_row(
                name + " in bf16" * ("bfloat16" in ours.output),
                epochs,
                *times,
                mse(peer),
                mse(ours),
            )
            if name == WIDE:
                ours = run([*RUN, *task], Path(folder))
                times = (times[0], f"{ours.seconds:.1f}", f"{peer.seconds / ours.seconds:.0f}", "")
                print_row("GraphPatchTST against it", "", *times, mse(peer), mse(ours))
            else:
                ratios.append(ratio)
    if ratios:
        print(f"\nGeometric mean, without {WIDE}: {statistics.geometric_mean(ratios):.2f}")


def task_flags(data: str) -> list[str]:
    benchmark = BENCHMARKS[data]
    path = fetch(benchmark).resolve()
    with path.open(encoding="utf-8") as file:
        channels = str(file.readline().count(","))
    flags = [*COMMON.split(), "--data", data if benchmark.borders else "custom"]
    flags += ["--root_path", str(path.parent), "--data_path", path.name]
    return flags + [
        word for name in ("--enc_in", "--dec_in", "--c_out") for word in (name, channels)
    ]


def operations(flags: Sequence[str]) -> int:
    """In the matrix products of one epoch, with its validation."""
    config = resolve(parse_flags([*flags, "--no_use_gpu"]))
    exp = experiment(config, read_panel(config.only(DataOptions), config.only(FileOptions)))
    train, validation = exp.network.windows(exp.data, "train"), exp.network.windows(exp.data, "val")
    with FlopCounterMode(display=False) as counter:
        forecast = exp.network.forecast(validation.batch(torch.arange(2))).mean
        forward = counter.get_total_flops()
        forecast.sum().backward()
    return (len(train) * counter.get_total_flops() + len(validation) * forward) // 2


def mse(process: Process) -> str:
    return f"{float(re.findall(r'mse:([^,]+),', process.output)[-1]):.4f}"


if __name__ == "__main__":
    main()
