"""The source files that a module stands on, and the code version that they give a run."""

import ast
import hashlib
import importlib.util
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from data_provider.errors import InputError
from exp.config.options import Config, models_in

ROOT = Path(__file__).parents[2]  # a checkout, or the installed package
INSTALLED_PREFIX = re.compile(r"^([ \t]*from )graphmixer\.", re.MULTILINE)
# What turns options and a file into errors. The code of reports and grids changes no result.
RUNNER = ("exp.exp_auto", "data_provider.reader.read")


@dataclass(frozen=True)
class ModelSource:
    model: str
    model_dir: str | None  # a TSlib checkout
    members: tuple[str, ...] | None = None  # of Auto, each starting with its name


def code_version(source: ModelSource) -> str:
    """A digest of the runner and of this one model, so that work on one model spares the others."""
    return digest(sources(ROOT, *RUNNER) | {"model": model_version(source)})


def check_code(config: Config, expected: str) -> None:
    """In a process that works for another."""
    if code_version(config.only(ModelSource)) != expected:
        raise InputError(
            "the code is not what the command began with. Run it again; on a cluster, give every "
            "worker the same graphmixer, and the same --model_dir."
        )


def model_version(source: ModelSource) -> str:
    modules = (f"models.{name}" for name in models_in(source.model, source.members))
    return digest(sources(Path(source.model_dir or ROOT), *modules))


def digest(content: Mapping[str, str] | str) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def sources(root: Path, *modules: str) -> dict[str, str]:
    """By path, the text of `modules` and of all below `root` that they import, as checked out."""
    found: dict[str, str] = {}
    waiting, seen = set(modules), set()
    while waiting:
        seen.add(module := waiting.pop())
        stem = module.replace(".", "/")
        for name in (f"{stem}.py", f"{stem}/__init__.py"):
            if (root / name).is_file():
                try:
                    text = importlib.util.decode_source((root / name).read_bytes())
                    found[name] = INSTALLED_PREFIX.sub(r"\1", text)
                    waiting |= {*_imports(found[name], tuple(name.split("/")[:-1]))} - seen
                except (SyntaxError, ValueError) as error:
                    raise InputError(f"{root / name} is not valid Python: {error}.") from None
    return found


@cache
def _imports(text: str, package: tuple[str, ...]) -> list[str]:
    modules = []
    for node in _statements(ast.parse(text)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = package[: len(package) - node.level + 1] if node.level else ()
            if module := ".".join([*parts, *filter(None, [node.module])]):
                modules += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return modules


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Most of a tree is expressions, and no import stands in one."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)
