"""Import a checkout's model, unchanged, though its packages have the same names as ours.

The checkout becomes a package with a name of its own. Its modules get an `__import__` that sends
`layers`, `utils` and the like there, also for an import that runs long after the model is built.
"""

import builtins
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from torch import nn

from data_provider.errors import InputError
from exp.config.sources import ModelSource, digest, model_version


def checkout_model(source: ModelSource) -> type[nn.Module]:
    package = f"_checkout_{digest(f'{source.model_dir} {model_version(source)}')}"
    if package not in sys.modules:
        _Checkout(package, Path(str(source.model_dir))).install()
    module = importlib.import_module(f"{package}.models.{source.model}")
    for name in ("Model", source.model):  # as TSlib looks for it
        if hasattr(module, name):
            return getattr(module, name)
    raise InputError(f"{module.__file__} has no class Model. Add one, or choose another --model.")


class _Checkout:
    def __init__(self, package: str, folder: Path) -> None:
        self.package, self.folder = package, folder
        self.names = {file.stem for file in folder.glob("*.py")}
        self.names |= {file.parent.name for file in folder.glob("*/*.py")}

    def install(self) -> None:
        spec = ModuleSpec(self.package, loader=None)
        spec.submodule_search_locations = [str(self.folder)]
        sys.modules[self.package] = module_from_spec(spec)
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.package}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(spec.loader, vars(builtins) | {"__import__": self._import})
        return spec

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self.names:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


class _Loader(SourceFileLoader):
    def __init__(self, plain: SourceFileLoader, own_builtins: dict[str, Any]) -> None:
        super().__init__(plain.name, plain.path)
        self.builtins = own_builtins

    def get_code(self, fullname: str) -> CodeType:
        """Compiled anew, so that nothing is written into the checkout."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.builtins
        super().exec_module(module)
