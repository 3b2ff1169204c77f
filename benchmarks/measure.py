"""What the benchmarks share: timing in turns, and this machine's limits."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

RUN = (sys.executable, str(Path(__file__).parents[1] / "run.py"))


class Process(NamedTuple):
    seconds: float
    megabytes: float  # at its peak
    output: str


def median_seconds(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The calls take turns, so that a change in the machine's load hits all. Two rounds warm up."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(2 + rounds):
        for call, times in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            call()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[2:]) for times in seconds]


def product_rate(device: str = "cpu") -> float:
    """Floating-point operations per second, in a large float32 matrix product."""
    a, b, out = torch.randn(3, 2048, 2048, device=device)
    best = min(median_seconds([lambda: torch.mm(a, b, out=out)], rounds=1)[0] for _ in range(8))
    return 2 * 2048**3 / best


def run(command: Sequence[object], folder: Path, status: int = 0) -> Process:
    """A whole process, from its start to its end."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        _, ending, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(ending)
        log.seek(0)
        output = log.read()
    if child.returncode != status:
        raise SystemExit(f"{command} failed:\n{output}")
    return Process(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 977), output)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
