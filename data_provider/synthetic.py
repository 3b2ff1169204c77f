"""The demo's data: generated channels with a known lead-lag graph."""

import hashlib
from dataclasses import replace

import numpy as np

from data_provider.calendars import Ticks
from data_provider.panel import Panel
from data_provider.timeline import Timeline

ROWS = 6_000
PERSISTENCE = 0.9
# Each follower's lag in steps behind its leader, and its gain.
FOLLOWERS = ((24, 1.0), (30, -0.8), (36, 1.5), (48, -1.2))


def lead_lag_panel() -> Panel:
    """Hourly AR(1) leaders, and for each a noisy follower that repeats it a day or two later."""
    random = np.random.RandomState(0)  # the one generator whose stream numpy has frozen
    warm_up = 100 + max(lag for lag, _ in FOLLOWERS)
    leaders = random.standard_normal((warm_up + ROWS, len(FOLLOWERS)))
    for t in range(1, len(leaders)):
        leaders[t] += PERSISTENCE * leaders[t - 1]
    followers = np.column_stack(
        [gain * leaders[warm_up - lag : -lag, i] for i, (lag, gain) in enumerate(FOLLOWERS)]
    )
    followers += 0.1 * random.standard_normal(followers.shape)
    values = np.hstack([leaders[warm_up:], followers])

    stamps = np.datetime64("2024-01-01T00:00:00") + np.arange(ROWS) * np.timedelta64(1, "h")
    pairs = {f"follower_{i + 1}": f"leader_{i + 1}" for i in range(len(FOLLOWERS))}
    panel = Panel.wide(
        "demo", [*pairs.values(), *pairs], values, Timeline("date", stamps, Ticks("1h"))
    )
    return replace(
        panel,
        checksum=hashlib.sha256(values.round(6).tobytes()).hexdigest(),
        notes=("this is generated data with a known lead-lag graph, not a benchmark",),
        leaders=pairs,
    )
