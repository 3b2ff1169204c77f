"""The wheel's build hook: an installed package must not own top-level names such as `models`.

The checkout imports as TSlib does, `from layers.GraphMixer import ...`. In the wheel the code
folders and the presets go under `graphmixer/`, and those imports get the prefix.
"""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "graphmixer"
FOLDERS = ("layers", "models", "data_provider", "exp", "configs")
OWN_IMPORT = re.compile(rf"^([ \t]*from )(?=(?:{'|'.join(FOLDERS)})\b)", re.MULTILINE)


class NestPackages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.staging = Path(tempfile.mkdtemp())
        if version == "editable":  # runs from the checkout itself
            return
        for folder in (PACKAGE, *FOLDERS):
            for source in Path(self.root, folder).rglob("*"):
                if source.suffix in (".py", ".yaml", ".html"):
                    name = source.relative_to(self.root)
                    target = name if folder == PACKAGE else PACKAGE / name
                    build_data["force_include"][str(self._stage(source, name))] = target.as_posix()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.staging)

    def _stage(self, source: Path, name: Path) -> Path:
        staged = self.staging / name
        staged.parent.mkdir(parents=True, exist_ok=True)
        text = OWN_IMPORT.sub(rf"\1{PACKAGE}.", source.read_text(encoding="utf-8"))
        staged.write_text(text, encoding="utf-8")
        return staged
