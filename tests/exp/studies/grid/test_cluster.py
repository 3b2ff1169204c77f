"""A real Dask cluster on loopback. Its workers have a folder of their own, and no data file."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed")

GRID = ("--models", "Ridge", "GraphPatchTST", "iTransformer", "--itr", 2)


@pytest.fixture(scope="module")
def scheduler():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, processes=True, **settings) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def start_worker(scheduler, root, tmp_path):
    started = []

    def start(*flags):
        home = tmp_path / f"machine{len(started)}"
        home.mkdir()
        line = f"-m dask worker {scheduler} --host 127.0.0.1 --no-dashboard --local-directory ."
        line += " --dashboard-address 127.0.0.1:0"
        env = os.environ | {"PYTHONPATH": str(root)}
        started.append(subprocess.Popen([sys.executable, *line.split(), *flags], cwd=home, env=env))
        return started[-1]

    yield start
    for worker in started:
        worker.terminate()
        worker.wait()


@pytest.mark.slow
def test_series_jobs_and_a_cluster_give_the_same_numbers(
    compare, cli, table, scheduler, start_worker, monkeypatch
):
    start_worker("--nthreads", "2")
    figures = {}
    for name, flags in {
        "series": (),
        "jobs": ("--jobs", 2),
        "dask": ("--scheduler", scheduler),
    }.items():
        Path("..", name).mkdir()
        monkeypatch.chdir(Path("..", name))
        assert compare(*GRID, *flags, "--checkpoints", "kept").status == 0
        figures[name] = table().drop(columns=["seconds", "peak_memory_mb"])
    assert figures["series"].equals(figures["jobs"]) and figures["series"].equals(figures["dask"])

    assert len(Path("result_long_term_forecast.txt").read_text().split("mse:")) == 7
    checkpoint = next(Path("kept").glob("Ridge*"))
    again = cli("--is_training", 0, "--checkpoint", checkpoint, "--no_plots")
    assert again.record["mse"] == pytest.approx(figures["dask"].mse[0])


@pytest.mark.slow
def test_the_same_weights_from_a_cluster_keep_their_test(compare, scheduler, start_worker):
    start_worker("--nthreads", "1")
    compare("--models", "Ridge")
    (path,) = Path("results").glob("Ridge*/metrics.json")
    before = json.loads(path.read_text())
    path.write_text(json.dumps(before | {"trained_on": before["trained_on"] | {"code": "older"}}))
    assert "1 to train" in compare("--models", "Ridge", "--skip_test", "--scheduler", scheduler).out
    assert json.loads(path.read_text())["mse"] == before["mse"]
    assert path.with_name("errors.npz").is_file()


@pytest.mark.slow
def test_a_worker_killed_in_the_middle_of_a_run_loses_nothing(
    compare, table, checkout, scheduler, start_worker
):
    gate, folder = gated(checkout, 300)
    doomed = start_worker("--no-nanny", "--nthreads", "1")

    def kill_it_once_it_trains():
        with gate.open():
            gate.unlink()
            doomed.kill()
            start_worker("--no-nanny", "--nthreads", "1")

    threading.Thread(target=kill_it_once_it_trains, daemon=True).start()
    models = ("--models", "Naive", "Slow", "Ridge", "--model_dir", folder)
    assert compare(*models, "--scheduler", scheduler).status == 0
    assert doomed.poll() == -9 and len(table()) == 3


def gated(checkout, seconds):
    """A model that opens the pipe `gate` as it starts, and then waits."""
    os.mkfifo(gate := Path("gate").absolute())
    wait = f"if os.path.exists(r'{gate}'): pipe = open(r'{gate}', 'w'); time.sleep({seconds})"
    return gate, checkout("Slow", top="import os, time", init=wait)


@pytest.mark.slow
def test_ctrl_c_stops_the_work_on_the_cluster(csv, root, checkout, scheduler, start_worker):
    gate, folder = gated(checkout, 600)
    start_worker("--no-nanny", "--nthreads", "1")
    flags = ("--data_path", csv, "--pred_len", "12", "--model_dir", folder, "--models", "Slow")
    line = [sys.executable, root / "run.py", "backtest", *flags, "--scheduler", scheduler]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as command, gate.open() as pipe:
        command.send_signal(signal.SIGINT)
        assert select.select([pipe], [], [], 120)[0] and not pipe.read()  # its writer has ended
        assert b"interrupted" in command.stderr.read()


@pytest.mark.slow
def test_members_and_shards_survive_a_killed_worker_with_the_same_numbers(
    cli, shops, scheduler, start_worker
):
    pytest.importorskip("statsforecast")
    shops[shops.day > "2022-11"].to_csv("shops.csv", index=False)
    line = "backtest --data_path shops.csv --id_column shop --target sales --pred_len 7"
    flags = [*line.split(), "--windows", 1, "--threads", 1, "--models", "Ridge", "Theta"]
    flags += ["Auto --members Theta Ridge"]
    assert cli(*flags).status == 0
    alone = Path("results/backtest/forecasts.csv").read_text()
    shutil.rmtree("results")

    doomed = start_worker("--no-nanny", "--nthreads", "1")

    def kill_it_once_it_works():
        with distributed.Client(scheduler, set_as_default=False) as client:
            while not any(
                key.startswith("_run") for keys in client.processing().values() for key in keys
            ):
                time.sleep(0.05)
        doomed.kill()
        start_worker("--no-nanny", "--nthreads", "2")

    threading.Thread(target=kill_it_once_it_works, daemon=True).start()
    assert cli(*flags, "--scheduler", scheduler).status == 0
    assert doomed.poll() == -9 and Path("results/backtest/forecasts.csv").read_text() == alone


def test_an_address_where_no_scheduler_answers_is_named(compare, monkeypatch):
    monkeypatch.setattr("exp.parallel.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in compare("--scheduler", address).error
