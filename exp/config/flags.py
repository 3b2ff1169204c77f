"""Options from the command line."""

import argparse
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from data_provider.errors import InputError, did_you_mean
from exp import __version__
from exp.config.declaration import Option
from exp.config.options import OPTIONS, OWN_OPTIONS
from exp.config.presets import usual_value

COMMANDS = {
    "predict": "forecast past the end of a file, with a trained model",
    "backtest": "score models on rolling forecasts of your own file",
    "export": "write a trained model as ONNX",
    "compare": "train a grid of models, data sets, horizons and seeds, and report on it",
    "report": "tables and plots of finished runs",
    "tune": "search for options on validation error",
    "download": "fetch benchmarks",
    "plugin": "put GraphPatchTST into a TSlib checkout",
}
DESCRIPTION = """\
Train and test a forecaster: on your own file, or under Time-Series-Library's (TSlib's) protocol.
With no flags, run a demo on generated data.

  %(prog)s --data ETTh1 --pred_len 96
  %(prog)s --data_path my.csv --pred_len 24
  %(prog)s predict --checkpoint checkpoints/<setting> --input my.csv --level 90

Commands, each with its own --help:
""" + "".join(f"  {name:<10}{purpose}\n" for name, purpose in COMMANDS.items())
EPILOG = """\
Flags override --config, which overrides a benchmark's preset, which overrides the
defaults above. TSlib's other flags are accepted too."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1e30 is a value, and no flag

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See --help.")


def parse_flags(arguments: Sequence[str], also: Iterable[str] = ()) -> dict[str, Any]:
    """The options that `arguments` give, and no others. `also` names a command's own flags."""
    parsed, unknown = _parser().parse_known_args(arguments)
    if unknown:
        word = unknown[0].partition("=")[0]
        known = [f"--{name}" for name in (*OPTIONS, *also)] if word.startswith("-") else COMMANDS
        kind = "flag" if word.startswith("-") else "argument"
        raise InputError(f"unknown {kind} {word}.{did_you_mean(word, known)} See --help.")
    return {name: OPTIONS[name].parse(text) for name, text in vars(parsed).items()}


def entry_flags(text: str) -> dict[str, Any]:
    """Of a model's name with its flags.

    Quotes group words, as in a shell. A backslash is kept: Windows has them in its paths.
    """
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"{str(error).lower()}.") from None
    if words[1:] and not words[1].startswith("-"):
        raise InputError("quotes hold one model with its flags. Write each model on its own.")
    return parse_flags(["--model", *words])


def add_option(group: argparse._ActionsContainer, option: Option, **overrides: Any) -> None:
    for flag, settings in _arguments(option).items():
        group.add_argument(
            flag, dest=option.name, default=argparse.SUPPRESS, **settings | overrides
        )


def _parser() -> Parser:
    parser = Parser(
        usage="%(prog)s [flags] | COMMAND ...",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"graphmixer {__version__}")
    titles = dict.fromkeys(option.spec.group for option in OWN_OPTIONS.values())
    groups = {title: parser.add_argument_group(title) for title in titles}
    for option in OPTIONS.values():
        add_option(groups.get(option.spec.group, parser), option)
    return parser


def _arguments(option: Option) -> dict[str, dict[str, Any]]:
    """argparse's arguments for an option. They all yield text, which the option parses."""
    flag, spec = f"--{option.name}", option.spec
    if option.name not in OWN_OPTIONS:  # a switch of TSlib's flips its default
        if option.kind is bool:
            return {flag: _switch(not option.default, argparse.SUPPRESS)}
        nargs = "+" if isinstance(option.default, list) else None
        return {flag: {"nargs": nargs, "help": argparse.SUPPRESS}}
    default = "" if (usual := usual_value(option)) == "None" else f" Default: {usual}."
    if option.kind is bool:
        off = "The opposite." if usual != "False" else argparse.SUPPRESS
        on = {"nargs": "?", "const": "True", "metavar": "BOOL", "help": spec.help + default}
        return {flag: on, f"--no_{option.name}": _switch(False, off)}
    choices = f" One of: {', '.join(map(str, spec.choices))}." if spec.choices else ""
    text = (spec.help + choices + default).replace("%", "%%")
    settings = {"metavar": option.kind.__name__.upper(), "help": text}
    return {flag: settings | ({"nargs": "+", "action": "extend"} if spec.many else {})}


def _switch(value: bool, help: str) -> dict[str, Any]:
    return {"action": "store_const", "const": str(value), "help": help}
