import json
import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

import models
from exp.cli.main import main
from exp.training.auto import effort
from graphmixer import Forecaster

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def from_environment(name, what):
    if not os.environ.get(name):
        pytest.skip(f"set {name} to {what}")
    return ROOT / os.environ[name]


@pytest.fixture(scope="session")
def real_data():
    return from_environment("GRAPHMIXER_DATA", "a folder that holds ETT-small/ and weather/")


@pytest.fixture(scope="session")
def reference_file():
    return from_environment("GRAPHMIXER_REFERENCE", "the reference layer's file")


@pytest.fixture(scope="session")
def reference_class(reference_file):
    return runpy.run_path(str(reference_file))["HierarchicalGraphMixer"]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test runs in an empty folder, off the network, with torch's default state."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    torch.manual_seed(0)
    yield
    torch.set_deterministic_debug_mode("default")


@pytest.fixture
def brief(monkeypatch):
    """The forecast task's default model, with a fifteenth of its training."""
    monkeypatch.setattr(effort, "QUANTILE_STEPS", effort.QUANTILE_STEPS // 15)


@pytest.fixture
def frame():
    """600 hours of three sensors with a daily cycle, on very different scales."""
    hours = np.arange(600)
    noise = np.random.RandomState(0).standard_normal((3, len(hours)))
    day = 2 * np.pi * hours / 24
    return pd.DataFrame(
        {
            "when": pd.date_range("2023-03-01", periods=len(hours), freq="h"),
            "flow": (1000 + 200 * np.sin(day) + 30 * noise[0]).round(2),
            "heat": (20 + 5 * np.cos(day) + noise[1]).round(2),
            "load": (-3 + 0.5 * np.sin(day + 1) + 0.1 * noise[2]).round(3),
        }
    )


@pytest.fixture
def csv(frame, tmp_path):
    frame.to_csv(tmp_path / "plant.csv", index=False)
    return tmp_path / "plant.csv"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def folder(self):
        """The results of the last run that was summarised."""
        assert self.status == 0, self.err
        return Path([x for x in self.out.splitlines() if x.startswith("  files")][-1].split()[1])

    @property
    def record(self):
        return json.loads((self.folder / "metrics.json").read_text())

    @property
    def checkpoint(self):
        return Path("checkpoints", self.folder.name, "checkpoint.pth")

    @property
    def weights(self):
        return torch.load(self.checkpoint, weights_only=True)["state_dict"]

    @property
    def error(self):
        """The message of a refusal, which has to be one line and come before any training."""
        assert self.status != 0
        assert self.err.startswith("error: ") and self.err.count("\n") == 1, self.err
        assert "Epoch" not in self.out
        return self.err


@pytest.fixture
def cli(capsys):
    """The real command line, in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def train(cli, csv):
    """The command line, with a tiny model on `csv` in TSlib's task. Later flags override these."""
    tiny = "--seq_len 24 --pred_len 12 --d_model 8 --d_ff 8 --patch_len 8 --train_epochs 2"
    tiny += " --batch_size 64 --no_plots --init random"  # so that the result comes from training
    return lambda *flags: cli("--data", "custom", "--data_path", csv, *tiny.split(), *flags)


@pytest.fixture
def compare(cli, csv):
    """The command `compare`, with tiny models on `csv`."""
    tiny = "--seq_len 24 --pred_len 12 --d_model 8 --d_ff 8 --patch_len 8 --train_epochs 1"
    tiny += " --init random"
    return lambda *flags: cli("compare", "--data_path", csv, *tiny.split(), "--threads", 1, *flags)


@pytest.fixture
def table():
    """The lines of a report's CSV file."""
    return lambda folder="results/report": pd.read_csv(Path(folder, "report.csv"))


@pytest.fixture
def checkout(tmp_path):
    """A stand-in for TSlib, with packages that are named as ours. Call it to add a model."""
    files = {
        "layers/__init__.py": "",
        "layers/Dropout.py": "from utils.tools import WIDTH as WIDTH",
        "utils/tools.py": "WIDTH = 5",
        "utils/late.py": "GAIN = 1.0",
        "data_provider/__init__.py": "",
        "data_provider/errors.py": "THEIRS = True",
        "models/__init__.py": "",
    }
    for name, text in files.items():
        (tmp_path / "tslib" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tslib" / name).write_text(text)

    def add(name, *, top="", init="pass", forward="pass"):
        text = f"""import torch
{top}
class Model(torch.nn.Module):
    def __init__(self, configs):
        super().__init__()
        self.linear = torch.nn.Linear(configs.seq_len, configs.pred_len)
        {init}

    def forward(self, x_enc, x_mark_enc, x_dec, x_mark_dec, mask=None):
        {forward}
        return self.linear(x_enc.mT).mT
"""
        (tmp_path / f"tslib/models/{name}.py").write_text(text)
        return tmp_path / "tslib"

    return add


@pytest.fixture
def process():
    """A command in a process of its own. By default it is `python run.py`."""

    def run(*arguments, command=(sys.executable, ROOT / "run.py"), **environment):
        env = {k: str(v) for k, v in (os.environ | environment).items() if v is not None}
        done = subprocess.run(
            [str(word) for word in (*command, *arguments)], env=env, capture_output=True, text=True
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def add_model(monkeypatch, tmp_path):
    """Make a class available as `--model Probe`, as a file in models/ would."""

    def add(model_class):
        module = type(sys)("Probe")
        module.Model = model_class
        monkeypatch.setitem(sys.modules, f"{models.__name__}.Probe", module)
        (tmp_path / "probes").mkdir(exist_ok=True)
        (tmp_path / "probes/Probe.py").touch()
        monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path / "probes")])
        return model_class

    return add


@pytest.fixture
def shops():
    """Daily sales of six shops that open on different days. A promotion adds 40% to any of them."""
    random, days, parts = np.random.RandomState(0), pd.date_range("2022-01-03", periods=400), []
    for number in range(6):
        own = days[30 * number :]
        promo, level = random.rand(len(own)) < 0.15, 10 * 3**number
        sales = level * (
            1 + 0.3 * (own.day_of_week > 4) + 0.4 * promo + 0.03 * random.randn(len(own))
        )
        columns = {"shop": f"s{number}", "day": own, "sales": sales.round(2), "promo": 1 * promo}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def forecaster():
    """Ridge for two weeks of `shops`, unless told otherwise."""
    usual = {"model": "Ridge", "pred_len": 14, "id_column": "shop", "target": "sales"}
    return lambda **options: Forecaster(**usual | options)


@pytest.fixture(scope="session")
def tiny_chronos(tmp_path_factory):
    """The folder of a Chronos-2 with a few thousand random weights."""
    chronos = pytest.importorskip("chronos")
    patches = {"input_patch_size": 8, "input_patch_stride": 8, "output_patch_size": 8}
    patches |= {"use_reg_token": True}
    levels = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
    config = chronos.chronos2.Chronos2CoreConfig(
        **{"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2},
        initializer_factor=1.0,
        chronos_config=patches
        | {"context_length": 64, "quantiles": levels, "max_output_patches": 4},
        chronos_pipeline_class="Chronos2Pipeline",
    )
    torch.manual_seed(0)
    chronos.Chronos2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("chronos"))
    return folder


@pytest.fixture
def following():
    """Daily sales of four shops that wander, and of four that repeat them five days later."""
    random, days = np.random.RandomState(0), pd.date_range("2022-01-03", periods=400)
    leaders = pd.DataFrame(random.randn(405, 4)).ewm(alpha=0.2).mean().to_numpy()
    sales = 100 + 30 * np.hstack([leaders[5:], leaders[:-5]]) + random.randn(400, 8)
    names = [f"{role}{number}" for role in ("leader", "follower") for number in range(4)]
    table = pd.DataFrame(sales, days.rename("day"), pd.Index(names, name="shop"))
    return table.unstack().rename("sales").reset_index()
