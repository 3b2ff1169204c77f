"""Find a data file on disk, or download it if it is a benchmark's."""

import hashlib
import os
import re
from pathlib import Path

from data_provider.errors import InputError
from data_provider.log import log
from data_provider.registry import BENCHMARKS, REPOSITORY, REVISION, Benchmark
from data_provider.scratch import scratch_folder


def checksum(path: Path) -> str:
    if path.is_dir():
        parts = [
            (file.relative_to(path).as_posix(), checksum(file)) for file in parquet_files(path)
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def parquet_files(folder: Path) -> list[Path]:
    """Those that make one table, with part 2 before part 10. Writers hide theirs with . or _."""
    names = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    names = [name for name in names if name.suffix.lower() in (".parquet", ".pq")]
    names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), str(name)))
    return [folder / name for name in names if not any(part[0] in "._" for part in name.parts)]


def named_path(root_path: str | None, data_path: str | None = None) -> Path:
    """Where `--root_path` and `--data_path` point, whether or not anything is there."""
    return Path(root_path or ".").expanduser() / Path(data_path or "").expanduser()


def locate(benchmark: Benchmark | None, root_path: str | None, data_path: str | None) -> Path:
    """The file that `--data`, `--root_path` and `--data_path` name, downloaded if need be."""
    if benchmark and data_path in (None, benchmark.file_name):
        return fetch(benchmark, root_path)
    path = named_path(root_path, data_path)
    if path.exists():
        return path
    # TSlib's scripts name benchmarks by path. The folder has to match too, or a mistyped path to
    # somebody's own weather.csv would be answered with the benchmark.
    for known in BENCHMARKS.values():
        if path.match(known.path) or (benchmark and data_path == known.file_name):
            return fetch(known, str(path.parent) if root_path or not benchmark else None)
    raise InputError(
        f"{path} does not exist. Check --root_path (the folder) and --data_path (the file)."
    )


def fetch(benchmark: Benchmark, root_path: str | None = None) -> Path:
    """The benchmark's file: in `root_path`, else below `GRAPHMIXER_DATA`, else below `dataset/`.

    A file in a folder that the user names may be their own edition. Any other must be intact.
    """
    if root_path:
        places = [named_path(root_path, p) for p in (benchmark.file_name, benchmark.path)]
    else:
        places = [Path(os.environ.get("GRAPHMIXER_DATA") or "dataset", benchmark.path).expanduser()]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        return _download(benchmark, places[0])
    if checksum(path) != benchmark.sha256:
        if not root_path:
            raise InputError(
                f"{path} is damaged or edited: its checksum is not that of {benchmark.name}. "
                f"Delete it to download it again, or accept it with --root_path {path.parent}."
            )
        log.warning(
            f"Note: {path} is not the published {benchmark.name}, so errors may not compare."
        )
    return path


def _download(benchmark: Benchmark, path: Path) -> Path:
    from huggingface_hub import hf_hub_download

    if os.path.lexists(path):  # such as a link to a disk that is not mounted
        raise InputError(f"{path} is in the way. Move or delete it to download {benchmark.name}.")
    log.info(f"Downloading {benchmark.name} from {REPOSITORY} to {path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent, ".download-") as staging:
        try:
            fetched = hf_hub_download(
                REPOSITORY,
                benchmark.path,
                repo_type="dataset",
                revision=REVISION,
                local_dir=staging,
            )
        except Exception as error:  # the client passes on its HTTP library's errors as they are
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(
                f"could not download {benchmark.name} ({reason}). Check the connection, set "
                f"HF_ENDPOINT to a mirror, or put the file at {path} yourself."
            ) from error
        if checksum(Path(fetched)) != benchmark.sha256:
            raise InputError(
                f"the download of {benchmark.name} is damaged: its checksum is wrong, so it was "
                f"discarded. Try again, or put the file at {path} yourself."
            )
        return Path(fetched).replace(path)
