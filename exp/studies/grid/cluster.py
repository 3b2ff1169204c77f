"""A grid's runs on a Dask cluster. The data goes out with them, and their files come back."""

import importlib
import multiprocessing
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import Client, as_completed, get_worker

from data_provider.errors import InputError
from data_provider.log import log
from data_provider.panel import Panel
from exp.config.options import Config, DataOptions
from exp.studies.grid.job import Files, Job
from exp.studies.grid.plan import Plan, source
from exp.studies.grid.worker import Outcome, Outcomes, Share, Worker
from exp.training.data import absolute_location

CONNECT_SECONDS = 10


def run_on_cluster(jobs: Sequence[Job], plan: Plan, address: str) -> Outcomes:
    with _connect(address) as client, warnings.catch_warnings():
        # A panel is the result of a task, not scattered data, so that it outlives a dead worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        needed = {source(job.config) for job in jobs}
        panels = {key: client.submit(_keep, plan.panels[key], pure=False) for key in needed}
        futures = {
            client.submit(_run, _portable(job), panels[source(job.config)], pure=False): job
            for job in jobs
        }
        for future in as_completed(futures, loop=client.loop):
            job = futures.pop(future)
            try:
                outcome, files = future.result()
            except CancelledError:
                raise ConnectionError(
                    f"lost the scheduler at {address}. The same command goes on from here."
                ) from None
            except Exception as error:  # whatever ended the task on the other machine
                outcome = Outcome(failure=f"the cluster lost it: {error!r}")
            future.release()
            if not outcome.failure:
                job.store(files)
            yield job, outcome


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


def _portable(job: Job) -> Job:
    """With paths that still mean the same when its checkpoint is back here."""
    paths: dict[str, Any] = absolute_location(job.config.only(DataOptions)) | {
        "checkpoints": Config.checkpoints
    }
    return replace(job, config=replace(job.config, **paths))


def _keep(panel: Panel) -> Panel:
    return panel


def _run(job: Job, panel: Panel) -> tuple[Outcome, Files]:
    multiprocessing.current_process().daemon = False  # or it could start no process
    worker = get_worker()
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
        outcome = Worker(job, panel, Share(0, worker.state.nthreads), folder).outcome()
        files = Path(folder).glob(f"**/{job.setting}/*")
        return outcome, {file.name: file.read_bytes() for file in files}
