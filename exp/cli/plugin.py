"""Put GraphPatchTST and its layers into a TSlib checkout, for its own run.py to train."""

from collections.abc import Sequence
from pathlib import Path

from exp.cli import command_parser
from exp.storage.plugin import MODEL, install

# TSlib has no presets, and its defaults are those of a far larger model.
FLAGS = (
    "--d_model 32 --d_ff 64 --n_heads 1 --e_layers 1 --patch_len 24 "
    "--learning_rate 1e-3 --batch_size 64 --train_epochs 3"
)


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("plugin CHECKOUT", __doc__)
    parser.add_argument("checkout", type=Path, metavar="CHECKOUT", help="TSlib's top folder.")
    for path, changed in install(parser.parse_args(arguments).checkout.expanduser()).items():
        print(f"{'wrote    ' if changed else 'unchanged'} {path}")
    print(f"\nIn a TSlib command line, use:\n  --model {MODEL} {FLAGS}")
