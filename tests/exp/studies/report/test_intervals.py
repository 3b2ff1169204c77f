"""Coverage, by simulation. The true difference is zero in each."""

import numpy as np
import pytest
from scipy.signal import lfilter

from exp.evaluation.significance import difference

TRIALS = 1000


def overlapping(random, windows, horizon, persistence=0.0):
    """Each window's error is the mean of `horizon` rows, which it shares with its neighbours."""
    rows = lfilter([1], [1, -persistence], random.standard_normal(windows + horizon + 299))[300:]
    return np.convolve(rows, np.ones(horizon) / horizon, "valid")[None]


def coverage(draw, horizon):
    random = np.random.default_rng(0)
    intervals = [difference(*draw(random), horizon) for _ in range(TRIALS)]
    return np.mean([low <= 0 <= high for low, high in intervals])


@pytest.mark.parametrize(
    ("windows", "horizon", "persistence"),
    [
        (500, 1, 0),
        (2857, 24, 0),
        (2857, 24, 0.95),
        (2785, 96, 0),
        (2161, 720, 0),
        (10444, 96, 0.95),
    ],
)
def test_a_95_percent_interval_covers_about_95_percent(windows, horizon, persistence):
    def draw(random):
        return [overlapping(random, windows, horizon, persistence) for _ in range(2)]

    assert 0.925 <= coverage(draw, horizon) <= 0.975


@pytest.mark.parametrize(("seeds", "luck"), [(2, 0.03), (3, 0.03), (3, 0.3), (5, 0.3)])
def test_it_also_covers_the_luck_of_seeds(seeds, luck):
    def draw(random):
        return [
            overlapping(random, 2000, 24) + random.normal(0, luck, (seeds, 1)) for _ in range(2)
        ]

    assert 0.925 <= coverage(draw, 24) <= 0.975


def test_a_difference_of_four_standard_errors_is_nearly_always_found():
    def draw(random):
        return overlapping(random, 2857, 24) + 4 * (2 / 2857) ** 0.5, overlapping(random, 2857, 24)

    assert coverage(draw, 24) < 0.07


def test_equal_errors_give_zero_and_too_few_windows_nothing():
    errors = np.random.default_rng(0).random((1, 50))
    assert difference(errors, errors, 25) == (0, 0)
    assert difference(errors + 1, errors, 26) is None
