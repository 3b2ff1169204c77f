"""Time HierarchicalGraphMixer beside a reference implementation, alternately, in one run.

python -m benchmarks.layer --reference graph_mixer.py
"""

import argparse
import os
import runpy
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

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
WARM_UP_ROUNDS = 2

Step = Callable[[nn.Module, Tensor], None]


def train_step(layer: nn.Module, z: Tensor) -> None:
    layer.zero_grad()
    layer(z.detach().requires_grad_()).backward(z)


@torch.no_grad()
def infer(layer: nn.Module, z: Tensor) -> None:
    layer(z)


def median_seconds(step: Step, layers: list[nn.Module], z: Tensor, rounds: int) -> list[float]:
    """The layers take turns, so that a change in the machine's load hits all of them."""
    seconds: list[list[float]] = [[] for _ in layers]
    for _ in range(WARM_UP_ROUNDS + rounds):
        for layer, times in zip(layers, seconds, strict=True):
            layer.train(step is train_step)
            started = time.perf_counter()
            step(layer, z)
            if not z.is_cpu:
                torch.accelerator.synchronize()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[WARM_UP_ROUNDS:]) for times in seconds]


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
    args = parser.parse_args()
    if not args.reference:
        parser.error("name the reference layer's file with --reference")
    reference_class = runpy.run_path(args.reference)["HierarchicalGraphMixer"]

    print(f"torch {torch.__version__}, {args.device}, {torch.get_num_threads()} threads, fp32\n")
    print("| B, C, N, D | training, ms | reference | ratio | inference, ms | reference | ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios: dict[Step, list[float]] = {train_step: [], infer: []}
    for B, C, N, D in args.shape or SHAPES:
        torch.manual_seed(0)
        layers = [make(C, D).to(args.device) for make in (HierarchicalGraphMixer, reference_class)]
        layers[0].load_state_dict(layers[1].state_dict())
        z = torch.randn(B, C, N, D, device=args.device)
        row = f"| {B}, {C}, {N}, {D} |"
        for step, so_far in ratios.items():
            ours, theirs = median_seconds(step, layers, z, args.rounds)
            so_far.append(theirs / ours)
            row += f" {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {theirs / ours:.1f} |"
        print(row, flush=True)
    means = "".join(f" | | {statistics.geometric_mean(r):.1f} |" for r in ratios.values())
    print(f"| geometric mean |{means}")


if __name__ == "__main__":
    main()
