"""Where a run's checkpoint and resume files lie."""

from pathlib import Path

from data_provider.errors import InputError

CHECKPOINT = "checkpoint.pth"
RESUME_FILES = ("resume.pth", "resume-refit.pth")  # beside it, until the command has ended


def checkpoint_folder(checkpoints: str, setting: str) -> Path:
    return Path(checkpoints, setting).expanduser()


def resume_paths(folder: Path) -> list[Path]:
    return [folder / name for name in RESUME_FILES]


def checkpoints_in(path: Path) -> list[Path]:
    """From a checkpoint's file, its folder, or a folder of runs. There is at least one."""
    if (path := path.expanduser()).is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"there is no checkpoint {path}. Training prints the path at its end.")
    if found := [*path.glob(CHECKPOINT), *sorted(path.glob(f"[!.]*/{CHECKPOINT}"))]:
        return found
    if any(path.glob(RESUME_FILES[0])) or any(path.glob(f"*/{RESUME_FILES[0]}")):
        raise InputError(f"the training in {path} has not ended. Its command goes on with it.")
    raise InputError(f"there is no {CHECKPOINT} in {path}. Training prints the path at its end.")
