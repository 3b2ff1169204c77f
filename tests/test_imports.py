import ast
import sys

import pytest


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        ("layers/*.py", {"layers", "torch"}),
        ("models/*.py", {"layers", "torch"}),
        (
            "data_provider/**/*.py",
            {"data_provider", "torch", "numpy", "pandas", "huggingface_hub", "bs4", "pyarrow"},
        ),
    ],
)
def test_imports_go_one_way(root, files, allowed):
    nodes = [node for file in root.glob(files) for node in ast.walk(ast.parse(file.read_bytes()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == allowed
