"""Put GraphPatchTST and its layers into a TSlib checkout."""

from pathlib import Path

from exp.config.checkout import checkout_models
from exp.config.sources import ROOT, digest, sources
from exp.storage.destination import Destination

MODEL = "GraphPatchTST"


def install(folder: Path) -> dict[Path, bool]:
    """Write all the files or none. Says of each whether it changed."""
    checkout_models(folder)
    wanted = {
        folder / name: _signed(text)
        for name, text in sorted(sources(ROOT, f"models.{MODEL}").items())
    }
    outputs = [
        Destination(
            place,
            [p.name for p in wanted if p.parent == place],
            "name another checkout",
            is_listed=False,
            proof=_is_signed,
        )
        for place in dict.fromkeys(path.parent for path in wanted)
    ]
    for output in outputs:
        output.check()
    changed = {path: _content(path) != text for path, text in wanted.items()}
    for output in outputs:
        with output.staged() as scratch:
            for path in (output.folder / name for name in output.names):
                if changed[path]:
                    (scratch / path.name).write_text(wanted[path], encoding="utf-8")
    return changed


def _signed(text: str) -> str:
    return (
        f"# From `graphmixer plugin`, which updates it unless you edit it: {digest(text)}\n{text}"
    )


def _is_signed(path: Path) -> bool:
    text = _content(path) or ""
    return text == _signed(text.partition("\n")[2])


def _content(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
