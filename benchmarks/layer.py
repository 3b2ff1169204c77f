"""Time HierarchicalGraphMixer beside a reference implementation, alternately, in one run.

python -m benchmarks.layer --reference graph_mixer.py
"""

import argparse
import os
import runpy
import statistics
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from operator import truediv

import torch
from torch import Tensor, nn

from benchmarks.measure import median_seconds, print_header, print_row, product_rate
from exp.training.device import make_repeatable
from graphmixer import HierarchicalGraphMixer

SHAPES = [  # B, C, N, D
    (32, 7, 12, 128),
    (32, 21, 12, 128),
    (32, 21, 42, 128),
    (32, 7, 42, 16),
    (32, 7, 12, 512),
    (16, 137, 12, 128),
    (16, 321, 12, 64),
    (128, 21, 4, 64),
]
OTHER_SHAPES = [  # not looked at while tuning
    (64, 8, 6, 256),
    (8, 14, 64, 128),
    (32, 11, 24, 32),
    (24, 40, 21, 96),
    (4, 862, 8, 64),
    (256, 7, 8, 48),
]


def train_step(layer: nn.Module, z: Tensor) -> None:
    layer.train().zero_grad()
    layer(z.detach().requires_grad_()).backward(z)


@torch.no_grad()
def infer(layer: nn.Module, z: Tensor) -> None:
    layer.eval()(z)


def peak_bytes(layer: nn.Module, z: Tensor) -> int:
    """Of the tensors that a training step holds at one time, by the allocator's own events."""
    layer.zero_grad()
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        train_step(layer, z)
    events = [e for e in profile.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))


def products(B: int, C: int, N: int, D: int) -> int:
    """The operations in our forward pass's matrix products. Training has three times as many."""
    return 4 * B * C * N * D * (D + min(5, C - 1) * N) + 4 * D**3


def time_bias(shapes: Sequence[Sequence[int]], max_lag: int, device: str, rounds: int) -> None:
    print_header("B, C, N, D", "training", "inference")
    ratios = []
    for B, C, N, D in shapes:
        layers = [HierarchicalGraphMixer(C, D, max_lag=lag).to(device) for lag in (max_lag, None)]
        z = torch.randn(B, C, N, D, device=device)
        calls = ([partial(step, each, z) for each in layers] for step in (train_step, infer))
        ratios.append([truediv(*median_seconds(pair, rounds)) for pair in calls])
        print_row(f"{B}, {C}, {N}, {D}", *(f"{ratio - 1:+.0%}" for ratio in ratios[-1]))
    means = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print_row("geometric mean", *(f"{ratio - 1:+.0%}" for ratio in means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference",
        default=os.environ.get("GRAPHMIXER_REFERENCE"),
        help="a file that defines HierarchicalGraphMixer (default: $GRAPHMIXER_REFERENCE)",
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--shape", type=int, nargs=4, action="append", metavar=tuple("BCND"))
    parser.add_argument("--other", action="store_true", help="shapes that it was not tuned on")
    parser.add_argument("--max_lag", type=int, help="time the bias by lag against our plain layer")
    args = parser.parse_args()
    if args.max_lag is not None:
        time_bias(args.shape or SHAPES, args.max_lag, args.device, args.rounds)
        return
    if not args.reference:
        parser.error("name the reference layer's file with --reference")
    reference_class = runpy.run_path(args.reference)["HierarchicalGraphMixer"]

    rate = product_rate(args.device)
    print(f"torch {torch.__version__}, {args.device}, {torch.get_num_threads()} threads, fp32")
    print(f"A large matrix product runs at {rate / 1e9:.0f} GFLOP/s.\n")
    columns = ("ms", "ratio", "of the limit")
    print_header(
        "B, C, N, D", *(f"{s}, {c}" for s in ("training", "inference") for c in columns), "memory"
    )
    ratios: list[list[float]] = [[], []]
    for shape in args.shape or (OTHER_SHAPES if args.other else SHAPES):
        make_repeatable(0, torch.device(args.device))  # as a run does, which can cost time on CUDA
        _, C, _, D = shape
        layers = [make(C, D).to(args.device) for make in (HierarchicalGraphMixer, reference_class)]
        layers[0].load_state_dict(layers[1].state_dict())
        z, cells = torch.randn(*shape, device=args.device), []
        for step, passes, so_far in zip((train_step, infer), (3, 1), ratios, strict=True):
            ours, theirs = median_seconds([partial(step, each, z) for each in layers], args.rounds)
            so_far.append(theirs / ours)
            share = passes * products(*shape) / ours / rate
            cells += [f"{ours * 1e3:.1f}", f"{theirs / ours:.1f}", f"{share:.0%}"]
        memory = peak_bytes(layers[0], z) / peak_bytes(layers[1], z)
        print_row(", ".join(map(str, shape)), *cells, f"{memory:.2f}")
    means = (cell for each in ratios for cell in ("", f"{statistics.geometric_mean(each):.1f}", ""))
    print_row("geometric mean", *means, "")


if __name__ == "__main__":
    main()
