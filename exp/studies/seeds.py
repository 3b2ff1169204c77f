"""Train the `--itr` runs of one command: side by side where that is faster, or else in turn."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, redirect_stdout
from copy import copy
from dataclasses import replace
from functools import partial

import torch

from data_provider.log import log
from exp import runner
from exp.config.options import Config, DeviceOptions
from exp.config.sources import check_code
from exp.exp_basic import Exp_Basic
from exp.failure import RunsFailed
from exp.parallel.worker import Share, Task, Worker
from exp.storage.records import Record
from exp.training import distributed
from exp.training.device import choose_device

# A small network gains more from a core of its own than from a second thread. But a process takes
# seconds to start, and needs memory of its own.
LEAST_STEPS, MOST_ELEMENTS, MOST_VALUES, MOST_AT_ONCE = 800, 2_000_000, 5_000_000, 4


def train_seeds(first: Exp_Basic, given: Iterable[str], finished: runner.Finished) -> list[Record]:
    """The first seed of each group runs in this process. The others are heard when they end."""
    seeds, at_once, cores = first.config.each_seed(), _at_once(first), torch.get_num_threads()
    given = [name for name in given if name != "jobs" or not _may_share(first.config)]
    records: list[Record] = []
    for group in (seeds[i : i + at_once] for i in range(0, len(seeds), at_once)):
        if at_once > 1:
            threads = first.config.threads or max(cores // len(group), 1)
            group = [replace(config, threads=threads) for config in group]
        records += _train(first, group, () if records else given, finished)
    return records


def seeded(first: Exp_Basic, config: Config) -> Exp_Basic:
    exp = copy(first)
    exp.config = config
    return exp


def _may_share(config: Config) -> bool:
    is_cpu = choose_device(config.only(DeviceOptions)).type == "cpu"
    return config.itr > 1 and is_cpu and config.is_network and distributed.size() == 1


def _at_once(first: Exp_Basic) -> int:
    """It follows from the hardware and the run's size alone, so that a command has one result."""
    config, values = first.config, first.data.panel.values
    if not _may_share(config):
        return 1
    if config.jobs or config.threads:
        return config.jobs or 1
    network = seeded(first, config).network
    windows = network.windows(first.data, "train")
    steps = config.train_epochs * config.epoch_fraction * len(windows) / config.batch_size
    elements = max(network.size, config.batch_size * network.window_elements(windows))
    is_small = network.is_streamlined and elements <= MOST_ELEMENTS and values.size <= MOST_VALUES
    pays = is_small and bool(network.parameters) and steps >= LEAST_STEPS
    return min(torch.get_num_threads(), MOST_AT_ONCE) if pays else 1


def _train(
    first: Exp_Basic, group: list[Config], given: Iterable[str], finished: runner.Finished
) -> Iterator[Record]:
    with ExitStack() as stack:
        workers = []
        for place, config in enumerate(group[1:], start=1):
            task = Task(partial(_work, first.code, finished), seeded(first, config))
            workers.append(Worker(task, Share(place, len(group))))
            stack.callback(workers[-1].stop)
        yield runner.train(seeded(first, group[0]), given, finished)
        for config, worker in zip(group[1:], workers, strict=True):
            _, failure, value = worker.outcome()
            if failure:
                raise RunsFailed(f"seed {config.seed} failed: {failure}")
            record, said = value
            log.info(said.rstrip("\n"))
            yield record


def _work(code: str, finished: runner.Finished, exp: Exp_Basic, share: Share) -> tuple[Record, str]:
    check_code(exp.config, code)
    with redirect_stdout(said := io.StringIO()):
        return runner.train(exp, (), finished), said.getvalue()
