"""The flags that a model's file declares in a class `Options`.

The file is parsed and not imported, so that `--help` need not wait for torch.
"""

import ast
import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from exp.config.declaration import AUTO, LIMITS, Option, Spec
from models import model_files

KINDS = {"int": int, "float": float, "bool": bool, "str": str}


@cache
def declared_options() -> dict[str, dict[str, Option]]:
    """By model, and by name."""
    found = {}
    for model, file in model_files().items():
        # A file that does not parse is named when its model is run.
        with suppress(SyntaxError, ValueError):
            if b"class Options" in (text := file.read_bytes()):
                found[model] = {option.name: option for option in _options(model, ast.parse(text))}
    return found


def _options(model: str, module: ast.Module) -> Iterator[Option]:
    """Each is an annotated default, followed by its help as a string."""
    bodies = (n.body for n in module.body if isinstance(n, ast.ClassDef) and n.name == "Options")
    for pair in itertools.pairwise(next(bodies, [])):
        match pair:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value), ast.Expr(
                ast.Constant(str(help))
            ):
                default, parts = ast.literal_eval(value), list(ast.walk(annotation))
                names = [part.id for part in parts if isinstance(part, ast.Name)]
                values = [part.value for part in parts if isinstance(part, ast.Constant)]
                kind = next((KINDS[each] for each in names if each in KINDS), type(default))
                choices = values if "Literal" in names else []
                limit = next((LIMITS[each] for each in values if each in LIMITS), None)
                yield Option(
                    name, kind, default, Spec(model, help, choices, limit, auto=AUTO in values)
                )
