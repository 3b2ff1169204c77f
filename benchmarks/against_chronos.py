"""Time one forecast of each task here and by Chronos-2, in turns. It needs chronos-forecasting.

python -m benchmarks.against_chronos FOLDER [TASK ...]
"""

import warnings
from functools import partial
from statistics import geometric_mean

import pandas as pd
import torch
from chronos import Chronos2Pipeline

from benchmarks.measure import median_seconds, print_header, print_row
from benchmarks.tasks import read_tasks, task_parser
from exp.evaluation.metrics import QUANTILES
from exp.training.device import has_bfloat16


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--pretrained", default="amazon/chronos-2", help="A hub model or a folder.")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # notes on the data
    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    chronos = Chronos2Pipeline.from_pretrained(args.pretrained, device_map="cpu", dtype=dtype)

    print_header("task", f"Chronos-2 in {dtype}, s", "here, s", "ratio")
    ratios = []
    for task in read_tasks(args.folder, args.names):
        history = task.before(1)
        future = task.rows.drop(history.index)[["id", "time", *task.known]]
        # The time of a forecast does not depend on how long the model has trained.
        model = task.forecaster(time_limit=1, skip_test=True, refit=False).fit(history)
        theirs = partial(
            chronos.predict_df,
            _dated(history),
            _dated(future) if task.known else None,
            id_column="id",
            timestamp_column="time",
            prediction_length=task.horizon,
            quantile_levels=list(QUANTILES),
            context_length=task.chronos2_context,
            cross_learning=True,
        )
        ours = partial(model.predict, history, future=future, quantiles=QUANTILES)
        seconds = median_seconds([theirs, ours], rounds=1, warm_up=1)
        ratios.append(seconds[0] / seconds[1])
        print_row(task.name, f"{seconds[0]:.2f}", f"{seconds[1]:.3f}", f"{ratios[-1]:.0f}")
    print_row("geometric mean", "", "", f"{geometric_mean(ratios):.0f}")


def _dated(rows: pd.DataFrame) -> pd.DataFrame:
    """Chronos wants dates, though it does not read them."""
    is_count = pd.api.types.is_numeric_dtype(rows["time"])
    return rows.assign(time=pd.to_datetime(3600 * rows["time"], unit="s")) if is_count else rows


if __name__ == "__main__":
    main()
