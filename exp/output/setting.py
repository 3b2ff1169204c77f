"""A run's name, which is the name of its folders."""

import hashlib
import json
import re
from pathlib import PurePath

from data_provider.registry import BENCHMARKS
from exp.config.options import OPTIONS, Config


def setting_name(config: Config, *checksums: str) -> str:
    """A readable name, then a hash of all that decides the result.

    Options at their default stay out of the hash, so that a new option renames no run.
    """
    deciding = {
        name: value
        for name, value in config.to_dict().items()
        if OPTIONS[name].spec.hashed and value != OPTIONS[name].default
    }
    digest = hashlib.sha256(json.dumps([deciding, checksums], sort_keys=True).encode()).hexdigest()
    parts = (
        config.model_id,
        config.model,
        _data_name(config),
        f"ft{config.features}_sl{config.seq_len}_pl{config.pred_len}",
        config.des,
        f"seed{config.seed}",
        digest[:10],
    )
    return "_".join(re.sub(r"[^\w-]+", "-", part, flags=re.ASCII)[:40] for part in parts if part)


def _data_name(config: Config) -> str:
    benchmark, file = BENCHMARKS.get(config.data), PurePath(config.data_path or "")
    return file.stem if file.name not in ("", benchmark and benchmark.file_name) else config.data
