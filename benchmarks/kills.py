"""Kill a run at random moments, run the same command again, and compare with an unbroken run.

python -m benchmarks.kills [--kills 20]
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.generated import write_table
from benchmarks.measure import RUN, print_header, print_row, run


def outcome(folder: Path) -> list[object]:
    """The names of all files, the test's figures, its forecasts, and the checkpoint's weights."""
    (results,), (model,) = folder.glob("results/*"), folder.glob("checkpoints/*/checkpoint.pth")
    record = json.loads((results / "metrics.json").read_text())
    return [
        sorted(path.relative_to(folder) for path in folder.rglob("*")),
        [record[key] for key in ("mse", "mae", "coverage", "curves")],
        (results / "pred.npy").read_bytes(),
        [tensor.numpy().tobytes() for tensor in torch.load(model)["state_dict"].values()],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, moments, failures = parser.parse_args().kills, random.Random(0), 0
    with tempfile.TemporaryDirectory() as name:
        file = write_table(Path(name), 2_000, 7)
        flags = "--pred_len 24 --train_epochs 6 --init random --refit"
        command = [*RUN, "--data_path", str(file), *flags.split()]
        (unbroken := Path(name, "unbroken")).mkdir()
        seconds = run(command, unbroken).seconds
        print_header(f"killed after, of {seconds:.1f} s", "its last line", "same result")
        for number in range(kills):
            (folder := Path(name, str(number))).mkdir()
            moment = (number + moments.random()) / kills * seconds  # so that every stage is hit
            with subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, text=True
            ) as process:
                time.sleep(moment)
                process.kill()
                last = process.communicate()[0].strip().rpartition("\n")[2].partition(":")[0]
            run(command, folder)
            failures += not (is_same := outcome(folder) == outcome(unbroken))
            print_row(f"{moment:.2f}", last.strip()[:24], "yes" if is_same else "NO")
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
