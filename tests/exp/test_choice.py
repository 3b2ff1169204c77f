"""Which run a folder of runs stands for."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from graphmixer import Forecaster


@pytest.fixture
def learn(train):
    """Saves `rows` as `file`, and gives the checkpoint of a model of it."""

    def run(file, rows, *flags):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(file, index=False)
        return train("--model", "Naive", "--data_path", file, *flags).checkpoint

    return run


@pytest.fixture
def predict(cli):
    return lambda file, runs="checkpoints": cli("predict", "--checkpoint", runs, "--input", file)


def chosen(run):
    assert run.status == 0, run.err
    return Path(run.out.splitlines()[0].removeprefix("Model: "))


@pytest.mark.parametrize(
    "files",
    [("north/load.csv", "south/load.csv"), ("北京.csv", "上海.csv"), ("a b.csv", "a+b.csv")],
)
def test_each_file_gets_its_own_model_also_when_it_has_grown(learn, predict, frame, files):
    models = [learn(file, frame[i:-10]) for i, file in enumerate(files)]
    assert [chosen(predict(file)) for file in files] == models
    for file in files:
        frame.to_csv(file, index=False)
    assert [chosen(predict(file)) for file in files] == models
    models[0] = learn(files[0], frame)
    frame[5:].to_csv(files[1], index=False)
    assert [chosen(predict(file)) for file in files] == models


def test_without_a_clue_every_command_lists_the_runs_and_their_files(learn, predict, cli, frame):
    north, south = learn("north/load.csv", frame), learn("south/load.csv", frame[1:])
    Path("east").mkdir()
    frame[-30:].to_csv("east/load.csv", index=False)
    with pytest.raises(ValueError, match="several runs") as loading:
        Forecaster.load("checkpoints")
    retest = ("--is_training", 0, "--checkpoint", "checkpoints", "--no_plots")
    for message in (
        predict("east/load.csv").error,
        cli("export", "--checkpoint", "checkpoints").error,
        cli(*retest).error,
        str(loading.value),
    ):
        names = (south.parent, Path("south/load.csv"), north.parent, Path("north/load.csv"))
        places = [message.index(str(name)) for name in names]
        assert places == sorted(places)
    assert not Path("forecast.csv").exists()
    assert cli(*retest, "--data_path", "north/load.csv").folder.name == north.parent.name


def test_a_copy_and_a_link_find_the_model_of_their_file(learn, predict, frame):
    north, _ = learn("north/load.csv", frame[:-5]), learn("south/load.csv", frame[1:])
    shutil.copy("north/load.csv", "copy.csv")
    frame.to_csv("north/load.csv", index=False)
    Path("link.csv").symlink_to("north/load.csv")
    assert chosen(predict("copy.csv")) == chosen(predict("link.csv")) == north


def test_a_recent_file_is_matched_by_its_columns(learn, predict, frame):
    other = frame.rename(columns={"flow": "wind"})
    models = [learn("plant.csv", frame), learn("farm.csv", other)]
    for rows, model in zip((frame, other), models, strict=True):
        rows[-30:].to_csv("recent.csv", index=False)
        assert chosen(predict("recent.csv")) == model


def test_files_that_have_moved_and_grown_keep_their_models(learn, predict, frame):
    models = [learn(f"old/{site}/load.csv", frame[i:-9]) for i, site in enumerate("ab")]
    Path("old").rename("new")
    Path("new/c").mkdir()
    for site in "abc":
        frame.to_csv(f"new/{site}/load.csv", index=False)
    assert [chosen(predict(f"new/{site}/load.csv")) for site in "ab"] == models
    assert "several runs" in predict("new/c/load.csv").error


@pytest.mark.parametrize("flag", ["--target", "--columns"])
def test_forecasting_something_else_is_no_retraining(learn, predict, frame, flag):
    learn("plant.csv", frame[:-5], flag, "flow")
    learn("plant.csv", frame, flag, "heat")
    message = predict("plant.csv").error
    assert "forecasts flow" in message and "forecasts heat" in message


def test_a_retraining_may_have_new_channels_and_other_settings(learn, predict, frame):
    learn("plant.csv", frame)
    newer = learn("plant.csv", frame.assign(wind=frame.heat**2), "--refit")
    assert chosen(predict("plant.csv")) == newer


def test_where_all_files_have_one_time_the_newest_data_wins(learn, predict, frame):
    models = [learn("plant.csv", frame[:rows]) for rows in (580, 600, 590)]
    for model in models:
        os.utime(model, (1e9, 1e9))
    assert chosen(predict("plant.csv")) == models[1]


def test_a_damaged_run_is_passed_over_only_if_it_is_older(learn, predict, frame):
    first, second = learn("plant.csv", frame[:-5]), learn("plant.csv", frame)
    first.write_bytes(b"")
    assert f"{first.parent} (damaged" in predict("plant.csv").error
    os.utime(first, (1e9, 1e9))
    assert chosen(predict("plant.csv")) == second
    frame[1:].to_csv("other.csv", index=False)
    assert "(damaged" in predict("other.csv").error


def test_saved_forecasters_are_told_apart_by_their_files(predict, frame):
    for i, site in enumerate(("north", "south")):
        frame[i:-5].to_csv(f"{site}.csv", index=False)
        Forecaster(model="Naive", seq_len=24, pred_len=12).fit(f"{site}.csv").save(f"m/{site}/")
    frame.to_csv("north.csv", index=False)
    assert chosen(predict("north.csv", "m")) == Path("m/north/checkpoint.pth")
    Forecaster(model="Naive", seq_len=24, pred_len=12).fit(pd.read_csv("south.csv")).save("m/df/")
    with pytest.raises(ValueError, match="from the DataFrame"):
        Forecaster.load("m")


def test_a_runs_name_keeps_the_letters_of_any_script_and_fits_a_file_system(learn, frame):
    assert "_北京-बिजली_" in learn("北京 बिजली.csv", frame).parent.name
    long = "電" * 80
    name = learn(f"{long}.csv", frame, "--model_id", long, "--des", long).parent.name
    assert len(name.encode()) < 200


def test_a_lookback_that_grows_with_the_file_makes_no_other_model(cli, frame, csv):
    flags, runs = ("--data_path", csv, "--model", "Ridge", "--pred_len", 12, "--no_plots"), []
    for rows in (100, 150):
        frame[:rows].to_csv(csv, index=False)
        runs.append(cli(*flags))
    assert runs[0].record["config"]["seq_len"] < runs[1].record["config"]["seq_len"]
    assert (
        str(runs[1].checkpoint) in cli("predict", "--checkpoint", "checkpoints", "--input", csv).out
    )
