import re
from pathlib import Path

import pytest
import yaml

from exp.exp_basic import Exp_Basic

pytest.importorskip("optuna")


@pytest.fixture
def tune(cli, csv):
    tiny = "--model DLinear --seq_len 24 --pred_len 12 --train_epochs 1 --output best.yaml"
    return lambda *flags: cli("tune", "--data_path", csv, *tiny.split(), *flags)


def trials(*runs):
    """Each trial's error and options."""
    return re.findall(
        r"^Trial .*MSE (\S+) .*; (.*)", "".join(run.out for run in runs), re.MULTILINE
    )


def test_the_config_repeats_the_best_trial(tune, cli):
    run = tune("--trials", 6, "--batch_size", 32, "--seed", 7)
    assert "Searching learning_rate, moving_avg." in run.out
    errors = [float(error) for error, _ in trials(run)]
    assert min(errors) < errors[0]
    assert yaml.safe_load(Path("best.yaml").read_text())["preset"] == "published"
    record = cli("--config", "best.yaml", "--no_plots").record
    assert record["val_mse"] == pytest.approx(min(errors), abs=5e-5) and record["mse"]


def test_the_test_rows_play_no_part(tune, frame, csv):
    first = tune("--trials", 3)
    frame.loc[480:, "flow"] *= 1e6
    frame.to_csv(csv, index=False)
    second = tune("--trials", 3)
    assert trials(first) == trials(second) != []
    assert not list(Path().rglob("metrics.json"))


def test_an_interrupted_search_goes_on_as_if_unbroken(tune, monkeypatch):
    whole, config = tune("--trials", 9), Path("best.yaml").read_text()
    Path("results").rename("earlier")
    train, calls = Exp_Basic.train, iter(range(100))

    def interrupted_once(exp):
        if next(calls) == 7:
            raise KeyboardInterrupt
        return train(exp)

    monkeypatch.setattr(Exp_Basic, "train", interrupted_once)
    first, second = tune("--trials", 9), tune("--trials", 9)
    assert first.status == 130 and "7 of 9 trials are done" in second.out
    assert trials(first, second) == trials(whole) and Path("best.yaml").read_text() == config


def test_an_own_space_with_failing_trials(tune):
    Path("space.yaml").write_text("moving_avg: [4, 5]\nseq_len: 12..48\nloss: [mae, MSE]\n")
    run = tune("--space", "space.yaml", "--trials", 9, "--itr", 2)
    assert "failed: DLinear: moving_avg 4" in run.out
    assert yaml.safe_load(Path("best.yaml").read_text()).get("moving_avg") != 4


def test_a_tuned_config_is_a_row_of_a_grid(tune, compare, table):
    tune("--trials", 2)
    compare("--models", "DLinear", "DLinear --config best.yaml", "--pred_lens", 6)
    assert list(table().model) == ["DLinear", "DLinear config=best.yaml"]
    assert set(table().horizon) == {6}


@pytest.mark.parametrize(
    ("space", "flags", "message"),
    [
        ("seed: 1..9", "", "seed cannot be searched"),
        ("dropout: 0..2", "", "below 1"),
        ("dropout: 0.3", "", "needs a list"),
        ("batch_size: auto..64", "", "rising range"),
        ("dropuot: [0]", "", "Did you mean dropout?"),
        ("", "", "names no option"),
        ("dropout: [0, 0.1]", "--model Naive", "reads none of the options"),
        ("dropout: [0, 0.1]", "--output space.yaml", "the search space"),
        ("dropout: [0, 0.1]", "--trials 0", "--trials must be"),
        ("dropout: [0, 0.1]", "--output my.csv", "such as my.yaml"),
    ],
)
def test_bad_input_gets_one_message(tune, space, flags, message):
    Path("space.yaml").write_text(space)
    assert message in tune("--space", "space.yaml", *flags.split()).error


def test_a_diverged_trial_does_not_pass_for_its_fitted_start(tune):
    Path("space.yaml").write_text("learning_rate: [1e30, 1e31]\n")
    run = tune("--model", "GraphPatchTST", "--space", "space.yaml", "--trials", 2)
    assert "Trial 2/2: failed: training diverged" in run.out
