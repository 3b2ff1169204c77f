import re
from pathlib import Path

import pytest


def line(text, start):
    return re.split(r" {2,}", [x for x in text.splitlines() if x.startswith(start)][-1])


@pytest.mark.slow
def test_a_change_of_options_is_set_against_the_plain_model(compare, table):
    out = compare("--models", "DLinear", "DLinear --learning_rate 0.03", "Ridge").out
    before, after, _ = table().mse
    change = f"{after / before - 1:+.1%} (1 better)"
    assert line(out, "DLinear") == ["DLinear", "learning_rate=0.03", change]
    for suffix in ("md", "html"):
        assert change in Path(f"results/report/report.{suffix}").read_text(encoding="utf-8")
    assert "quoted" not in out.lower()


@pytest.mark.slow
def test_data_sets_are_averaged_unless_they_keep_their_units(compare, table):
    flags = ("--data", "custom", "demo", "--models", "Naive")
    out = compare(*flags).out.partition("Mean test MAE")[0]
    assert line(out, "Naive")[2:5] == [f"{x:.3f}" for x in (*table().mse, table().mse.mean())]
    assert line(compare(*flags, "--inverse").out, "Naive")[4] == "-"


@pytest.mark.parametrize(
    ("flags", "quoted"),
    [
        ("--data ETTh2", ["PatchTST", "quoted", "0.387", "0.387", "-"]),
        ("--data ETTh2 --preset long", ["PatchTST", "quoted", "0.351", "0.351", "-"]),
        ("--data ETTh2 --pred_lens 96", None),
        ("--data ETTh2 --features S", None),
        ("--data {}/ETT-small/ETTh2.csv --pred_lens 96 192 336 720", None),
    ],
)
@pytest.mark.slow
def test_published_figures_stand_beside_their_own_task_only(cli, real_data, flags, quoted):
    out = cli("compare", "--models", "Naive", *flags.format(real_data).split()).out
    assert ("not measured here" in out) == bool(quoted)
    if quoted:
        assert line(out.partition("Mean test MAE")[0], "PatchTST ") == quoted
