import re
import shlex
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
    assert len(configs) == 16 and (configs[-1].label, configs[-1].others["mixer"]) == (
        "No mixer",
        "none",
    )


def test_the_benchmarks_grid_files_are_accepted(root):
    files = list(root.glob("benchmarks/grids/*.yaml"))
    assert files and all(Grid.of(file, {}, {}).points() for file in files)


def test_the_layers_examples_run(root):
    exec("\n".join(blocks(root / "docs/layer.md", "python")), names := {})
    assert names["mixed"].shape == (32, 21, 12, 64)


def commands(text):
    lines = re.findall(r"^python run\.py (.*)", text.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture
def follow(root, cli, brief):
    """Run a page's blocks in order, check its text blocks, and give its Python names."""

    def run(name):
        path, names, printed = root / "docs" / name, {}, ""
        for language, code in re.findall(r"```(\w+)\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
            if language == "python":
                with warnings.catch_warnings(action="ignore"):
                    exec(code, names)
            for words in commands(code):
                outcome = cli(*words)
                assert outcome.status == 0, outcome.err
                printed += outcome.out
        printed += Path("forecast.csv").read_text()
        assert all(line in printed for text in blocks(path, "text") for line in text.splitlines())
        return names

    return run


@pytest.mark.slow
def test_the_tutorial_runs_and_prints_what_it_shows(follow):
    names = follow("tutorial.md")
    assert Path("forecast.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_allclose(names["forecast"].demand, pd.read_csv("forecast.csv").demand)
    assert names["model"].metrics_["mse"] < names["model"].metrics_["naive_mse"] / 2


@pytest.mark.slow
def test_the_demand_page_runs_and_its_inputs_help(follow):
    names = follow("demand.md")
    for file in ("forecast.csv", "same.csv"):
        np.testing.assert_allclose(names["forecast"].sales, pd.read_csv(file).sales, rtol=1e-5)
    assert names["cheaper"].sales.sum() > names["forecast"].sales.sum()
    loss = pd.read_csv("results/backtest/report.csv", index_col="model").sql
    assert loss["informed"] < 0.7 * loss["Ridge"]


@pytest.mark.slow
def test_the_panel_and_backtest_pages_run(follow):
    names, forecast = follow("panels.md"), pd.read_csv("forecast.csv")
    assert forecast.groupby("shop").size().tolist() == [7] * 20
    assert forecast[forecast.shop == "s1"].day.min() == "2024-10-17"
    assert set(pd.read_csv("wide.csv")) == {"day", *forecast.shop}
    assert set(names["forecast"].shop) == {"s20"} and names["table"].num_rows == 7

    loss = follow("backtest.md")["result"].scores.sql
    written = pd.read_csv("results/backtest/report.csv", index_col="model").sql
    np.testing.assert_allclose(loss, written[loss.index], rtol=1e-5)


def readme_commands(root, word):
    return [words for words in commands((root / "README.md").read_text()) if word in words]


@pytest.mark.slow
def test_the_readme_runs_on_your_own_file(root, cli, frame, brief):
    frame[:200].to_csv("my.csv", index=False)
    assert [cli(*words).status for words in readme_commands(root, "my.csv")] == [0, 0, 0]
    exec("\n".join(blocks(root / "README.md", "python")), names := {})
    np.testing.assert_allclose(names["forecast"].heat, pd.read_csv("forecast.csv").heat)
    assert names["mixed"].shape == (32, 21, 12, 64)


@pytest.mark.slow
def test_the_readme_runs_on_a_panel_with_known_inputs(root, cli):
    rows = pd.MultiIndex.from_product([["a", "b"], pd.date_range("2024", periods=100)])
    values = np.random.default_rng(0).random((len(rows), 3))
    table = pd.DataFrame(values, rows.set_names(["shop", "day"]), ["sales", "promo", "price"])
    table.to_csv("sales.csv")
    assert [cli(*words).status for words in readme_commands(root, "sales.csv")] == [0]


@pytest.mark.slow
def test_the_readmes_other_commands_run_when_cut_short(root, cli, real_data):
    lines = readme_commands(root, "ETTh1")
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
