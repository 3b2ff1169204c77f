"""Where a run's checkpoint and bookmarks lie."""

from pathlib import Path

from data_provider.errors import InputError
from exp.config.options import Config

CHECKPOINT = "checkpoint.pth"
BOOKMARKS = ("resume.pth", "resume-refit.pth")  # beside it, until the command has ended


def checkpoint_folder(config: Config, setting: str) -> Path:
    return Path(config.checkpoints, setting).expanduser()


def bookmark_paths(config: Config, setting: str) -> list[Path]:
    return [checkpoint_folder(config, setting) / name for name in BOOKMARKS]


def checkpoints_in(path: Path) -> list[Path]:
    """From a checkpoint's file, its folder, or a folder of runs. There is at least one."""
    if (path := path.expanduser()).is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"there is no checkpoint {path}. Training prints the path at its end.")
    if found := [*path.glob(CHECKPOINT), *sorted(path.glob(f"[!.]*/{CHECKPOINT}"))]:
        return found
    if any(path.glob(BOOKMARKS[0])) or any(path.glob(f"*/{BOOKMARKS[0]}")):
        raise InputError(f"the training in {path} has not ended. Its command goes on with it.")
    raise InputError(f"there is no {CHECKPOINT} in {path}. Training prints the path at its end.")
