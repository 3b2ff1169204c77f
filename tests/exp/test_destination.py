"""No command replaces an input, or a file that it neither wrote nor was told to."""

import os
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

from exp.storage.atomic import staged
from exp.storage.destination import LIST
from graphmixer import Forecaster

FORECAST = Path("forecast.csv")


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(cli):
    """The message of a command that has to leave every file as it is."""

    def run(*arguments, command=cli):
        before = snapshot()
        message = command(*arguments).error
        assert snapshot() == before
        return message

    return run


@pytest.fixture
def predict(train, csv):
    """The words of the command."""
    train("--model", "Ridge")
    return "predict", "--checkpoint", "checkpoints", "--input", csv


def test_a_forecast_replaces_our_own_until_the_user_edits_it(cli, refused, predict):
    for flags in (("--output", FORECAST), ("--level", 90), ()):
        assert cli(*predict, *flags).status == 0
    assert list(pd.read_csv(FORECAST)) == ["when", "flow", "heat", "load"]
    FORECAST.write_text(FORECAST.read_text().replace("2023", "2024"))
    assert "--output" in refused(*predict)
    assert cli(*predict, "--output", FORECAST).status == cli(*predict).status == 0


def test_a_file_of_the_users_is_replaced_only_by_name(cli, refused, predict, frame):
    for name in ("forecast.csv", "model.onnx", "plot.svg"):
        frame[:12].to_csv(name, index=False)
    assert "forecast.csv, which graphmixer did not write" in refused(*predict, "--plot", "plot.svg")
    assert "model.onnx" in refused("export", "--checkpoint", "checkpoints")
    assert cli(*predict, "--output", "other.csv", "--plot", "plot.svg").status == 0
    assert "<svg" in Path("plot.svg").read_text() and not Path(LIST).exists()


@pytest.mark.parametrize("way", [Path.symlink_to, Path.hardlink_to, lambda a, b: b.rename(a)])
def test_the_training_file_stays_under_any_name(refused, predict, frame, csv, way):
    frame[-30:].to_csv("recent.csv", index=False)
    way(FORECAST, csv)
    for flags in ((), ("--output", FORECAST)):
        assert "training file" in refused(*predict, "--input", "recent.csv", *flags)


def test_a_training_file_stays_when_it_has_grown(refused, train, frame, csv):
    frame[:-9].to_csv(FORECAST, index=False)
    checkpoint = train("--model", "Naive", "--data_path", FORECAST).checkpoint
    frame.to_csv(FORECAST, index=False)
    words = ("predict", "--checkpoint", checkpoint, "--input", csv)
    assert "training file" in refused(*words, "--output", FORECAST)
    assert "the input" in refused(*words, "--output", csv)


def test_export_keeps_its_checkpoint(refused, train):
    shutil.copy(train("--model", "Naive").checkpoint, "m.onnx")
    assert "the checkpoint" in refused("export", "--checkpoint", "m.onnx", "--output", "m.onnx")


def test_a_forecast_that_no_list_names_is_known_by_its_digits(
    cli, refused, predict, train, frame, csv
):
    """As release 0.4 wrote it, with one of its checkpoints."""
    (checkpoint,) = Path("checkpoints").glob("*/checkpoint.pth")
    shutil.copy(Path(__file__).parent / "stored/format2.pth", checkpoint)
    cli(*predict, "--level", 80, 90)
    table = pd.read_csv(FORECAST)
    for high in table.filter(like="-hi-"):  # its intervals were even to the last digit
        table[high] = 2 * table[high.partition("-")[0]] - table[high.replace("-hi-", "-lo-")]
    FORECAST.write_text(text := table.to_csv(index=False, float_format="%.12g"))
    frame[9:].to_csv(csv, index=False)
    train("--model", "Ridge")
    Path(LIST).unlink()
    lines = text.splitlines(keepends=True)
    cells = lines[3].split(",")
    rounded = [text.replace(cell, f"{float(cell):.1f}") for cell in (cells[2], cells[5])]
    remark = "".join(line.replace("\n", ",1\n") for line in lines)
    for edited in (*rounded, remark, "".join(lines[:-1]), "", "\0\xff"):
        FORECAST.write_text(edited)
        assert "has changed" in refused(*predict)
    FORECAST.write_text(text)
    assert cli(*predict).status == 0


def test_a_crash_before_the_file_moves_disowns_nothing(cli, predict, monkeypatch):
    cli(*predict)
    replace = Path.replace

    def crash(file, target):
        if file.name == FORECAST.name:
            raise KeyboardInterrupt
        return replace(file, target)

    with monkeypatch.context() as broken:
        broken.setattr(Path, "replace", crash)
        assert "interrupted" in cli(*predict, "--level", 90).error
    assert cli(*predict).status == 0


def test_a_report_keeps_the_users_files_and_edits(cli, refused, train):
    train("--model", "Naive")
    report, tex = ("report", "--output", "paper"), Path("paper/report.tex")
    tex.parent.mkdir()
    tex.write_text(r"\documentclass{article}")
    assert str(tex) in refused(*report)
    tex.unlink()
    assert cli(*report).status == cli(*report).status == 0
    tex.write_text(tex.read_text() + "% mine")
    assert str(tex) in refused(*report)

    Path("paper", LIST).unlink()
    message = refused(*report)
    assert str(tex) in message and "report.md" not in message
    tex.unlink()
    assert cli(*report).status == 0


def test_compare_keeps_its_inputs_and_says_so_before_it_trains(refused, compare, frame):
    frame.to_csv("report.csv", index=False)
    flags = ("--models", "Naive", "--output", ".")
    assert "is the data" in refused("--data_path", "report.csv", *flags, command=compare)
    assert "did not write" in refused(*flags, command=compare)
    Path("report.md").write_text("itr: 1")
    Path("report.csv").unlink()
    assert "is the grid" in refused("--grid", "report.md", *flags, command=compare)


def test_a_file_that_appears_while_compare_trains_stays(compare, monkeypatch):
    monkeypatch.setattr(
        "exp.studies.grid.progress.Progress.add", lambda *_: Path("report.tex").write_text("mine")
    )
    assert "report.tex" in compare("--models", "Naive", "--output", ".").error
    assert Path("report.tex").read_text() == "mine"


def test_compare_keeps_a_runs_graph_that_another_starts_from(refused, compare, train):
    folder = train("--train_epochs", 1, "--batch_size", "auto").folder
    (folder / "metrics.json").unlink()
    models = ("GraphPatchTST", f"GraphPatchTST --graph_start {folder.as_posix()}/graph.csv")
    assert "--graph_start file" in refused("--models", *models, command=compare)


def test_tune_keeps_its_config_and_an_edited_result(cli, refused, csv):
    Path("base.yaml").write_text("model: DLinear\nseq_len: 24\npred_len: 12\ntrain_epochs: 1")
    tune = ("tune", "--data_path", csv, "--config", "base.yaml", "--trials", 1)
    assert "--config file" in refused(*tune, "--output", "base.yaml")
    assert cli(*tune).status == cli(*tune).status == 0
    (result,) = Path("results/tune").glob("*.yaml")
    result.write_text(result.read_text() + "dropout: 0\n")
    assert result.name in refused(*tune)


def test_save_replaces_a_checkpoint_but_neither_other_weights_nor_the_data(csv):
    model = Forecaster(model="Naive", seq_len=24, pred_len=12).fit(csv)
    model.save("model/")
    model.save("model")
    (file := Path("model/checkpoint.pth")).write_bytes(b"mine")
    before = csv.read_bytes()
    for path, message in (("model", "did not write"), (csv, "is the data")):
        with pytest.raises(ValueError, match=message):
            model.save(path)
    assert (file.read_bytes(), csv.read_bytes()) == (b"mine", before)
    model.save(file)
    assert Forecaster.load("model").pred_len == 12


def test_download_keeps_a_link_whose_file_is_absent(cli):
    Path("ETTh1.csv").symlink_to("unmounted/ETTh1.csv")
    assert "in the way" in cli("download", "ETTh1", "--root_path", ".").error


def test_files_are_staged_in_a_folder_that_is_not_private():
    """On Windows, a private folder's files would stay private after they move."""
    earlier = os.umask(0o022)
    try:
        with staged(Path("out")) as scratch:
            assert scratch.stat().st_mode & stat.S_IROTH
    finally:
        os.umask(earlier)
