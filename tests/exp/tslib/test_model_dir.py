import sys
from pathlib import Path

import pytest

IMPORTS = """
import layers.Dropout
import utils.tools as tools
from data_provider.errors import THEIRS
from layers.Dropout import WIDTH
from models.Naive import Model as Other
from .Naive import Model as Same
assert layers.Dropout.WIDTH == tools.WIDTH == WIDTH == 5 and Other is Same
"""
LATE_IMPORT = "from utils.late import GAIN; x_enc = x_enc * GAIN"


def test_a_checkouts_packages_do_not_collide_with_ours(train, checkout):
    checkout("Naive")
    folder = checkout("Theirs", top=IMPORTS, forward=LATE_IMPORT)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert train("--model_dir", folder, "--model", "theirs").record["parameters"] == 300
    assert "utils" not in sys.modules and hasattr(sys.modules["layers.Dropout"], "Dropout")
    assert train().status == 0
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_the_same_name_here_and_there_are_two_experiments(train, cli, checkout, table):
    folder = checkout("Naive")
    theirs, ours = train("--model", "Naive", "--model_dir", folder), train("--model", "Naive")
    assert (theirs.record["parameters"], ours.record["parameters"]) == (300, 0)
    cli("report")
    assert set(table().model) == {"Naive", "Naive (TSlib)"}
    assert "in this run: --model_dir" in train("--model_dir", folder).out


def test_an_edit_to_a_layer_that_it_imports_is_another_experiment(train, checkout):
    flags = ("--model", "Theirs", "--model_dir", checkout("Theirs", forward=LATE_IMPORT))
    first = train(*flags)
    (flags[-1] / "utils/tools.py").write_text("WIDTH = 6")
    assert train(*flags).folder == first.folder
    (flags[-1] / "utils/late.py").write_text("GAIN = 2.0")
    second = train(*flags)
    assert second.folder != first.folder and second.record["mse"] != first.record["mse"]


def test_compare_mixes_their_models_with_ours(compare, checkout, table):
    models = ("DLinear", "DLinear --model_dir null --label ours", "Ridge")
    assert compare("--model_dir", checkout("DLinear"), "--models", *models).status == 0
    assert list(table().model) == ["DLinear (TSlib)", "ours", "Ridge"]
    assert list(table().parameters) == [300, 600, 300]


def test_a_checkpoint_runs_a_checkouts_code_only_if_the_user_names_it(train, cli, checkout):
    folder = checkout("Theirs")
    run = train("--model_dir", folder, "--model", "Theirs")
    line = ("--is_training", 0, "--checkpoint", run.checkpoint, "--no_plots")
    assert "Name it with --model_dir" in cli(*line).error
    moved = folder.rename(folder.with_name("moved"))
    mse, again = run.record["mse"], cli(*line, "--model_dir", moved)
    assert (again.folder, again.record["mse"]) == (run.folder, mse)


def test_a_model_can_read_the_data_with_tslibs_loader(train, checkout, csv):
    read = f"assert (configs.root_path, vars(configs)['data_path']) == {str(csv.parent), csv.name}"
    assert train("--model_dir", checkout("Reads", init=read), "--model", "Reads").status == 0


def test_a_model_gets_options_of_its_own(train, checkout):
    init = "assert (configs.depth, configs.sizes, configs.kind) == (3, [8, 4], 'wide')"
    flags = ("--model_dir", checkout("Own", init=init), "--model", "Own", "--model_args")
    assert "--model_args" not in train(*flags, "depth=3 sizes=[8,4] kind=wide").out
    assert train(*flags, "depth=3 sizes=[8,4] kind=wide").status == 0
    assert "not 'seq_len'" in train(*flags, "seq_len=3").error


def test_complex_weights_and_writes_to_the_input_are_allowed(train, checkout):
    init = "self.w = torch.nn.Parameter(torch.ones(1, dtype=torch.cfloat))"
    folder = checkout("Odd", init=init, forward="x_enc = (x_enc.mul_(3) * self.w).real")
    record = train("--model_dir", folder, "--model", "Odd").record
    assert record["naive_mse"] == pytest.approx(train("--model", "Naive").record["mse"])


def test_a_flag_that_is_read_only_in_forward_is_not_called_unused(train, checkout):
    folder = checkout("Late", init="self.configs = configs", forward="self.configs.top_k")
    run = train("--model_dir", folder, "--model", "Late", "--top_k", 2, "--factor", 2)
    assert "--factor" in run.out and "--top_k" not in run.out


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": "import absent_library.part"}, "needs absent_library, which is not installed"),
        ({"top": "from layers.Absent import X"}, "No module named 'layers.Absent'"),
        ({"init": "configs.depth"}, "Give it as --model_args depth=VALUE"),
        ({"forward": "return x_enc, None"}, "returned tuple"),
        ({"forward": "return self.linear(x_enc.mT).mT.sigmoid().add_(1)"}, "the backward pass"),
        ({"top": "def ("}, "Broken.py is not valid Python"),
        ({"init": "assert False, 'too short'"}, "Broken.py, line 7: AssertionError: too short"),
        ({"forward": "x_enc.view(5, 7)"}, "Broken.py, line 10: RuntimeError: shape"),
    ],
)
def test_a_failure_in_the_checkout_is_one_line(train, checkout, parts, message):
    assert message in train("--model_dir", checkout("Broken", **parts), "--model", "Broken").error
    assert list(Path().iterdir()) == []
