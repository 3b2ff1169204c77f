"""A run's name, which is the name of its folders."""

import hashlib
import json
import re
from pathlib import PurePath

from data_provider.registry import BENCHMARKS
from exp.config.options import Config, deciding
from exp.sources import model_version

HASH_LENGTH = 10


def setting_name(config: Config, *checksums: str) -> str:
    """A readable name, then a hash of all that decides the result.

    Options at their default stay out of the hash, so that a new option renames no run.
    """
    # A checkout's model is told from ours, and from another checkout's, by its code.
    checksums += (model_version(config),) if config.model_dir else ()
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
    return "_".join(re.sub(r"[^\w-]+", "-", part, flags=re.ASCII)[:40] for part in parts if part)


def without_hash(setting: str) -> str:
    return re.sub(f"_[0-9a-f]{{{HASH_LENGTH}}}$", "", setting)


def _data_name(config: Config) -> str:
    benchmark, file = BENCHMARKS.get(config.data), PurePath(config.data_path or "")
    return file.stem if file.name not in ("", benchmark and benchmark.file_name) else config.data
