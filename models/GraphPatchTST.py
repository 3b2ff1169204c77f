"""PatchTST (Nie et al., 2023) with a graph mixer across channels. docs/model.md has both forms.

Under `--loss Quantile`, the forecast task's default, its patches cover the horizon too, and it
gives quantiles. Under any other loss it gives a point forecast, as TSlib's benchmarks want.
"""

from typing import Annotated, Any, Literal

from torch import nn

from models.graph_patch_tst.in_tslib import InTSlib
from models.graph_patch_tst.point import PointNetwork
from models.graph_patch_tst.quantile import QuantileNetwork


class Options:
    """The model's own flags."""

    stride: Annotated[int | None, "from 1 to 1,000,000"] = None
    "Rows from one patch to the next. Unset: patch_len."
    phase: Literal[0, 1] = 0
    "1 tells the patches their place in the cycle."
    revert: Literal[0, 1] = 0
    "1 pulls a normalised window's level towards the mean, where that helps."
    follow_level: Literal[0, 1] = 0
    "1 carries on a level that lies far outside those it learned from."
    init: Literal["random", "fitted"] = "random"
    "How the linear path and the cycle start: random, or fitted in closed form."
    mixer: Literal["attention", "bilinear", "none"] = "attention"
    "How a channel hears its neighbours. none leaves the channels independent."
    neighbors: Annotated[int, "from 0 to 1,000,000", "auto"] = 5
    "Other channels that a channel listens to, at most. auto: 0 where they do not help."
    candidates: Annotated[int | None, "from 1 to 1,000,000"] = None
    "Channels among which those are chosen. Unset: all, but 48 if there are over 256."
    tau_fw: Annotated[float, "above 0"] = 0.3
    "Temperature of the neighbours' weights."
    tau_bw: Annotated[float, "above 0"] = 3.0
    "Temperature at which the weights are differentiated."
    graph_lr: Annotated[float, "above 0"] = 0.05
    "Learning rate of the edge logits."
    graph_start: str = "data"
    "data: from the train rows. flat: all edges alike. Or a file like graph.csv."
    lags: Literal[0, 1] = 0
    "1 gives the point form's attention mixer a bias by lag, and shifts each source by its lag."
    leads: Literal[0, 1] = 0
    "1 forecasts a channel that repeats another from that one, shifted."


def Model(configs: Any) -> nn.Module:
    def option(name: str) -> Any:
        return getattr(configs, name, getattr(Options, name))

    if not hasattr(configs, "in_graphmixer"):
        return InTSlib(configs, option)
    form = QuantileNetwork if configs.loss == "Quantile" else PointNetwork
    return form(configs, option)
