"""A pretrained model's weights: which they are exactly, and where they lie."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from data_provider.download import checksum
from data_provider.errors import InputError
from data_provider.log import log
from exp.config.options import Config
from exp.config.resolve import member_configs, takes_blends_weights

FILES = ["config.json", "*.safetensors", "*.safetensors.index.json"]  # none of them holds code
DIGEST = "sha256:"  # A pinned revision is a hub model's commit and "@", then this and the digest.


def pinned(config: Config) -> Config:
    """With the revision that its weights have now. A hub model is downloaded if need be."""
    for label, member in member_configs(config).items() if config.is_blend else ():
        own = pinned(member)
        if takes_blends_weights(label):
            config = replace(config, pretrained=own.pretrained, revision=own.revision)
    if not (config.model == "Chronos" and config.library and config.pretrained):
        return config
    folder = weights_folder(config)
    if Path(config.pretrained).expanduser().is_dir():
        return replace(config, pretrained=str(folder), revision=DIGEST + _digest(folder))
    return replace(config, revision=f"{folder.name}@{DIGEST}{_digest(folder)}")


def weights_folder(config: Config) -> Path:
    name, (revision, _, digest) = config.pretrained or "", (config.revision or "").partition(DIGEST)
    if (folder := Path(name).expanduser().absolute()).is_dir():
        if not ((folder / FILES[0]).is_file() and any(folder.glob(FILES[1]))):
            raise InputError(
                f"{folder} lacks {FILES[0]} or a .safetensors file. Give --pretrained the folder "
                "of a Chronos model."
            )
        if digest and digest != _digest(folder):
            raise InputError(
                f"{folder} has other weights than this model was tested with. Name a copy of "
                "those with --pretrained, or fit the model again."
            )
        return folder
    if (digest and not revision) or name.count("/") != 1 or name[0] in "./~":
        raise InputError(
            f"there is no folder {name}. Give --pretrained the folder of a Chronos model, or a "
            "name on the Hugging Face hub, such as amazon/chronos-2."
        )
    return _from_the_hub(name, revision.removesuffix("@") or None)


def _from_the_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, model_info, snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "model.safetensors", revision=revision)
        if isinstance(cached, str) and Path(cached).with_name(FILES[0]).is_file():
            return Path(cached).parent
        files = model_info(name, revision=revision, files_metadata=True, timeout=20).siblings or ()
        size = sum(file.size or 0 for file in files if any(map(Path(file.rfilename).match, FILES)))
        amount = f" ({size / 1e6:,.0f} MB)" * bool(size)
        log.warning(f"Downloading {name}{amount} from Hugging Face to {constants.HF_HUB_CACHE}")
        return Path(snapshot_download(name, revision=revision, allow_patterns=FILES))
    except Exception as error:  # the errors of its HTTP client differ by release
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")
        raise InputError(
            f"{name} is not on this machine, and could not be downloaded ({reason}). Check its "
            "name and the connection, or give --pretrained a folder with a copy."
        ) from None


def _digest(folder: Path) -> str:
    files = sorted(file for pattern in FILES for file in folder.glob(pattern))
    sums = "".join(_checksum(file, file.stat().st_mtime_ns) for file in files)
    return hashlib.sha256(sums.encode()).hexdigest()[:16]


@cache
def _checksum(file: Path, changed: int) -> str:
    return checksum(file)
