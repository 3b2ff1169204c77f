"""One run in a process of its own.

So a crash or a lack of memory ends that run alone, its peak memory is its own, and nothing that a
model does to torch's global state reaches the next.
"""

import io
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Generator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from tqdm import tqdm

from data_provider.errors import InputError
from data_provider.log import printing
from data_provider.panel import Panel
from exp.config.options import Config
from exp.config.process import tune_process
from exp.config.sources import ModelSource, code_version
from exp.failure import explain
from exp.studies.grid.job import Job
from exp.training.gpus import usable_gpus

# A fork server imports the code once, and each run then starts in milliseconds.
PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
LIBRARIES = ["bs4", "filelock", "pandas", "torch", "tqdm", "yaml"]


class Share(NamedTuple):
    """This run's place among those that use the machine at the same time."""

    place: int
    places: int


class Outcome(NamedTuple):
    seconds: float = 0.0
    failure: str | None = None


Outcomes = Generator[tuple[Job, Outcome], None, None]  # in the order in which the runs end


class Worker:
    """Starts `job`, which writes its files under `folder`."""

    def __init__(self, job: Job, panel: Panel, share: Share, folder: str = ".") -> None:
        self.job, self.share = job, share
        self.pipe, theirs = PROCESSES.Pipe(duplex=False)
        _start_fork_server()
        self._process = PROCESSES.Process(target=_work, args=(job, panel, share, folder, theirs))
        with theirs:
            self._process.start()

    def outcome(self) -> Outcome:
        """Wait for the end."""
        try:
            return self.pipe.recv()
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
        self._process.join()
        self.pipe.close()


def _start_fork_server() -> None:
    """It would look for modules in the working folder, which may have an `exp` of its own."""
    if PROCESSES.get_start_method() != "forkserver":
        return
    root = str(Path(__file__).parents[__name__.count(".")])
    path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    PROCESSES.set_forkserver_preload([*LIBRARIES, __name__])
    with patch.dict(os.environ, PYTHONPATH=path, PYTHONSAFEPATH="1"):
        forkserver.ensure_running()


def _work(job: Job, panel: Panel, share: Share, folder: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the grid, which then stops this
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, which removes partial files
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
    tune_process()
    os.chdir(folder)
    started, failure = time.perf_counter(), None
    bars = sys.stderr if share.places == 1 else io.StringIO()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(bars), printing():
            _run(job, panel, share)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{error!r} in {place.filename}, line {place.lineno}."
        failure = explain(error) or fault
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    pipe.send(Outcome(time.perf_counter() - started, failure))


def _run(job: Job, panel: Panel, share: Share) -> None:
    if code_version(job.config.only(ModelSource)) != job.code:
        raise InputError(
            "the code is not what the grid began with. Run the command again; on a cluster, give "
            "every worker the same graphmixer, and the same --model_dir."
        )
    replace(job, config=shared_out(job.config, share)).run(panel)


def shared_out(config: Config, share: Share) -> Config:
    """`config` with its share of the cores, and with the GPU whose turn it is."""
    gpu, threads = config.gpu, torch.get_num_threads()
    if "OMP_NUM_THREADS" not in os.environ:  # which is a count for each process already
        threads = max(1, threads // share.places)
    if config.use_gpu and gpu in (gpus := usable_gpus()):
        gpu = gpus[(gpus.index(gpu) + share.place) % len(gpus)]
    return replace(config, threads=config.threads or threads, gpu=gpu)


def _end_with_parent() -> None:
    PROCESSES.parent_process().join()
    os.kill(os.getpid(), signal.SIGTERM)
