"""What a folder has to hold to be a TSlib checkout."""

from pathlib import Path

from data_provider.errors import InputError


def checkout_models(folder: Path) -> list[str]:
    if not (folder / "models").is_dir():
        raise InputError(
            f"{folder} has no folder models/. Name the top folder of a TSlib checkout, where its "
            "run.py is."
        )
    names = (file.stem for file in folder.glob("models/*.py"))
    return sorted(name for name in names if not name.startswith("_") and "." not in name)
