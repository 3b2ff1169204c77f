import ast
import sys

import pytest


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        ("layers/*.py", {"layers", "torch"}),
        (
            "models/**/*.py",
            {
                "layers",
                "models",
                "torch",
                "numpy",
                "statsforecast",
                "threadpoolctl",
                "lightgbm",
                "chronos",
                "transformers",
            },
        ),
        (
            "data_provider/**/*.py",
            {
                "data_provider",
                "torch",
                "numpy",
                "pandas",
                "huggingface_hub",
                "bs4",
                "pyarrow",
                "holidays",
                "tqdm",
            },
        ),
    ],
)
def test_imports_go_one_way(root, files, allowed):
    names = {name for file in root.glob(files) for name in imported(file)}
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == allowed


ORDER = [
    *("__init__", "failure", "config", "parallel", "training", "forecast", "evaluation", "storage"),
    *(
        "exp_basic",
        "exp_long_term_forecasting",
        "exp_forecast",
        "members",
        "exp_auto",
        "runner",
        "studies",
        "cli",
    ),
]


def test_each_part_of_exp_imports_only_from_those_before_it(root):
    files = [file.relative_to(root) for file in root.glob("exp/**/*.py")]
    assert {file.with_suffix("").parts[1] for file in files} == set(ORDER)
    for file in files:
        allowed = {"__version__", *ORDER[: ORDER.index(file.with_suffix("").parts[1]) + 1]}
        names = [name.split(".") for name in imported(root / file)]
        assert {name[1] for name in names if name[0] == "exp"} <= allowed, file


def test_only_the_command_line_prints(root):
    folders = ("exp", "data_provider", "models", "layers", "graphmixer")
    printing = {
        file.relative_to(root).parent.as_posix()
        for folder in folders
        for file in root.glob(f"{folder}/**/*.py")
        if " print(" in file.read_text("utf-8") and file.name != "log.py"
    }
    assert printing == {"exp/cli"}


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
