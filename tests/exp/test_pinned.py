import numpy as np
import pytest

EARLIER = "--neighbors 8 --leads 1 --lags 0"  # the preset of 0.4.0


@pytest.mark.parametrize(
    ("flags", "digest", "val_mse", "mse"),
    [
        (f"--mixer bilinear {EARLIER}", "b5964e7d82", 0.131344, 0.137562),
        (f"--init fitted --use_norm 1 {EARLIER}", "b5f6db3f7a", 0.0631831, 0.0741206),
        ("--model Ridge --features MS --target heat", "75b2050838", 0.0834745, 0.0810507),
        ("--model DLinear --inverse", "7bc16ebe7c", 0.993405, 6621.58),
        ("--model iTransformer", "f5bd97d20b", 0.874342, 0.895671),
    ],
)
def test_a_run_of_tslibs_task_keeps_its_name_and_its_numbers(
    train, frame, csv, flags, digest, val_mse, mse
):
    """Published figures and stored runs depend on them. The margin is for other CPUs."""
    frame.loc[100:130, "heat"] = np.nan
    frame.to_csv(csv, index=False, lineterminator="\n")
    record = train(*flags.split(), "--no_use_gpu").record
    assert record["setting"].endswith(digest)
    assert (record["val_mse"], record["mse"]) == pytest.approx((val_mse, mse), rel=2e-4)
