"""Two gloo processes under torchrun, on loopback, against one process."""

import re
import shlex
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

TORCHRUN = "-m torch.distributed.run --nproc_per_node 2 --rdzv_backend c10d --rdzv_endpoint"
TINY = "--seq_len 24 --pred_len 12 --d_model 8 --d_ff 8 --patch_len 8 --train_epochs 2 --no_plots"
TINY += " --init random"
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


@pytest.fixture
def torchrun(process, root, csv):
    local = ("127.0.0.1:0", "--local_addr", "127.0.0.1", root / "run.py")
    command = (sys.executable, *TORCHRUN.split(), *local)
    return lambda *flags: process(
        *flags, "--data_path", csv, *TINY.split(), command=command, GLOO_SOCKET_IFNAME=LOOPBACK
    )


@pytest.mark.slow
def test_two_processes_train_what_one_does_and_write_once(torchrun, train, frame, csv):
    frame.assign(heat=frame.heat.where(frame.index % 100 < 60)).to_csv(csv, index=False)
    # 385 windows in batches of 3: the shares differ, and in the last batch one is empty.
    flags = ("--batch_size", 3, "--dropout", 0, "--e_layers", 2, "--no_use_gpu", "--loss", "MSE")
    flags += ("--learning_rate", 1e-3, "--graph_lr", 1e-3, "--neighbors", 2)
    two = torchrun(*flags, "--data", "custom")
    record, weights, forecasts = two.record, two.weights, np.load(two.folder / "pred.npy")
    assert two.out.count("Epoch 1/") == 1 and record["trained_on"]["processes"] == 2
    assert Path("result_long_term_forecast.txt").read_text().count("mse:") == 1

    one = train(*flags)
    assert one.folder == two.folder and record["windows"] == 109
    for key, curve in one.record["curves"].items():
        assert record["curves"][key] == pytest.approx(curve, rel=1e-4)
    assert_close(
        weights["across_channels.0.A"], one.weights["across_channels.0.A"], atol=1e-3, rtol=0
    )
    assert forecasts == pytest.approx(np.load(one.folder / "pred.npy"), abs=1e-3)


@pytest.mark.slow
def test_two_processes_train_the_quantile_form_on_every_kind_of_input(torchrun, following, csv):
    place = np.arange(len(following))
    inputs = {"kind": following.shop.str[0], "event": np.where(place % 5, "no", "fair")}
    following.assign(**inputs, price=place % 3, visits=place % 11).to_csv(csv, index=False)
    roles = "--id_column shop --target sales --known event price --static kind --pred_len 4"
    record = torchrun(*roles.split(), "--epoch_fraction", 0.2, "--no_use_gpu").record
    assert record["trained_on"]["processes"] == 2 and record["sql"] < 1.1 * record["rule"]["sql"]


@pytest.mark.slow
def test_the_documented_lines_join_two_machines(process, root, csv):
    lines = re.findall(
        "^torchrun (--nnodes .*)", (root / "docs/hardware.md").read_text("utf-8"), re.M
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    # One process on each, and an end to the wait for a machine that never joins.
    here = {
        "node1:29500": [address],
        "4": [1, "--rdzv_conf", "timeout=60"],
        "run.py": [root / "run.py"],
    }
    flags = ("--data", "custom", "--data_path", csv, *TINY.split(), "--no_use_gpu")

    def agent(line):
        words = [new for word in line.split() for new in here.get(word, [word])]
        assert address in words
        command = (sys.executable, "-m", "torch.distributed.run", *words)
        return process(*flags, command=command, GLOO_SOCKET_IFNAME=LOOPBACK)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(agent, lines)
    assert first.record["trained_on"]["processes"] == 2
    assert second.status == 0 and "Epoch" not in second.out


@pytest.mark.slow
def test_validation_is_of_the_leaders_running_statistics(torchrun, cli, csv):
    run = torchrun("--model", "PatchTST", "--itr", 2, "--no_use_gpu")
    csv.write_text(csv.read_text() + "\n")  # as another file, it is validated anew
    again = cli(
        "--is_training", 0, "--checkpoint", run.checkpoint, "--no_plots", "--no_use_gpu"
    ).record
    assert again["val_mse"] == pytest.approx(run.record["val_mse"], rel=1e-5)


@pytest.mark.slow
def test_two_processes_go_on_after_a_stop_with_their_own_random_numbers(torchrun, checkout):
    stop = "if self.training and next(STEPS) == 20 and Path('stop').exists(): raise SystemExit(9)"
    top = "import itertools\nfrom pathlib import Path\nSTEPS = itertools.count()"
    noise = "x_enc = torch.dropout(x_enc, 0.5, self.training)"
    folder = checkout("Noisy", top=top, forward=f"{stop}\n        {noise}")
    flags = ("--model", "Noisy", "--model_dir", folder, "--batch_size", 32, "--refit")
    unbroken = torchrun(*flags, "--no_use_gpu").weights
    Path("stop").touch()
    assert torchrun(*flags, "--no_use_gpu").status != 0
    Path("stop").unlink()
    resumed = torchrun(*flags, "--no_use_gpu")
    assert "Going on after epoch 1" in resumed.out and "Refit epoch" in resumed.out
    assert_close(resumed.weights, unbroken, atol=0, rtol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(torch.__version__ < "2.11", reason="gloo's threads have no names")
@pytest.mark.slow
def test_no_thread_of_the_team_is_left_to_abort_the_exit(torchrun, checkout):
    top = """import atexit
from pathlib import Path
def threads(when):
    print(when, *(p.read_text().strip() for p in Path("/proc/self/task").glob("*/comm")))
atexit.register(threads, "after:")"""
    folder = checkout("Watched", top=top, init="threads('during:')")
    run = torchrun("--model", "Watched", "--model_dir", folder, "--no_use_gpu")
    during, after = run.out.split("after:", maxsplit=1)
    assert run.status == 0 and "gloo" in during.split("during:")[1] and "gloo" not in after


@pytest.mark.slow
def test_a_failure_of_the_leader_alone_ends_all(torchrun, csv):
    run = torchrun("--checkpoints", csv / "x", "--no_use_gpu")
    assert run.status != 0 and "error: cannot write to" in run.err


def test_use_multi_gpu_prints_the_torchrun_line(train):
    out = train("--use_multi_gpu", "--devices", "0,2", "--des", "two words").out
    words = shlex.split(out.splitlines()[1])
    assert words[:4] == ["CUDA_VISIBLE_DEVICES=0,2", "torchrun", "--nproc_per_node", "2"]
    assert words[-1] == "two words" and "--use_multi_gpu" not in words


def test_other_commands_refuse_torchrun(cli, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "0")
    assert "Start compare without it" in cli("compare").error
