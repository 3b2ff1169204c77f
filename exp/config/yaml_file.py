"""Options from YAML."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from data_provider.errors import InputError, did_you_mean
from exp.config.declaration import Option
from exp.config.options import OPTIONS


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = Counter(str(key.value) for key, _ in node.value)
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise InputError(f"{repeated[0]} is set twice. Remove one.")
        return super().construct_mapping(node, deep)


@contextmanager
def open_yaml(path: Path) -> Iterator[dict[str, Any]]:
    """A file's mapping. A refusal within the block gets the file's name."""
    try:
        # Everything stays text until its option's type is known: YAML's own guesses would make a
        # string of 1e-4, and a boolean of a column named NO.
        content = yaml.load(path.expanduser().read_bytes(), Loader=_Loader) or {}
        if not isinstance(content, dict):
            raise InputError("expected one option per line, such as 'pred_len: 96'.")
        yield content
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def option_named(name: str) -> Option:
    if name not in OPTIONS:
        raise InputError(f"unknown option {name}.{did_you_mean(name, OPTIONS)}")
    return OPTIONS[name]


def parse_options(texts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: option_named(name).parse(text) for name, text in texts.items()}


def read_yaml(path: Path) -> dict[str, Any]:
    with open_yaml(path) as content:
        return parse_options(content)
