import sys

import pytest

# What TSlib's runner does: its own options, one learning rate, and no call but forward.
TRAINING = """
import argparse, torch
from data_provider.data_factory import ROWS
from models.GraphPatchTST import Model

model = Model(argparse.Namespace(
    enc_in=8, seq_len=24, pred_len=8, patch_len=8, use_norm=0, learning_rate=3e-3, embed="timeF",
    d_model=16, n_heads=1, e_layers=1, d_ff=16, dropout=0.0, batch_size=32, features="M",
    task_name="long_term_forecast",
))
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
mixer = model.network.across_channels[0]
start = mixer.A.detach().clone()
for rows in ROWS.unfold(0, 32, 1).mT.split(32):
    loss = (model(rows[:, :24], None, None, None) - rows[:, 24:]).square().mean()
    optimizer.zero_grad(), loss.backward(), optimizer.step()
assert mixer.graph()[0][4:, 0].tolist() == [0, 1, 2, 3]
assert (mixer.A - start).abs().max() * mixer.logit_scale > 0.1
assert loss < 0.75, loss
"""
LOADER = """
import argparse, torch

torch.manual_seed(0)
leaders = torch.randn(1008, 4)
ROWS = torch.cat([leaders[8:], leaders[:-8]], 1)

def data_provider(args, flag):
    rows = ROWS[{"train": slice(800), "val": slice(776, None)}[flag]].numpy()
    return argparse.Namespace(data_x=rows, data_stamp=0 * rows[:, :4]), None
"""


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.py")}


@pytest.fixture
def folder(checkout):
    folder = checkout("Theirs")
    (folder / "layers/Dropout.py").unlink()
    return folder


def test_the_checkout_alone_trains_the_model_and_its_graph(cli, process, folder, monkeypatch):
    (folder / "data_provider/data_factory.py").write_text(LOADER)
    before = files(folder)
    assert cli("plugin", folder).status == 0
    assert before.items() < files(folder).items()
    monkeypatch.chdir(folder)
    run = process(command=(sys.executable, "-c", TRAINING))
    assert run.status == 0, run.err


def test_the_copy_is_the_same_model(cli, train, folder):
    cli("plugin", folder)
    theirs = train("--model_dir", folder)
    assert theirs.record["mse"] == train().record["mse"]
    assert theirs.record["config"]["model_dir"] and (theirs.folder / "graph.csv").is_file()


def test_the_copy_names_a_panels_neighbours(cli, folder, following):
    cli("plugin", folder)
    following.to_csv("shops.csv", index=False)
    flags = "--data_path shops.csv --pred_len 4 --train_epochs 1 --epoch_fraction 0.01 --no_refit"
    run = cli(
        *flags.split(), "--skip_test", "--no_plots", "--loss", "Quantile", "--model_dir", folder
    )
    assert "follower0,leader0," in (run.folder / "graph.csv").read_text()


def test_it_updates_its_own_files(cli, folder, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("exp.storage.plugin.sources", lambda *_: {"layers/Cycle.py": "old = 1\n"})
        cli("plugin", folder)
    assert "unchanged" not in cli("plugin", folder).out
    assert "class CycleTable" in (folder / "layers/Cycle.py").read_text()
    assert "wrote" not in cli("plugin", folder).out


@pytest.mark.parametrize("kind", ["theirs", "edited", "link"])
def test_it_overwrites_nothing_else_and_then_writes_nothing(cli, folder, kind):
    path = folder / "layers/Patching.py"
    if kind == "link":
        path.symlink_to(folder / "utils/late.py")
    elif kind == "edited":
        cli("plugin", folder)
        (folder / "layers/Cycle.py").unlink()
        path.write_text(path.read_text() + "# mine\n")
    else:
        path.write_text("# mine\n")
    before = files(folder)
    assert "layers/Patching.py" in cli("plugin", folder).error
    assert files(folder) == before


def test_a_folder_that_is_no_checkout_is_refused(cli, root):
    assert "has no folder models/" in cli("plugin", ".").error
    assert "Nothing was written" in cli("plugin", root).error
