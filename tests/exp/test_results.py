import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from exp.evaluation.errors import RelativeErrors
from exp.storage import predictions
from exp.training import trainer


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("inverse", ["--inverse", "--no_inverse"])
@pytest.mark.parametrize(
    ("features", "columns"), [("M", ["flow", "load", "heat"]), ("S", ["heat"]), ("MS", ["heat"])]
)
def test_every_file_agrees_with_the_data_and_the_forecasts(
    train, frame, features, columns, inverse
):
    run = train("--features", features, "--target", "heat", inverse)
    values = frame[columns].to_numpy()
    if inverse == "--no_inverse":
        values = (values - values[:420].mean(0)) / values[:420].std(0)
    pred, true = (np.load(run.folder / f"{name}.npy") for name in ("pred", "true"))
    assert pred.dtype == np.float32
    assert_allclose(true, [values[t : t + 12] for t in range(480, 589)], rtol=1e-5, atol=1e-6)

    error = pred.astype(float) - true
    squared, absolute, relative = error**2, np.abs(error), np.abs(error / true)
    mse, mae = squared.mean(), absolute.mean()
    expected = [mae, mse, mse**0.5, relative.mean(), (relative**2).mean()]
    assert_allclose(np.load(run.folder / "metrics.npy"), expected, rtol=1e-4)

    record = run.record
    naive = true - values[479:588, None]
    figures = [record[key] for key in ("mse", "mae", "windows", "naive_mse", "naive_mae")]
    assert_allclose(figures, [mse, mae, 109, (naive**2).mean(), np.abs(naive).mean()], rtol=1e-4)

    with np.load(run.folder / "errors.npz") as errors:
        assert errors["channels"].tolist() == columns
        for axis, others in {"window": (1, 2), "step": (0, 2), "channel": (0, 1)}.items():
            assert_allclose(errors[f"mse_by_{axis}"], squared.mean(others), rtol=1e-4)
            assert_allclose(errors[f"mae_by_{axis}"], absolute.mean(others), rtol=1e-4)

    line = f"mse:{record['mse']}, mae:{record['mae']}, dtw:Not calculated"
    assert line in run.out and f"Naive       MSE {record['naive_mse']:.4f}" in run.out
    assert Path("result_long_term_forecast.txt").read_text() == f"{run.folder.name}  \n{line}\n\n"


def test_graph_csv_holds_the_edges_of_evaluation_and_names_stay_text(train, frame, csv):
    names = ["=cmd()", 'a, "b"', "°C"]
    frame.set_axis(["when", *names], axis="columns").to_csv(csv, index=False)
    run = train("--neighbors", 1)
    logits = run.weights["across_channels.0.A"].fill_diagonal_(-torch.inf)
    shown = ["'=cmd()", *names[1:]]
    expected = [[shown[i], shown[j], 1] for i, j in enumerate(logits.argmax(1))]
    graph = pd.read_csv(run.folder / "graph.csv")
    assert list(graph) == ["target", "source", "weight", "lag", "gain"]
    assert graph.iloc[:, :3].to_numpy().tolist() == expected
    assert not (train("--mixer", "none").folder / "graph.csv").exists()


def test_different_experiments_never_share_a_folder(train, frame, csv):
    changes = ["", "--learning_rate 0.001", "--seed 1", "--inverse", "--tau_bw 2", "--factor 3"]
    folders = {train(*change.split()).folder for change in changes}
    frame.assign(heat=frame.heat + 1).to_csv(csv, index=False)
    assert len(folders | {train().folder}) == len(changes) + 1


def test_paths_devices_and_output_switches_do_not_rename_a_run(train, csv):
    same = f"--root_path {csv.parent} --data_path plant.csv --checkpoints elsewhere --no_use_gpu"
    same += " --skip_test --no_save_pred --num_workers 0 --enc_in 3 --target load --factor 1"
    same += " --features M"
    assert train(*same.split()).folder == train().folder


def test_a_label_cannot_leave_the_results_folder(train):
    assert train("--model_id", "../../x y", "--des", "z" * 500).folder.parent == Path("results")


def test_large_predictions_are_skipped_with_a_line_unless_asked_for(train, monkeypatch):
    monkeypatch.setattr(predictions, "MAX_BYTES", 109 * 12 * 3 * 4 - 1)
    run = train()
    assert "Skipping pred.npy" in run.out and not (run.folder / "pred.npy").exists()
    assert not (train("--no_save_pred").folder / "true.npy").exists()
    assert (train("--save_pred").folder / "pred.npy").exists()


def test_predictions_reach_the_disk_batch_by_batch(train, monkeypatch):
    monkeypatch.setattr("exp.training.network.CPU_ELEMENTS", 1000)
    sizes = []
    add = RelativeErrors.add

    def watch(*arguments):
        sizes.append(next(Path("results").glob("*/.partial-*/pred.npy")).stat().st_size)
        add(*arguments)

    monkeypatch.setattr(RelativeErrors, "add", watch)
    run = train("--model", "Naive", "--pred_len", 48, "--batch_size", 16)
    assert sizes[-1] > 0.7 * (run.folder / "pred.npy").stat().st_size


@pytest.mark.parametrize(
    ("where", "trouble", "message"),
    [
        ((trainer, "validate"), KeyboardInterrupt(), "interrupted"),
        ((trainer, "validate"), MemoryError(), "Lower --batch_size"),
        ((RelativeErrors, "add"), KeyboardInterrupt(), "interrupted"),
        ((os, "fsync"), OSError(errno.ENOSPC, "No space left on device"), "No space left"),
    ],
)
def test_a_repeat_that_breaks_off_leaves_the_finished_run_whole(
    train, monkeypatch, where, trouble, message
):
    train()
    before = snapshot()

    def fail(*_):
        raise trouble

    monkeypatch.setattr(*where, fail)
    run = train()
    assert run.status != 0 and message in run.err
    assert {p: c for p, c in snapshot().items() if p.name != "resume.pth"} == before


def test_skip_test_keeps_test_results_that_still_hold_and_drops_those_that_do_not(
    train, monkeypatch
):
    mse = train().record["mse"]
    run = train("--skip_test")
    assert run.record["mse"] == mse and (run.folder / "pred.npy").exists()
    assert f"{mse:.4f}" not in run.out

    monkeypatch.setattr("exp.training.trainer.learning_rate", lambda *_: 0.01)
    run = train("--skip_test")
    assert run.record["mse"] is None
    assert sorted(path.name for path in run.folder.iterdir()) == ["graph.csv", "metrics.json"]
