"""The graph, from the command line: that it learns, and that it can be given."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.planted import Case, share_found, write_planted
from data_provider.synthetic import FOLLOWERS, lead_lag_panel
from exp.storage.graph import Edge, each_edge, earned
from graphmixer import Forecaster

MIXERS = ["attention", "bilinear"]


@pytest.fixture
def planted(cli):
    """Runs on eight generated channels, and the share of leaders that each run finds."""
    leaders = write_planted(Path("planted.csv"), Case(8, 12, 0.9, 0.2), rows=3000)

    def run(*flags):
        task = "--data_path planted.csv --pred_len 12 --no_plots --loss TimeFreq"
        done = cli(*task.split(), *flags)
        graph = done.folder / "graph.csv"
        return done, graph.exists() and share_found(graph, leaders)

    return run


@pytest.mark.parametrize(
    ("mixer", "form"),
    [
        ("attention", ()),
        ("bilinear", ("--leads", 1)),
        ("attention", ("--loss", "Quantile", "--epoch_fraction", 0.05)),
    ],
)
@pytest.mark.slow
def test_by_default_planted_leaders_are_found_and_cut_the_error(planted, mixer, form):
    alone, _ = planted("--mixer", "none", "--train_epochs", 2, *form)
    mixed, found = planted("--mixer", mixer, "--train_epochs", 2, *form)
    assert found == 1 and mixed.record["mse"] < 0.65 * alone.record["mse"]
    tested, _ = planted("--is_training", 0, "--checkpoint", mixed.checkpoint, *form[:2])
    assert tested.record["mse"] == pytest.approx(mixed.record["mse"])


@pytest.mark.parametrize("mixer", MIXERS)
@pytest.mark.slow
def test_the_graph_learns_from_a_flat_start_and_only_at_its_own_rate(planted, mixer):
    flags = ("--mixer", mixer, "--graph_start", "flat", "--neighbors", 3, "--train_epochs", 3)
    flags += ("--leads", int(mixer == "bilinear"))
    assert planted(*flags)[1] == 1
    stuck, _ = planted(*flags, "--graph_lr", 1e-9)
    assert stuck.record["mse"] > 1.1 * planted(*flags)[0].record["mse"]


@pytest.mark.parametrize("mixer", MIXERS)
@pytest.mark.slow
def test_the_mixer_alone_teaches_a_flat_graph(cli, mixer):
    flags = "--lags 0 --graph_start flat --seq_len 48 --train_epochs 6 --no_plots"
    graph = pd.read_csv(cli(*flags.split(), "--mixer", mixer).folder / "graph.csv")
    weights = graph.set_index(["target", "source"]).weight
    assert np.mean([weights[f"follower_{i}", f"leader_{i}"] for i in "1234"]) > 2 / 7


def test_the_demos_edges_have_their_lags_and_only_they_gain(cli):
    run = cli()  # a half-trained model still leans on unrelated edges a little
    best = pd.read_csv(run.folder / "graph.csv").query("gain > 0.02").sort_values("target")
    planted = [[f"follower_{i}", f"leader_{i}", lag] for i, (lag, _) in enumerate(FOLLOWERS, 1)]
    assert best[["target", "source", "lag"]].to_numpy().tolist() == planted
    assert best.gain.min() > 1 and "4 of 56 gain over 2%" in run.out
    assert re.search(r"leader_(\d) -> follower_\1, lag \d+, gain \d+%", run.out)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "leader_2 (lag 30, gain" in page and "Each row listens to its columns" in page

    # A follower's interval knows when its leader has gone quiet.
    model, panel = Forecaster.load(run.checkpoint), lead_lag_panel()
    rows = pd.DataFrame(panel.values, panel.time.index(), panel.columns)
    usual = model.predict(rows, level=90)
    rows.loc[rows.index[-40:], "leader_2"] = np.nan
    with pytest.warns(UserWarning) as notes:
        quiet = model.predict(rows, level=90)
    assert any("leave follower_2 less certain" in str(note.message) for note in notes)
    for name, least, most in (("follower_2", 1.5, np.inf), ("follower_1", 0.95, 1.05)):
        widths = [(f[f"{name}-hi-90"] - f[f"{name}-lo-90"]).mean() for f in (quiet, usual)]
        assert least < widths[0] / widths[1] < most


def test_edges_must_gain_more_than_others_lose_by_chance():
    def kept(*gains):
        graph = {f"t{i}": {"source": Edge(1, 1, gain)} for i, gain in enumerate(gains)}
        return [edge.gain for *_, edge in each_edge(earned(graph))]

    assert kept(0.01, 0.03, 2.0, -0.01) == [2.0, 0.03]
    assert kept(0.01, 0.03, 2.0, -0.04) == [2.0]
    assert kept(0.3, -0.4) == []


def test_one_mistyped_value_moves_no_lag(cli):
    leaders = write_planted(Path("typo.csv"), Case(4, 12, 0.9, 0.3), rows=700)
    rows = pd.read_csv("typo.csv")
    rows.loc[200, ["leader0", "leader1"]] = 1000
    rows.to_csv("typo.csv", index=False)
    flags = "--data custom --data_path typo.csv --pred_len 12 --train_epochs 1 --skip_test"
    assert share_found(cli(*flags.split(), "--no_plots").folder / "graph.csv", leaders) == 1


@pytest.mark.parametrize("loss", ["TimeFreq", "Quantile"])
def test_noise_earns_no_edge_and_the_report_says_so(cli, loss):
    noise = pd.DataFrame(np.random.RandomState(0).randn(2000, 6), columns=[*"abcdef"])
    noise.to_csv("noise.csv", index=False)
    flags = "--data_path noise.csv --seq_len 48 --pred_len 12 --train_epochs 1 --no_refit --loss"
    run = cli(*flags.split(), loss, "--epoch_fraction", 0.3, "--neighbors", 5)
    assert pd.read_csv(run.folder / "graph.csv").gain.abs().max() < 0.02
    assert "No edge of GraphPatchTST" in (run.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("loss", ["TimeFreq", "Quantile"])
def test_leaders_and_known_edges_are_found_on_a_short_list(cli, loss):
    leaders = write_planted(Path("wide.csv"), Case(12, 12, 0.9, 0.5), rows=1500)
    Path("known.csv").write_text("target,source\nleader0,leader1\n")
    flags = "--data_path wide.csv --seq_len 192 --pred_len 12 --patch_len 48 --no_refit --no_plots"
    flags += " --train_epochs 1 --epoch_fraction 0.01 --candidates 6 --neighbors 2 --skip_test"
    run = cli(*flags.split(), "--graph_start", "known.csv", "--loss", loss)
    assert run.weights["across_channels.0.A"].shape == (12, 6)
    assert share_found(run.folder / "graph.csv", leaders) == 1
    assert "leader0,leader1,0.9" in (run.folder / "graph.csv").read_text()


def test_neighbours_that_do_not_help_are_shut_off_and_not_paid_for(train):
    run, alone, forced = train("--plots"), train("--mixer", "none"), train("--neighbors", 2)
    assert "--neighbors 0" in run.out and "shut off" in (run.folder / "report.html").read_text()
    assert pd.read_csv(run.folder / "graph.csv").empty
    assert run.weights.keys() == alone.weights.keys() and run.record["mse"] == alone.record["mse"]
    assert len(pd.read_csv(forced.folder / "graph.csv")) == 6


def test_the_mixers_flags_are_idle_for_another_model(train):
    run = train("--model", "Naive", "--mixer", "attention", "--neighbors", "auto")
    assert "in this run:" in run.out and not (run.folder / "graph.csv").exists()


def test_wide_data_stores_the_length_of_its_short_lists(cli):
    pd.DataFrame(np.random.RandomState(0).randn(120, 260)).add_prefix("c").to_csv(
        "w.csv", index=False
    )
    flags = "--data custom --data_path w.csv --seq_len 8 --pred_len 2 --neighbors 2 --no_plots"
    flags = (*flags.split(), "--train_epochs", 1, "--epoch_fraction", 0.05, "--skip_test")
    run = cli(*flags)
    assert run.record["config"]["candidates"] == run.weights["across_channels.0.A"].shape[1] == 48

    # A model that stores no length, as those of 0.4.0, has a logit for every pair.
    run = cli(*flags, "--candidates", 260)
    forecast = Forecaster.load(run.checkpoint).predict("w.csv")
    stored = torch.load(run.checkpoint)
    stored["config"].pop("candidates")
    torch.save(stored, "all.pth")
    assert Forecaster.load("all.pth").predict("w.csv").equals(forecast)


def test_unrelated_channels_get_no_leader(train, frame, csv):
    frame[["flow", "heat", "load"]] = np.random.RandomState(1).randn(len(frame), 3).cumsum(0)
    frame.to_csv(csv, index=False)
    for start in ("fitted", "random"):
        assert (
            not train("--init", start, "--leads", 1, "--neighbors", 2)
            .weights["lead_path.trust"]
            .any()
        )


def start_from(train, text, *flags):
    Path("known.csv").write_bytes(text.encode())
    return train("--graph_start", "known.csv", "--graph_lr", 1e-9, *flags)


def test_a_runs_graph_starts_another_run_at_that_graph(train):
    first = pd.read_csv(train("--graph_start", "flat", "--neighbors", 2).folder / "graph.csv")
    second = pd.read_csv(start_from(train, first.to_csv(index=False)).folder / "graph.csv")
    assert first.weight.std() > 1e-3
    pd.testing.assert_frame_equal(first.iloc[:, :3], second.iloc[:, :3], atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSource;Target;Weight\r\nheat;flow;0,5\r\n\r\nload;flow;1,5\r\n",
        "Known edges\n,target,source,weight\n0,flow,load,1.5\n1,flow,heat,.5\n2,load,load,1\n",
        "target\tsource\tweight\twhy\nflow\theat\t0.5\tpipe\nflow\tload\t1.5\t\nheat\tload\t0\t\n",
    ],
)
def test_a_known_graph_is_named_by_its_edges_however_it_is_saved(train, text):
    clean = start_from(train, "target,source,weight\nflow,heat,0.5\nflow,load,1.5\n")
    edges = pd.read_csv(clean.folder / "graph.csv").query("target == 'flow'")
    assert list(edges.source) == ["load", "heat"]
    assert list(edges.weight) == pytest.approx([0.75, 0.25], abs=1e-4)
    assert start_from(train, text).folder == clean.folder


def test_a_known_graph_may_be_partial_and_its_checkpoint_needs_no_file(train, cli):
    one, other = (start_from(train, f"target,source\nflow,{s}\n") for s in ("heat", "load"))
    assert one.folder != other.folder
    assert pd.read_csv(one.folder / "graph.csv").query("weight > 0.95").source.tolist() == ["heat"]
    assert start_from(train, "target,source\nflow,heat\n", "--is_training", 0).folder == one.folder
    Path("known.csv").unlink()
    assert cli("--is_training", 0, "--checkpoint", one.checkpoint).folder == one.folder


def test_a_known_graph_reaches_a_grids_workers(compare):
    Path("known.csv").write_text("target,source\nflow,heat\n")
    compare("--models", "GraphPatchTST", "--graph_start", "known.csv")
    (path,) = Path("results").glob("*/graph.csv")
    assert pd.read_csv(path).query("weight > 0.9").source.tolist() == ["heat"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\nflow,heat\n", "needs the columns target and source"),
        (
            "target,source\nflow,haet\n",
            "line 2: the data has no channel 'haet'. Did you mean heat?",
        ),
        (
            "target,source,weight\nflow,heat,-1\n",
            "line 2: the weight must be a number of 0 or more",
        ),
        ("target,source,weight\nflow,heat,1\nflow,heat,2\n", "line 3 repeats an edge"),
        ("target,source\nflow,flow\n", "has no edge between two channels"),
    ],
)
def test_a_faulty_graph_file_is_refused_with_its_cause(train, text, message):
    assert message in start_from(train, text).error


def test_a_missing_graph_file_is_named(train):
    assert "takes data, flat or a file, and there is no file flta" in (
        train("--graph_start", "flta").error
    )
