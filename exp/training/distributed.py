"""The processes that `torchrun` starts for one run. Without it, this process is alone.

Each batch is split among them, so `--batch_size` counts the windows of all together.
"""

import importlib
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch import distributed as dist

from data_provider.errors import InputError
from exp.config.launcher import torchrun_processes

T = TypeVar("T")
PATIENCE = timedelta(hours=6)  # the others wait while the leader tests
SEED_SPACING = 1_000_003  # far from the consecutive seeds of --itr


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the process group, if there is one. Only rank 0, the leader, is heard."""
    with ExitStack() as stack:
        if torchrun_processes() > 1:
            if device.type == "cuda":
                torch.cuda.set_device(device)
            # DDP imports this. Its default arguments would then hold the group, whose threads
            # would outlive Python, and abort the process when one of them frees a tensor.
            importlib.import_module("torch.distributed.nn")
            backend = "nccl" if device.type == "cuda" else "gloo"
            dist.init_process_group(backend, timeout=PATIENCE)
        if not is_leader():
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(redirect_stderr(io.StringIO()))
        yield
    if size() > 1:  # not after a failure: it could wait for the others, who wait for this one
        dist.destroy_process_group()


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def is_leader() -> bool:
    return rank() == 0


def shard(starts: Tensor) -> Tensor:
    """This process's windows among `starts`. There may be none."""
    return starts if size() == 1 else starts.tensor_split(size())[rank()]


def total(value: float, device: torch.device) -> float:
    """The sum of each process's `value`."""
    if size() == 1:
        return value
    dist.all_reduce(summed := torch.tensor(value, dtype=torch.float64, device=device))
    return summed.item()


def gathered(value: T) -> list[T]:
    """Each process's `value`, by rank."""
    values = [value] * size()
    if size() > 1:
        dist.all_gather_object(values, value)
    return values


def from_leader(value: T) -> T:
    box = [value]
    if size() > 1:
        dist.broadcast_object_list(box, src=0)
    return box[0]


def check_same(checksum: str, device: torch.device) -> None:
    if total(own := int(checksum[:8], 16), device) != own * size():
        raise InputError("the machines have different data files. Give each the same one.")


def draw_apart(seed: int) -> None:
    """Give each process random numbers of its own."""
    if not is_leader():
        torch.manual_seed(seed + rank() * SEED_SPACING)


def wrap_ddp(model: nn.Module, *, has_idle_parameters: bool) -> nn.Module:
    """`model`, with its gradients averaged over all ranks."""
    if size() == 1:
        return model
    return nn.parallel.DistributedDataParallel(model, find_unused_parameters=has_idle_parameters)


def share_buffers(model: nn.Module) -> None:
    """Give all the leader's running statistics, so that they validate the model that it saves."""
    for buffer in model.buffers() if size() > 1 else ():
        dist.broadcast(shared := buffer.contiguous(), src=0)
        buffer.copy_(shared)
