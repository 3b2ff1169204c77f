import re
import shlex
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from exp.config.flags import parse_flags
from exp.config.resolve import gather, resolve
from exp.studies.grid.axes import Grid
from scripts.options_page import page


def pages(root):
    return [root / "README.md", root / "dataset/README.md", *root.glob("docs/*.md")]


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


def test_the_options_page_is_current(root):
    assert (root / "docs/options.md").read_text(encoding="utf-8") == page()


def test_links_lead_to_files(root):
    links = [
        path.parent / link
        for path in pages(root)
        for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_links_lead_to_headings(root):
    links = [
        (path.parent / file if file else path, anchor)
        for path in pages(root)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", path.read_text("utf-8"))
    ]
    assert links
    for path, anchor in links:
        headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_documented_command_lines_are_accepted(root):
    Path("tuned.yaml").touch()
    Path("tslib/models").mkdir(parents=True)
    for model in ("TimesNet", "TiDE", "TimeXer"):
        Path(f"tslib/models/{model}.py").touch()
    text = "".join(block for path in pages(root) for block in blocks(path, "bash"))
    lines = re.findall(r"run\.py (--.*)", text.replace("\\\n", ""))
    configs = [resolve(gather(parse_flags(shlex.split(line, comments=True)))) for line in lines]
    assert {config.data for config in configs} >= {"ETTh1", "custom"}


def test_the_documented_grid_file_is_accepted(root):
    (text,) = blocks(root / "docs/compare.md", "yaml")
    Path("grid.yaml").write_text(text)
    configs = [point.config for point in Grid.of(Path("grid.yaml"), {}, {}).points()]
    assert len(configs) == 16 and (configs[-1].label, configs[-1].others["mixer"]) == ("No mixer", "none")


def test_the_benchmarks_grid_files_are_accepted(root):
    files = list(root.glob("benchmarks/grids/*.yaml"))
    assert files and all(Grid.of(file, {}, {}).points() for file in files)


def test_the_layers_examples_run(root):
    exec("\n".join(blocks(root / "docs/layer.md", "python")), names := {})
    assert names["mixed"].shape == (32, 21, 12, 64)


def commands(text):
    return [
        shlex.split(line, comments=True) for line in re.findall(r"^python run\.py (.*)", text, re.M)
    ]


def test_the_tutorial_runs_and_prints_what_it_shows(root, cli):
    path, names, printed = root / "docs/tutorial.md", {}, ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
        if language == "python":
            with warnings.catch_warnings(action="ignore"):
                exec(code, names)
        for words in commands(code):
            run = cli(*words)
            assert run.status == 0, run.err
            printed += run.out
    printed += Path("forecast.csv").read_text()
    assert all(line in printed for text in blocks(path, "text") for line in text.splitlines())
    assert Path("forecast.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_allclose(names["forecast"].demand, pd.read_csv("forecast.csv").demand)
    assert names["model"].metrics_["mse"] < names["model"].metrics_["naive_mse"] / 2


def test_the_readme_runs_on_your_own_file(root, cli, frame):
    frame[:300].to_csv("my.csv", index=False)
    lines = [words for words in commands((root / "README.md").read_text()) if "my.csv" in words]
    assert [cli(*words).status for words in lines] == [0, 0]
    exec("\n".join(blocks(root / "README.md", "python")), names := {})
    np.testing.assert_allclose(names["forecast"].heat, pd.read_csv("forecast.csv").heat)
    assert names["mixed"].shape == (32, 21, 12, 64)


def test_the_readmes_other_commands_run_when_cut_short(root, cli, real_data):
    lines = [words for words in commands((root / "README.md").read_text()) if "my.csv" not in words]
    brief = ("--train_epochs", 1, "--epoch_fraction", 0.01, "--itr", 1)
    assert [cli(*words, *brief).status for words in lines] == [0, 0]


def test_adding_a_model_is_adding_one_file(root, process):
    for folder in ("layers", "models", "data_provider", "exp", "configs"):
        shutil.copytree(root / folder, folder)
    shutil.copy(root / "run.py", ".")
    (code,) = blocks(root / "docs/architecture.md", "python")
    Path("models/Drift.py").write_text(code)
    run = process("--model", "Drift", "--train_epochs", 1, command=(sys.executable, "run.py"))
    assert run.record["parameters"] == 96
    assert run.record["mse"] < run.record["naive_mse"]
