"""Print docs/options.md: `python -m scripts.options_page > docs/options.md`."""

import itertools
import textwrap
from collections.abc import Iterable

from exp.config.declaration import Option
from exp.config.options import OWN_OPTIONS
from exp.config.presets import usual_value
from exp.config.tslib_flags import AUGMENTATION_FLAGS, MODEL_FLAGS, RUNNER_FLAGS

INTRODUCTION = """\
<!-- Generated: python -m scripts.options_page > docs/options.md -->
# Options

`python run.py` and `graphmixer` take the same options. The first of these that sets one wins:

1. a flag;
2. the YAML file that `--config` names, with lines such as `pred_len: 192`;
3. the model's preset for `--data`, `configs/<model>/<data>.yaml`;
4. the model's general preset, `configs/<model>/general.yaml`;
5. the plain default, which is TSlib's wherever TSlib has a fixed one.

The tables show the defaults that apply to your own file. `auto`
[leaves a value to the data](model.md#presets). The baselines have no presets;
`--preset published` puts [their settings](baselines.md) in that place.
Choices match in any letter case. A switch is `--x` or `--x True`, and its opposite is `--no_x` or
`--x False`; in YAML it is `x: true` or `x: false`. Relative paths, in YAML too, start from the
working directory."""


def page() -> str:
    sections = [INTRODUCTION]
    for title, options in itertools.groupby(OWN_OPTIONS.values(), lambda o: o.spec.group):
        head = [f"## {title}", "", "| flag | default | meaning |", "|---|---|---|"]
        sections.append("\n".join([*head, *map(_row, options)]))
    sections += [
        "## TSlib's other flags",
        _paragraph("Passed to the model in `configs`, with TSlib's defaults", MODEL_FLAGS),
        _paragraph("Accepted, and named as unused", RUNNER_FLAGS),
        _paragraph("Refused when switched on, since there is no augmentation", AUGMENTATION_FLAGS),
    ]
    return "\n\n".join(sections) + "\n"


def _row(option: Option) -> str:
    default = "unset" if (usual := usual_value(option)) == "None" else usual
    choices = ", ".join(f"`{choice}`" for choice in option.spec.choices)
    meaning = option.spec.help + f" One of {choices}." * (len(option.spec.choices) > 2)
    return f"| `--{option.name}` | {default} | {meaning} |"


def _paragraph(lead: str, flags: Iterable[str]) -> str:
    names = ", ".join(f"`--{name}`" for name in flags)
    return textwrap.fill(f"{lead}: {names}.", 100, break_on_hyphens=False)


if __name__ == "__main__":
    print(page(), end="")
