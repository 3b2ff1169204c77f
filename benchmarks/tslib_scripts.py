"""Which lines of TSlib's long-term forecasting scripts are accepted here, and which models train.

python -m benchmarks.tslib_scripts --tslib CHECKOUT [--train FILE.csv]
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from data_provider.errors import InputError
from exp.config.checkout import checkout_models
from exp.config.flags import parse_flags
from exp.config.resolve import gather, resolve
from exp.config.sources import ROOT

# Stands in for the interpreter, so that a script prints its command lines and runs none.
ECHO = 'python() { printf "%q " "$@" >&3; echo >&3; }; exec 3>&1 1>&2\n'
BRIEFLY = (
    "--task_name long_term_forecast --data ETTh1 --enc_in 7 --dec_in 7 --c_out 7 --seq_len 96 "
    "--pred_len 48 --d_model 32 --d_ff 32 --batch_size 32 --train_epochs 1 --epoch_fraction 0.02 "
    "--no_use_gpu --no_plots --no_save_pred"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tslib", type=Path, required=True, help="A TSlib checkout.")
    parser.add_argument("--train", type=Path, help="ETTh1.csv, to train each model briefly on.")
    arguments = parser.parse_args()
    checkout = arguments.tslib.resolve()

    verdicts: Counter[str] = Counter()
    first_lines: dict[str, list[str]] = {}
    for script in sorted(checkout.glob("scripts/long_term_forecast/**/*.sh")):
        for flags in command_lines(script):
            try:
                config = resolve(gather(parse_flags([*flags, "--model_dir", str(checkout)])))
                first_lines.setdefault(config.model, flags)
                verdicts["accepted"] += 1
            except InputError as error:
                verdicts[str(error)] += 1
    for verdict, lines in verdicts.most_common():
        print(f"{lines:4} lines: {verdict}")
    for model in checkout_models(checkout) if arguments.train else ():
        flags = [*first_lines.get(model, ()), "--model", model, "--model_dir", str(checkout)]
        print(f"{model}: {train(flags, arguments.train.resolve())}", flush=True)


def command_lines(script: Path) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["bash", "-c", ECHO + script.read_text(encoding="utf-8")]
        printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    lines = [shlex.split(line) for line in printed.splitlines()]
    return [words[words.index("run.py") + 1 :] for words in lines if "run.py" in words]


def train(flags: list[str], file: Path) -> str:
    data = ["--root_path", str(file.parent), "--data_path", file.name]
    command = [sys.executable, str(ROOT / "run.py"), *flags, *BRIEFLY.split(), *data]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stderr.splitlines()[-1] if done.returncode else "trains"


if __name__ == "__main__":
    main()
