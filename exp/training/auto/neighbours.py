"""How many other channels a channel listens to, and among how many it chooses."""

from dataclasses import replace

import torch

from data_provider.dataset import Dataset
from exp.config.options import Config
from models.closed_form.candidates import usual_candidates
from models.closed_form.cycle import less_cycle
from models.closed_form.neighbours import neighbours_help, usual_neighbours


def with_neighbours(config: Config, data: Dataset) -> Config:
    C, others = len(data.panel.schema.channels), dict(config.others)
    has_graph = config.has_mixer and C > 1
    if has_graph and (candidates := others.get("candidates") or usual_candidates(C)):
        others["candidates"] = candidates
    if "neighbors" in config.auto:
        # The user's own edges stay, and the trial needs one long series.
        is_tried = (
            has_graph and data.is_plain and not (config.known_edges or config.gives_quantiles)
        )
        is_idle = is_tried and not _help(config, data, others.get("candidates"))
        others["neighbors"] = (
            0 if is_idle else usual_neighbours(C, config.seq_len, config.patch_len)
        )
    return replace(config, others=others)


def _help(config: Config, data: Dataset, n_candidate: int | None) -> bool:
    T, known = data.borders.train, slice(data.borders.val)
    rows = torch.from_numpy(data.scaled(known))
    if config.cycle and (clock := data.clock()) is not None:
        rows = less_cycle(rows, torch.from_numpy(clock[known]), T, config.cycle)
    return neighbours_help(
        rows, T, *config.lengths, data.targets, n_candidate, use_norm=bool(config.use_norm)
    )
