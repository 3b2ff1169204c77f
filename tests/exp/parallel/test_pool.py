import os
import time
from contextlib import suppress
from pathlib import Path

import pytest

from exp.parallel.pool import Pool
from exp.parallel.worker import Task


def stubborn(note, share):
    """Like statsforecast's ARIMA, it catches even an exit."""
    while True:
        with suppress(BaseException):
            note.with_suffix(".new").write_text(str(os.getpid()))
            note.with_suffix(".new").rename(note)
            time.sleep(600)


def test_a_late_task_is_stopped_even_if_it_resists(monkeypatch):
    monkeypatch.setattr("exp.parallel.worker.GRACE", 0.1)
    note = Path("pid").absolute()
    assert not list(Pool(1).run([Task(stubborn, note)], is_late=note.exists))
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)
