"""Names for models and data, such that two different things never share one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from exp.config.options import OPTIONS
from exp.studies.report.runs import Run, Setup


def tell_apart(runs: Sequence[Run]) -> list[Run]:
    """Where a label covers two experiments on one task, add the options in which they differ."""
    variants = [run.variant for run in runs]
    labels = [run.label for run in runs]
    while True:
        groups = defaultdict(list)
        for i, (run, label) in enumerate(zip(runs, labels, strict=True)):
            groups[label, run.setup, run.horizon].append(i)
        telling: dict[str, set[str]] = defaultdict(set)
        for (label, *_), group in groups.items():
            names = differences([variants[i] for i in group])
            # What was left to the data in all of them mostly follows from the other options.
            chosen = set.intersection(*({*runs[i].record.get("chosen", ())} for i in group))
            telling[label] |= names - chosen or names
        if not any(telling.values()):
            return [replace(run, label=label) for run, label in zip(runs, labels, strict=True)]
        labels = [
            " ".join(
                [label, *(f"{name}={_value(variant, name)}" for name in sorted(telling[label]))]
            )
            for label, variant in zip(labels, variants, strict=True)
        ]


def titles(runs: Sequence[Run]) -> dict[Setup, str]:
    """A title for each setup. It has the file's checksum and the split where that is needed."""
    plain = {run.setup: _title(run.setup, run.data_name) for run in runs}
    shared = Counter(plain.values())
    return {
        setup: title + _fingerprint(setup) * (shared[title] > 1) for setup, title in plain.items()
    }


def differences(variants: Sequence[dict[str, Any]]) -> set[str]:
    names = {name for v in variants for name, _ in _items(v) ^ _items(variants[0])}
    return names - {"code"} or names  # other code is worth naming where nothing else differs


def _items(variant: dict[str, Any]) -> set[tuple[str, str]]:
    return {(name, str(value)) for name, value in variant.items()}


def _value(variant: dict[str, Any], name: str) -> object:
    return variant.get(name, OPTIONS[name].default if name in OPTIONS else None)


def _title(setup: Setup, name: str) -> str:
    parts = [name, f"lookback {setup.lookback}"]
    if setup.features != "M":
        parts.append(f"{setup.features} to {setup.columns[-1]}")
    if setup.sample:
        parts.append(f"a sample of up to {setup.sample:,} test windows")
    return ", ".join(parts + ["in the file's units"] * setup.inverse)


def _fingerprint(setup: Setup) -> str:
    split = "/".join(map(str, setup.borders))
    channels = f"{len(setup.columns)} channels up to {setup.columns[-1]}"
    missing = f", {setup.missing:,} missing" * bool(setup.missing)
    return f" (file {setup.checksum[:8]}, split {split}, {channels}{missing})"
