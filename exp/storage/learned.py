"""A predictor as plain data, and back."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from data_provider.calendars import stored_calendar
from data_provider.errors import InputError
from data_provider.peers import Peers
from data_provider.scaler import Scaler
from data_provider.schema import Schema
from exp.config.options import Config, DeviceOptions
from exp.config.resolve import resolve_stored, takes_blends_weights
from exp.forecast.blend import Blend, Member
from exp.forecast.calibration import Calibration
from exp.forecast.edges import Edges
from exp.forecast.predictor import Predictor
from exp.forecast.scaling import Scaling
from exp.forecast.stretch import Stretch
from exp.training.history import History
from exp.training.network import Network

Stored = Mapping[str, Any]
BETWEEN_LABELS = "\x1e"  # one text loads far sooner than a list of 100,000


def stored(predictor: Predictor) -> dict[str, Any]:
    network = predictor.network
    return {
        "config": network.config.to_dict(),
        "schema": asdict(predictor.schema),
        "neighbours": torch.tensor(network.peers.neighbours) if network.peers else None,
        "history": asdict(predictor.history),
        "edges": predictor.edges and predictor.edges._asdict(),
        **learned(predictor),
    }


def learned(predictor: Predictor) -> dict[str, Any]:
    """The part that a refit changes."""
    scaling, weights = predictor.scaling, predictor.network.model.state_dict()
    blend = None
    if isinstance(predictor, Blend):
        members = [(m.label, m.weight, stored(m.predictor)) for m in predictor.members]
        blend = {"members": members, "leaderboard": list(predictor.leaderboard)}
    return {
        "state_dict": {name: value.cpu() for name, value in weights.items()},
        "scaler": {
            key: torch.tensor(rows) if len(rows) > 1 else rows[0].tolist()
            for key, rows in vars(scaling.scaler).items()
        },
        "series": {
            "labels": BETWEEN_LABELS.join(scaling.labels.tolist()),
            "rows": torch.tensor(scaling.rows),
            "ranges": torch.tensor(scaling.ranges),
        },
        "intervals": predictor.calibration and vars(predictor.calibration),
        "blend": blend,
    }


def restored(saved: Stored, config: Config, path: Path | None = None) -> Predictor:
    scaling, neighbours = scaling_in(saved), saved["neighbours"]
    peers = None if neighbours is None else Peers.of(scaling.labels, neighbours.numpy())
    network = Network(config, schema_in(saved), path, peers)
    try:
        network.model.load_state_dict(saved["state_dict"])
    except RuntimeError as error:
        raise InputError(
            f"the checkpoint's weights do not fit {config.model} as it is now. "
            "Use the model file that it was trained with, or train it again."
        ) from error
    network.model.eval()
    parts = network, scaling, calibration_in(saved), History(**saved["history"])
    if not (blend := saved["blend"]):
        return Predictor(*parts, edges=edges_in(saved))
    members = [
        Member(label, weight, restored_member(label, own, config))
        for label, weight, own in blend["members"]
    ]
    return Blend(*parts, members, blend["leaderboard"])


def restored_member(label: str, saved: Stored, blend: Config) -> Predictor:
    """On the blend's device, and with any pretrained weights from where the blend has them."""
    given = asdict(blend.only(DeviceOptions))
    if blend.pretrained and takes_blends_weights(label):
        given["pretrained"] = blend.pretrained
    return restored(saved, resolve_stored(given, saved["config"]))


def schema_in(saved: Stored) -> Schema:
    schema = saved["schema"]
    return replace(Schema(**schema), calendar=stored_calendar(schema["calendar"]))


def scaling_in(saved: Stored) -> Scaling:
    series = saved["series"]
    scaler = Scaler(*(np.atleast_2d(np.asarray(saved["scaler"][k])) for k in ("mean", "scale")))
    labels = pd.Index(series["labels"].split(BETWEEN_LABELS))
    return Scaling(labels, series["rows"].numpy(), scaler, series["ranges"].numpy())


def edges_in(saved: Stored) -> Edges | None:
    return saved["edges"] and Edges(**saved["edges"])


def calibration_in(saved: Stored) -> Calibration | Stretch | None:
    if not (intervals := saved["intervals"]):
        return None
    return (Stretch if "factors" in intervals else Calibration)(**intervals)
