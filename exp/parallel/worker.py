"""One task in a process of its own.

So a crash or a lack of memory ends that task alone, its peak memory is its own, and nothing that a
model does to torch's global state reaches the next.
"""

import io
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest.mock import patch

from tqdm import tqdm

from data_provider.log import printing
from exp.config.process import tune_process
from exp.failure import explain

# A fork server imports the code once, and each task then starts in milliseconds.
PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
LIBRARIES = ["bs4", "filelock", "pandas", "torch", "tqdm", "yaml"]
EXTRAS = ["lightgbm", "statsforecast.models"]  # too, if this process has needed them
BEAT = 0.25  # seconds between two looks at the clock, while tasks run
GRACE = 2.0  # seconds that a task gets to clear up when it is stopped
STARTING = threading.Lock()


class Share(NamedTuple):
    """A task's place among those that use the machine at the same time."""

    place: int
    places: int


class Task(NamedTuple):
    call: Callable[[Any, Share], Any]  # that can be pickled
    data: Any  # its first argument. Tasks may share it, and it then goes to a cluster once.


class Outcome(NamedTuple):
    seconds: float = 0.0
    failure: str | None = None
    value: Any = None


# Each with its task's number, in the order in which they end. None is a beat without any.
Outcomes = Generator[tuple[int, Outcome] | None, None, None]


class Worker:
    """Starts `task`, with `folder` as its working folder."""

    def __init__(self, task: Task, share: Share, folder: str = ".") -> None:
        self.share = share
        self.pipe, theirs = PROCESSES.Pipe(duplex=False)
        # multiprocessing's own pickler would hand a tensor over as shared memory.
        arguments = pickle.dumps(task.call), task.data, share, folder, theirs
        self._process = PROCESSES.Process(target=_work, args=arguments)
        with STARTING, theirs, _without_main():
            _start_fork_server(getattr(task.call, "func", task.call).__module__)
            self._process.start()

    def outcome(self) -> Outcome:
        """Wait for the end."""
        try:
            return pickle.loads(self.pipe.recv_bytes())
        except EOFError:
            self._process.join()
            return Outcome(
                failure=f"its process died with status {self._process.exitcode}. If memory ran "
                "out, lower --jobs or --batch_size."
            )
        finally:
            self.stop()

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(GRACE)
        self._process.kill()  # a library may have caught the exit, or be deep in native code
        self._process.join()
        self.pipe.close()


@contextmanager
def _without_main() -> Iterator[None]:
    """A new process would run the user's script again, which need not guard against that."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _start_fork_server(module: str) -> None:
    """It would look for modules in the working folder, which may have an `exp` of its own."""
    if PROCESSES.get_start_method() != "forkserver":
        return
    root = str(Path(__file__).parents[__name__.count(".")])
    path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    extras = [name for name in EXTRAS if name in sys.modules]
    PROCESSES.set_forkserver_preload([*LIBRARIES, *extras, __name__, module])
    with patch.dict(os.environ, PYTHONPATH=path, PYTHONSAFEPATH="1"):
        forkserver.ensure_running()


def _work(call: bytes, data: Any, share: Share, folder: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops this
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, which removes partial files
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
    tune_process()
    os.chdir(folder)
    started, failure, value = time.perf_counter(), None, None
    bars = sys.stderr if share.places == 1 else io.StringIO()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(bars), printing():
            value = pickle.loads(call)(data, share)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{error!r} in {place.filename}, line {place.lineno}."
        failure = explain(error) or fault
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    pipe.send_bytes(pickle.dumps(Outcome(time.perf_counter() - started, failure, value)))


def _end_with_parent() -> None:
    PROCESSES.parent_process().join()
    os.kill(os.getpid(), signal.SIGTERM)
