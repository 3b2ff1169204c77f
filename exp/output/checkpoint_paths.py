"""Where a run's checkpoint and bookmarks lie."""

from pathlib import Path

from data_provider.errors import InputError, listing
from exp.config.options import Config
from exp.output.setting import without_hash

CHECKPOINT = "checkpoint.pth"
BOOKMARKS = ("resume.pth", "resume-refit.pth")  # beside it, until the command has ended


def checkpoint_folder(config: Config, setting: str) -> Path:
    return Path(config.checkpoints, setting).expanduser()


def bookmark_paths(config: Config, setting: str) -> list[Path]:
    return [checkpoint_folder(config, setting) / name for name in BOOKMARKS]


def find_checkpoint(path: Path) -> Path:
    """From its file, its folder, or a folder of runs whose names differ only in their hash.

    Training again on a file that has grown makes such runs, and the newest is meant.
    """
    if (path := path.expanduser()).is_file():
        return path
    if not path.is_dir():
        raise InputError(f"there is no checkpoint {path}. Training prints the path at its end.")
    found = [*path.glob(CHECKPOINT), *path.glob(f"[!.]*/{CHECKPOINT}")]
    found.sort(key=lambda file: -file.stat().st_mtime)
    if len({without_hash(str(file.parent)) for file in found}) == 1:
        return found[0]
    if found:
        newest = listing([str(file if file.parent == path else file.parent) for file in found], 5)
        raise InputError(f"{path} holds several runs. Name one, newest first: {newest}.")
    if any(path.glob(BOOKMARKS[0])) or any(path.glob(f"*/{BOOKMARKS[0]}")):
        raise InputError(f"the training in {path} has not ended. Its command goes on with it.")
    raise InputError(f"there is no {CHECKPOINT} in {path}. Training prints the path at its end.")
