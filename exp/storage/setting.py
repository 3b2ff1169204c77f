"""A run's name, which is the name of its folders."""

import hashlib
import json
import re
import unicodedata
from pathlib import PurePath

from data_provider.registry import BENCHMARKS
from exp.config.options import Config, deciding
from exp.config.sources import ModelSource, model_version

HASH_LENGTH = 10


def setting_name(config: Config, *checksums: str) -> str:
    """A readable name, then a hash of all that decides the result.

    Options at their default stay out of the hash, so that a new option renames no run.
    """
    # A checkout's model is told from ours, and from another checkout's, by its code.
    checksums += (model_version(config.only(ModelSource)),) if config.model_dir else ()
    content = json.dumps([deciding(config.to_dict()), checksums], sort_keys=True)
    digest = hashlib.sha256(content.encode()).hexdigest()
    parts = (
        config.model_id,
        config.model,
        _data_name(config),
        f"ft{config.features}_sl{config.seq_len}_pl{config.pred_len}",
        config.des,
        f"seed{config.seed}",
        digest[:HASH_LENGTH],
    )
    return "_".join(_for_a_folder(part) for part in parts if part)


def is_setting(name: str) -> bool:
    return bool(re.search(f"_[0-9a-f]{{{HASH_LENGTH}}}$", name))


def _for_a_folder(text: str) -> str:
    """Letters of any script stay. It is cut by bytes, since a file system counts those."""
    letters = (
        letter if letter in "_-" or unicodedata.category(letter)[0] in "LMN" else " "
        for letter in unicodedata.normalize("NFC", text)
    )
    return re.sub(" +", "-", "".join(letters)).encode()[:40].decode(errors="ignore")


def _data_name(config: Config) -> str:
    benchmark, file = BENCHMARKS.get(config.data), PurePath(config.data_path or "")
    return file.stem if file.name not in ("", benchmark and benchmark.file_name) else config.data
