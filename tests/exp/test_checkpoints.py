import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from data_provider.download import checksum
from exp.config import presets
from exp.storage.checkpoint import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def retest(cli):
    return lambda path, *flags: cli("--is_training", 0, "--checkpoint", path, *flags)


def test_is_training_0_finds_its_checkpoint_below_checkpoints(train):
    trained = train("--checkpoints", "elsewhere").record
    shutil.rmtree("results")
    tested = train("--checkpoints", "elsewhere", "--is_training", 0)
    assert "Epoch" not in tested.out and not Path("checkpoints").exists()
    for key in ("setting", "mse", "val_mse", "curves", "config"):
        assert tested.record[key] == trained[key]


def test_a_run_with_skip_test_can_be_tested_later_in_either_units(train):
    assert train("--skip_test").record["mse"] is None
    later = [
        train("--is_training", 0, flag).record["mse"] for flag in ("--no_inverse", "--inverse")
    ]
    assert later == [train().record["mse"], train("--inverse").record["mse"]]


def test_a_checkpoint_brings_its_options_whatever_the_presets_have_become(
    train, retest, monkeypatch
):
    run = train(
        "--features", "MS", "--target", "flow", "--factor", 3, "--data_path", "../plant.csv"
    )
    record, path = run.record, run.checkpoint.absolute()
    Path("presets/GraphPatchTST").mkdir(parents=True)
    Path("presets/GraphPatchTST/general.yaml").write_text("e_layers: 3\ntau_fw: 9")
    monkeypatch.setattr(presets, "PRESETS", Path("presets").absolute())
    monkeypatch.chdir("presets")
    for name in (path, path.parent):
        again = retest(name, "--pred_len", 12).record
        assert (again["setting"], again["mse"]) == (record["setting"], record["mse"])
    assert "trained with pred_len 12, not 24" in retest(path, "--pred_len", 24).error


def test_another_file_gets_the_stored_scaler_columns_by_name_and_its_own_folder(
    train, retest, frame
):
    run = train()
    frame.loc[:400, "flow"] *= 3  # would change a scaler that was fitted anew
    frame[["heat", "when", "load", "flow"]].assign(new=1).to_csv("other.csv", index=False)
    other = retest(run.checkpoint, "--data_path", "other.csv")
    assert "trained on another file" in other.out
    assert other.record["mse"] == run.record["mse"]
    assert other.record["trained_on"]["checksum"] == run.record["data"]["checksum"]
    assert other.record["val_mse"] != run.record["val_mse"]
    assert other.folder != train("--data_path", "other.csv").folder

    frame.drop(columns="heat").to_csv("other.csv", index=False)
    assert "no channel heat" in retest(run.checkpoint, "--data_path", "other.csv").error
    for other_time, message in (
        (frame.drop(columns="when"), "trained on dates. Give"),
        (frame.assign(when=frame.when.dt.tz_localize("UTC")), "without a UTC offset"),
    ):
        other_time.to_csv("other.csv", index=False)
        assert message in retest(run.checkpoint, "--data_path", "other.csv").error
    frame[::2].to_csv("other.csv", index=False)
    assert "time step 1h" in retest(run.checkpoint, "--data_path", "other.csv").error


def test_a_tslib_line_for_one_channel_tests_its_checkpoint(train):
    flags = ("--features", "S", "--enc_in", 3)
    run = train(*flags)
    mse = run.record["mse"]
    assert train(*flags, "--is_training", 0, "--checkpoint", run.checkpoint).record["mse"] == mse


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_damaged_foreign_or_newer_checkpoint_is_refused_and_runs_no_code(train, retest):
    path = train().checkpoint
    content, stored = path.read_bytes(), torch.load(path, weights_only=True)
    weights = content.index(stored["state_dict"]["linear_path.weight"].numpy().tobytes())
    one_bit = content[:weights] + bytes([content[weights] ^ 1]) + content[weights + 1 :]
    flags = content.rindex(b"archive/data/0") - 8  # of its entry in the archive's directory
    as_folder = content[:flags] + b"\x10" + content[flags + 1 :]
    for damaged in (content[: len(content) // 2], b"", b"text", one_bit, as_folder):
        path.write_bytes(damaged)
        assert "is damaged" in retest(path).error
    for foreign in (stored["state_dict"], stored | {"scaler": {}}, stored | {"history": Trap()}):
        torch.save(foreign, path)
        assert "not a graphmixer checkpoint" in retest(path).error
    assert not Path("sprung").exists()
    torch.save(stored | {"format_version": FORMAT_VERSION + 1}, path)
    assert "newer graphmixer" in retest(path).error
    for option, message in {"mixer": "newer", "novel": "newer", "model": "models/Other.py"}.items():
        torch.save(stored | {"config": stored["config"] | {option: "Other"}}, path)
        assert message in retest(path).error


FORMATS = ["format1", "format2"]  # that were released


@pytest.mark.parametrize("name", [*FORMATS, "format1_bilinear"])
def test_a_checkpoint_of_each_format_still_gives_its_forecasts(retest, csv, name):
    """Never regenerate these files: users hold checkpoints like them."""
    run = retest(STORED / f"{name}.pth", "--data_path", csv, "--inverse")
    expected = np.loadtxt(STORED / f"{name}_last_forecast.txt")
    np.testing.assert_allclose(np.load(run.folder / "pred.npy")[-1], expected, rtol=1e-4)
    assert len(run.record["curves"]["val_mse"]) == 2


@pytest.mark.parametrize("name", FORMATS)
def test_a_checkpoint_of_each_format_predicts(cli, frame, name):
    expected = np.loadtxt(STORED / f"{name}_last_forecast.txt")
    frame[: -len(expected)].to_csv("cut.csv", index=False)
    assert cli("predict", "--checkpoint", STORED / f"{name}.pth", "--input", "cut.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("forecast.csv", index_col=0), expected, rtol=1e-4)


def with_offsets(frame):
    """Two stacked series with a logger's own code, three days after a clock change."""
    frame = frame.assign(when=frame.when + pd.Timedelta("3D"))
    frame = frame.assign(when=frame.when.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))
    frame.loc[[5, 6, 7, 595], "heat"] = -200
    return frame.melt("when", ["flow", "heat"], "sensor")


def with_month_ends(frame):
    return frame.assign(when=pd.date_range("1970", periods=600, freq="ME"))


@pytest.mark.parametrize(
    ("name", "rows", "first"),
    [
        ("offsets", with_offsets, "2023-03-29 02:00:00+02:00"),
        ("months", with_month_ends, "2020-01-31"),
    ],
)
def test_format_2_keeps_its_markers_its_calendar_and_its_clock(cli, frame, name, rows, first):
    rows(frame).to_csv("rows.csv", index=False)
    cli("predict", "--checkpoint", STORED / f"format2_{name}.pth", "--input", "rows.csv")
    forecast = pd.read_csv("forecast.csv", index_col=0)
    assert forecast.index[0] == first
    np.testing.assert_allclose(forecast, np.loadtxt(STORED / f"format2_{name}.txt"), rtol=1e-4)


def test_a_stored_range_of_levels_acts_as_it_did(cli, frame):
    """The flow has moved for good, the heat is on its way there, and the load is where it was."""
    frame.assign(flow=frame.flow + 1000, heat=frame.heat + 5).to_csv("moved.csv", index=False)
    cli("predict", "--checkpoint", STORED / "format2_levels.pth", "--input", "moved.csv")
    expected = np.loadtxt(STORED / "format2_levels_moved.txt")
    np.testing.assert_allclose(pd.read_csv("forecast.csv", index_col=0), expected, rtol=1e-4)


def test_stored_intervals_stay_as_they_were_and_format_1_has_none(cli, csv):
    flags = ("--input", csv, "--level", 90)
    assert (
        "older than intervals"
        in cli("predict", "--checkpoint", STORED / "format1.pth", *flags).error
    )
    cli("predict", "--checkpoint", STORED / "format2.pth", *flags)
    expected = np.loadtxt(STORED / "format2_intervals.txt")
    np.testing.assert_allclose(pd.read_csv("forecast.csv", index_col=0), expected, rtol=1e-4)


def test_format_1_called_business_days_a_day(cli, frame):
    stored = torch.load(STORED / "format1.pth")
    torch.save(stored | {"data": stored["data"] | {"time_step": "1D"}}, "daily.pth")
    frame.assign(when=pd.bdate_range(end="2024-03-08", periods=600)).to_csv("days.csv", index=False)
    assert (
        "from 2024-03-11" in cli("predict", "--checkpoint", "daily.pth", "--input", "days.csv").out
    )
    assert (
        cli("--is_training", 0, "--checkpoint", "daily.pth", "--data_path", "days.csv").status == 0
    )


def test_format_1_is_tested_on_its_own_file_as_that_was_read_then(retest, frame):
    """Without a grid and without markers, so that the stored result still holds."""
    frame.loc[100, "heat"] = -9999
    frame.loc[:300, "when"] -= pd.Timedelta("2D")
    frame[::-1].to_csv("gaps.csv", index=False)
    stored = torch.load(STORED / "format1.pth")
    torch.save(
        stored | {"data": stored["data"] | {"checksum": checksum(Path("gaps.csv"))}}, "own.pth"
    )
    read = [
        retest(path, "--data_path", "gaps.csv").record
        for path in ("own.pth", STORED / "format1.pth")
    ]
    assert [(r["data"]["rows"], r["data"]["missing"]) for r in read] == [(600, 0), (648, 145)]
    assert read[0]["mse"] == read[1]["mse"]
