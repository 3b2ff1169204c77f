"""The package as pip installs it: offline, into a new environment that borrows these libraries."""

import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

pytest.importorskip("hatchling")

FOLDERS = ("layers", "models", "data_provider", "exp", "configs")
PROGRAM = """
import torch, graphmixer
from graphmixer import HierarchicalGraphMixer
print(graphmixer.__file__, list(HierarchicalGraphMixer(3, 8)(torch.zeros(2, 3, 4, 8)).shape))
"""


def check(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(root, tmp_path):
    """A copy of what a build reads."""
    for folder in (*FOLDERS, "graphmixer", "scripts"):
        shutil.copytree(root / folder, tmp_path / "source" / folder)
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(root / file, tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def install(tmp_path):
    """Install a requirement, and surround the working directory with decoy packages."""

    def run(requirement):
        venv.create(tmp_path / "env", symlinks=True)
        (packages,) = tmp_path.glob("env/lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed")
        check(tmp_path / "env/bin/python", "-m", "pip", "install", *offline, requirement)
        for name in FOLDERS:
            Path(name).mkdir()
            Path(name, "__init__.py").write_text("raise SystemExit('imported a decoy')")
        return tmp_path / "env/bin"

    return run


def test_the_wheel_runs_outside_the_checkout_beside_decoys(source, install, process, csv):
    check(sys.executable, "-m", "hatchling", "build", "-t", "sdist", cwd=source)
    (sdist,) = source.glob("dist/*.tar.gz")
    check(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        sdist,
    )
    (wheel,) = Path().glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        owned = {name.partition("/")[0] for name in archive.namelist()}
    assert {name for name in owned if not name.endswith(".dist-info")} == {"graphmixer"}

    programs = install(wheel)
    printed = check(programs / "python", "-c", PROGRAM)
    assert str(programs.parent) in printed and "[2, 3, 4, 8]" in printed
    flags = ("--data_path", csv, "--pred_len", 12, "--train_epochs", 1)
    run = process(*flags, command=[programs / "graphmixer"], PYTHONPATH=Path.cwd())
    assert run.record["config"]["lradj"] == "constant"  # the presets came along
    fit = f"Forecaster.load({str(run.checkpoint)!r}).predict({str(csv)!r}).shape"
    program = f"from graphmixer import Forecaster; print({fit})"
    assert check(programs / "python", "-c", program) == "(12, 4)\n"
    assert process("--is_training", 0, "--checkpoint", run.checkpoint).status == 0


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.slow
def test_a_git_url_installs(source, install):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "test"]):
        check("git", *command, cwd=source)
    programs = install(f"git+{source.as_uri()}")
    assert "--pred_len" in check(programs / "python", "-m", "graphmixer", "--help")
    assert "[2, 3, 4, 8]" in check(programs / "python", "-c", PROGRAM)
