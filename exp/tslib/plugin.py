"""Put GraphPatchTST and its layers into a TSlib checkout."""

from pathlib import Path

from data_provider.errors import InputError, listing
from exp.output.atomic import check_writable, staged
from exp.sources import ROOT, digest, sources
from exp.tslib.checkout import checkout_models

MODEL = "GraphPatchTST"


def install(folder: Path) -> dict[Path, bool]:
    """Write all the files or none. Says of each whether it changed."""
    checkout_models(folder)
    wanted = {
        folder / name: _signed(text)
        for name, text in sorted(sources(ROOT, f"models.{MODEL}").items())
    }
    if foreign := [str(path) for path in wanted if not _may_write(path)]:
        raise InputError(
            f"plugin would overwrite {listing(foreign)}, which it did not write or which changed "
            "since. Move that away and try again. Nothing was written."
        )
    changed = {path: _content(path) != text for path, text in wanted.items()}
    for path in wanted:
        check_writable(path.parent)
    for path, text in wanted.items():
        if changed[path]:
            with staged(path.parent) as scratch:
                (scratch / path.name).write_text(text, encoding="utf-8")
    return changed


def _signed(text: str) -> str:
    return (
        f"# From `graphmixer plugin`, which updates it unless you edit it: {digest(text)}\n{text}"
    )


def _may_write(path: Path) -> bool:
    if path.is_symlink() or path.is_dir():
        return False
    text = _content(path)
    return text is None or text == _signed(text.partition("\n")[2])


def _content(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
