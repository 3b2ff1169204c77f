"""What the benchmarks share: timing in turns, and this machine's limits."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

RUN = (sys.executable, str(Path(__file__).parents[1] / "run.py"))
# A process inherits its parent's peak memory, so a small one starts the command.
WATCH = """
import resource, subprocess, sys, time
started, status = time.perf_counter(), subprocess.call(sys.argv[1:])
print("\\n", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Process(NamedTuple):
    seconds: float
    megabytes: float  # at its peak
    output: str


def median_seconds(
    calls: Sequence[Callable[[], object]], rounds: int, warm_up: int = 2
) -> list[float]:
    """The calls take turns, so that a change in the machine's load hits all."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(warm_up + rounds):
        for call, times in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            call()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[warm_up:]) for times in seconds]


def product_rate(device: str = "cpu") -> float:
    """Floating-point operations per second, in a large float32 matrix product."""
    a, b, out = torch.randn(3, 2048, 2048, device=device)
    best = min(median_seconds([lambda: torch.mm(a, b, out=out)], rounds=1)[0] for _ in range(8))
    return 2 * 2048**3 / best


def run(command: Sequence[object], folder: Path, refusal: str = "") -> Process:
    """A whole process, from its start to its end. It has to succeed, or to say `refusal`."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", WATCH, *map(str, command)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    if refusal not in done.stderr or bool(done.returncode) != bool(refusal):
        raise SystemExit(f"{command} failed:\n{output}\n{done.stderr}")
    seconds, peak = map(float, figures.split())
    return Process(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, output)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
