import re
import shlex
import shutil
import sys
from pathlib import Path

from exp.config.flags import parse_flags
from exp.config.resolve import gather, resolve
from exp.grid.axes import Grid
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
    assert len(configs) == 16 and (configs[-1].label, configs[-1].mixer) == ("No mixer", "none")


def test_the_benchmarks_grid_files_are_accepted(root):
    files = list(root.glob("benchmarks/grids/*.yaml"))
    assert files and all(Grid.of(file, {}, {}).points() for file in files)


def test_the_layers_examples_run(root):
    for path in (root / "README.md", root / "docs/layer.md"):
        exec("\n".join(blocks(path, "python")), names := {})
        assert names["mixed"].shape == (32, 21, 12, 64)


def test_adding_a_model_is_adding_one_file(root, process):
    for folder in ("layers", "models", "data_provider", "exp", "configs"):
        shutil.copytree(root / folder, folder)
    shutil.copy(root / "run.py", ".")
    (code,) = blocks(root / "docs/architecture.md", "python")
    Path("models/Drift.py").write_text(code)
    run = process("--model", "Drift", "--train_epochs", 1, command=(sys.executable, "run.py"))
    assert run.record["parameters"] == 96
    assert run.record["mse"] < run.record["naive_mse"]
