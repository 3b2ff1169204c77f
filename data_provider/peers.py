"""What a model knows each of several series by: its number, and the series that it listens to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from data_provider.calendars import Integers


@dataclass(frozen=True)
class Peers:
    labels: pd.Index  # [S]
    numbers: Integers  # [S]: from 1 on. 0 stands for any series that training never saw.
    neighbours: Integers  # [S, K]: places in `labels`, the most telling first; -1 for none
    leads: Mapping[str, Any] | None = None  # for a model to start from. It stores them itself.

    @classmethod
    def of(
        cls, labels: pd.Index, neighbours: Integers, leads: Mapping[str, Any] | None = None
    ) -> Self:
        """Numbered in the order of their ids, so that a fit does not depend on the file's."""
        return cls(labels, labels.argsort().argsort() + 1, neighbours, leads)

    def among(self, labels: pd.Index) -> Self:
        """For another panel, which may lack some of these series and have others."""
        own, theirs = self.labels.get_indexer(labels), labels.get_indexer(self.labels)
        neighbours = np.append(theirs, -1)[self.neighbours][own]
        neighbours[own < 0] = -1
        return type(self)(labels, np.append(self.numbers, 0)[own], neighbours)
