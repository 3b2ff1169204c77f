"""Tasks on a Dask cluster. Their data goes out with them, so its machines need no shared disk."""

import importlib
import multiprocessing
import queue
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, get_worker

from data_provider.errors import InputError
from data_provider.log import log
from exp.parallel.worker import BEAT, Outcome, Outcomes, Share, Task, Worker

CONNECT_SECONDS = 10


class _Sealed:
    """Dask would look into a list or a tuple for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content


def run_on_cluster(tasks: Sequence[Task], address: str) -> Outcomes:
    """Closing it, as Ctrl-C does, closes the client, which cancels the tasks that are left."""
    with _connect(address) as client, warnings.catch_warnings():
        # Data is the result of a task, and is not scattered, so that it outlives a dead worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        distinct = {id(task.data): task.data for task in tasks}
        data = {key: client.submit(_keep, _Sealed(d), pure=False) for key, d in distinct.items()}
        numbers: dict[Future[Outcome], int] = {}
        ended: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        for number, task in enumerate(tasks):
            future = client.submit(_run, _Sealed(task.call), data[id(task.data)], pure=False)
            numbers[future] = number
            future.add_done_callback(ended.put)
        while numbers:
            try:
                future = ended.get(timeout=BEAT)
            except queue.Empty:
                yield None
            else:
                yield numbers.pop(future), _outcome(future, address)


def _outcome(future: "Future[Outcome]", address: str) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        raise ConnectionError(
            f"lost the scheduler at {address}. The same command goes on from here."
        ) from None
    except Exception as error:  # whatever ended the task on the other machine
        return Outcome(failure=f"the cluster lost it: {error!r}")
    finally:
        future.release()


def _connect(address: str) -> Client:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    try:
        client.run_on_scheduler(importlib.import_module, __name__)
        if not client.run(importlib.import_module, __name__):
            log.info(f"Waiting for a worker. Start one with: dask worker {address}")
    except ImportError as error:
        client.close()
        raise InputError(
            f"the cluster cannot import graphmixer ({error}). Install it for the scheduler and the "
            "workers in the same way as here."
        ) from None
    return client


def _keep(data: _Sealed) -> _Sealed:
    return data


def _run(call: _Sealed, data: _Sealed) -> Outcome:
    multiprocessing.current_process().daemon = False  # or it could start no process
    host = get_worker()
    own = host.state.tasks[host.get_current_task()]
    with tempfile.TemporaryDirectory(dir=host.local_directory) as folder:
        worker = Worker(Task(call.content, data.content), Share(0, host.state.nthreads), folder)
        while not worker.pipe.poll(BEAT):
            if own.state == "cancelled":  # Dask cannot stop a thread, and only marks its task
                worker.stop()
                return Outcome(failure="cancelled.")
        return worker.outcome()
