"""What `torchrun` tells a process, and how to call it or this program."""

import os
import shlex
import sys
from collections.abc import Sequence


def torchrun_processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1


def is_follower() -> bool:
    return torchrun_processes() > 1 and os.environ["RANK"] != "0"


def program() -> str:
    """What the user types to start this program."""
    if sys.argv[0].endswith("run.py"):
        return shlex.join(["python", sys.argv[0]])
    return "python -m graphmixer" if sys.argv[0].endswith("__main__.py") else "graphmixer"


def torchrun_line(arguments: Sequence[str], devices: str | None) -> str:
    """The command that runs `arguments` on `--devices`, or on every GPU."""
    script = [sys.argv[0]] if sys.argv[0].endswith("run.py") else ["-m", "graphmixer"]
    count = str(len(devices.split(","))) if devices else "gpu"
    words = ["torchrun", "--nproc_per_node", count, *script, *arguments]
    visible = f"CUDA_VISIBLE_DEVICES={shlex.quote(devices.replace(' ', ''))} " if devices else ""
    return visible + shlex.join(word for word in words if word != "--use_multi_gpu")
