"""Fill in every option that was left to the data."""

import hashlib
from dataclasses import replace
from pathlib import Path

from data_provider.dataset import Dataset
from data_provider.edge_list import read_edges
from data_provider.schema import Schema
from exp.config.options import FLAT, FROM_DATA, Config
from exp.config.season import check_season
from exp.training.auto.effort import with_effort
from exp.training.auto.lookback import choose_patch_len
from exp.training.auto.neighbours import with_neighbours
from exp.training.auto.shape import with_shape


def complete(config: Config, data: Dataset, usual_cycle: int) -> Config:
    check_season(config)
    schema = data.panel.schema
    config = replace(
        _with_known_edges(config, schema),
        target=config.target or schema.targets[-1:],
        enc_in=len(schema.channels),
        dec_in=config.dec_in or len(schema.channels),
        c_out=config.c_out or len(schema.channels),
        cycle=usual_cycle if config.cycle is None else config.cycle,
    )
    if "patch_len" in config.auto:
        season = config.seasons[0] if config.seasons else config.cycle or 0
        config = replace(config, patch_len=choose_patch_len(config.pred_len, season))
    if config.auto & {"cycle", "use_norm"} and data.is_plain:
        config = with_shape(config, data)
    return replace(with_effort(with_neighbours(config, data), data), auto=frozenset())


def _with_known_edges(config: Config, schema: Schema) -> Config:
    """The edges take their file's place in the options, so that they decide the run's name."""
    start, edges = config.others.get("graph_start"), config.known_edges
    columns = [*schema.known * config.gives_quantiles, *schema.channels]
    if start and start.lower() in (FROM_DATA, FLAT):
        start = start.lower()
    elif start and not edges and not config.checkpoint and len(columns) > 1:
        edges = read_edges(Path(start).expanduser(), columns)
        start = f"{len(edges)} edges, {hashlib.sha256(repr(edges).encode()).hexdigest()[:10]}"
    others = {**config.others, "graph_start": start} if start else config.others
    return replace(config, others=others, known_edges=edges)
