"""Absent and repeated rows, and transactions."""

import numpy as np
import pandas as pd
import pytest

from data_provider.errors import InputError
from tests.data_provider.reader.files import ahead, read, same, text

DAYS = pd.date_range("2022-01-03", periods=420)


def sales(rate, price=1):
    units = np.random.RandomState(0).poisson(rate, len(DAYS))
    units[[0, -1]] = 1
    return pd.DataFrame({"date": DAYS, "sold": price * units})


@pytest.mark.parametrize(("rate", "price"), [(0.05, 1), (0.4, 1), (0.4, 79.5), (4, 1), (4, 2.5)])
def test_days_without_a_row_that_could_be_days_without_a_sale_are_asked_about(rate, price):
    rows = sales(rate, price)
    content = text(rows[rows.sold > 0].assign(price=price))
    with pytest.raises(InputError, match=r"--absent zero .* --absent missing"):
        read(content)
    same(read(content, absent="zero").select(["sold"]), rows[["sold"]])
    same(read(content, absent="missing").select(["sold"]), rows[["sold"]].replace(0, np.nan))


def test_a_markets_holidays_are_missing_without_a_question():
    noise = np.random.RandomState(0).randn(2, 500)
    rows = pd.DataFrame({"date": pd.bdate_range("2021-01-04", periods=500)})
    rows = rows.assign(close=100 + noise[0].cumsum(), volume=(1e6 * np.exp(noise[1])).round())
    table = read(text(rows.drop(index=range(9, 490, 26))))
    assert len(table) == 500 and np.isnan(table.values).sum() == 2 * 19


def test_zeros_fill_every_series_and_one_that_a_later_file_lacks():
    rows = pd.concat([sales(0.5).assign(item="a"), sales(0.1).assign(item="b")])
    rows.loc[(rows.item == "b") & (rows.date > DAYS[-40]), "sold"] = 0
    table = read(text(sold := rows[rows.sold > 0]), absent="zero", id_column=["item"])
    same(table, wide := rows.pivot(index="date", columns="item", values="sold"))
    later = read(text(sold[sold.date > DAYS[-30]]), trained=table)
    same(later, wide[-len(later) :])


def test_a_column_that_a_later_file_lacks_is_not_filled_with_zeros():
    rows = pd.concat([sales(3).assign(item=item, paid=2.5, lost=0.5) for item in "ab"])
    trained = read(text(rows), absent="zero")
    with pytest.raises(InputError, match="no channel a_lost, b_lost"):
        read(text(rows.drop(columns="lost")), trained=trained)


def test_a_benchmarks_file_is_resampled_if_that_is_asked_for(real_data):
    content = (real_data / "ETT-small/ETTh1.csv").read_bytes()
    trained = read(content, resample="1D", repeats="mean")
    assert len(trained) == len(read(content, trained=trained)) == 725


def test_rows_of_one_day_that_could_be_separate_sales_are_asked_about():
    rows = pd.DataFrame({"date": DAYS, "amount": 100 + np.arange(420) % 11})
    saturdays = rows[rows.date.dt.day_of_week == 5].assign(amount=50)
    content = text(pd.concat([rows, saturdays]).sort_values("date", kind="stable"))
    with pytest.raises(InputError, match=r"60 row.*--repeats sum"):
        read(content)
    merged = {"sum": rows.amount + 50, "mean": (rows.amount + 50) / 2, "last": 50}
    for how, value in merged.items():
        same(read(content, repeats=how), np.c_[rows.amount.mask(DAYS.day_of_week == 5, value)])


def test_the_same_amount_twice_a_day_is_not_taken_for_a_copy():
    rows = pd.DataFrame({"date": DAYS.repeat(1 + np.arange(420) % 3), "tickets": 1})
    with pytest.raises(InputError, match="--repeats sum"):
        read(text(rows))


def test_last_goes_by_time_in_a_file_whose_newest_row_comes_first(frame):
    table = read(text(frame[::-1]), resample="1D", repeats="last")
    same(table, frame.drop(columns="when")[23::24])


@pytest.fixture
def tills():
    random = np.random.RandomState(0)
    seconds = np.sort(random.randint(0, 400 * 86_400, 1500))
    when = pd.Timestamp("2023-01-02") + pd.to_timedelta(seconds, "s")
    return pd.DataFrame({"time": when, "amount": random.gamma(2, 20, 1500).round(2)})


def test_transactions_are_refused_with_the_flags_that_make_a_series_of_them(tills):
    with pytest.raises(InputError, match="--resample 1D --repeats sum --absent zero"):
        read(text(tills))
    with pytest.raises(InputError, match=r"--repeats sum.*--absent zero"):
        read(text(tills), resample="1D")


@pytest.mark.parametrize(
    ("period", "theirs"),
    [("1D", "D"), ("6h", "6h"), ("1W", "W-MON"), ("W-SAT", "W-SUN"), ("1M", "MS"), ("QS", "QS")],
)
def test_resampled_transactions_are_the_sums_of_their_periods(tills, period, theirs):
    table = read(text(tills), resample=period, repeats="sum", absent="zero")
    expected = tills.resample(theirs, on="time", closed="left", label="left").sum()
    same(table, expected)
    assert list(table.time.index()) == list(expected.index)


def test_transactions_of_several_shops_that_close_on_sundays(tills):
    tills = tills[tills.time.dt.day_of_week < 6].assign(shop=lambda t: t.index % 2 + 7)
    flags = {"resample": "1D", "repeats": "sum", "absent": "zero"}
    with pytest.raises(InputError, match="--id_column 'shop'"):
        read(text(tills), **flags)
    table = read(text(tills), id_column=["shop"], **flags)
    assert table.columns == ("7", "8") and 6 not in table.time.index().day_of_week
    np.testing.assert_allclose(table.values.sum(0), tills.groupby("shop").amount.sum())


def test_a_period_that_the_file_covers_in_part_is_missing(frame):
    table = read(text(frame[5:-3]), resample="1D", repeats="sum")
    np.testing.assert_allclose(table.values[1:], frame.resample("D", on="when").sum()[1:-1])
    assert np.isnan(table.values[0]).all()
    assert ahead(table, 1) == [pd.Timestamp("2023-03-25")]
    with pytest.raises(InputError, match="shorter than its time step, 1h"):
        read(text(frame), resample="15min")


def test_a_sum_needs_every_step_of_its_period_and_a_mean_its_ends(frame):
    frame.loc[590:, "flow"] = frame.loc[30, "heat"] = np.nan
    content, flags = text(frame.drop(index=60)), {"resample": "1D"}
    with pytest.raises(InputError, match="--absent"):
        read(content, repeats="sum", **flags)
    lacking = {
        ("sum", "missing"): [[1, 1], [2, 0], [2, 1], [2, 2], [24, 0]],
        ("sum", "zero"): [[1, 1], [24, 0]],
        ("mean", None): [[24, 0]],
    }
    for (how, absent), expected in lacking.items():
        table = read(content, repeats=how, absent=absent, **flags)
        assert np.argwhere(np.isnan(table.values)).tolist() == expected


def test_hours_that_are_named_for_their_end_belong_to_the_day_before_midnight():
    starts = pd.date_range("2021-03-01", "2021-11-15", freq="h", tz="America/Chicago")[:-1]
    ends = starts.strftime("%m/%d/%Y ") + (starts.hour + 1).map("{:02}:00".format)
    rows = pd.DataFrame({"Hour Ending": ends.where(~ends.duplicated(), ends + " DST"), "load": 2.5})
    assert list(read(text(rows), timezone="America/Chicago").time.index()) == list(
        starts + pd.Timedelta("1h")
    )
    days = read(text(rows), timezone="America/Chicago", resample="1D", repeats="sum")
    same(days, rows[["load"]].groupby(starts.date).sum())


def test_a_receipts_number_is_not_added_up(tills):
    rows = tills.assign(Transaction=tills.index // 2, customer_id=tills.index * 7919 % 1201)
    assert read(text(rows), resample="1D", repeats="sum", absent="zero").columns == ("amount",)


def test_a_later_file_without_dates_is_not_resampled(frame):
    trained = read(text(frame), resample="1D", repeats="mean", timezone="UTC")
    assert read(text(frame.assign(when=frame.index / 2)), trained=trained).time.calendar is None


def test_a_mistyped_year_does_not_move_the_forecast():
    rows = pd.DataFrame({"date": DAYS, "heat": 20 + np.sin(np.arange(420))})
    rows.loc[200, "date"] += pd.DateOffset(years=10)
    with pytest.raises(InputError, match=r"to 2032-07-22.*wrong date"):
        read(text(rows))
    with pytest.raises(InputError, match=r"to 2032-07-22.*wrong date"):
        read(text(rows), trained=read(text(rows[:200])))


def test_weekly_rows_are_no_daily_sales_with_zeros_between():
    rows = sales(0.4)
    trained = read(text(rows[rows.sold > 0]), absent="zero")
    with pytest.raises(InputError, match=r"time step 1D, and that of my\.csv is 7D"):
        read(text(rows[::7].assign(sold=3)), trained=trained)


def test_a_later_file_gets_trainings_rules_and_no_question(frame):
    trained = read(text(frame))
    thin = frame[-60:].drop(index=range(541, 599, 3))
    same(read(text(thin), trained=trained), thin.reindex(range(540, 600)).drop(columns="when"))
    with pytest.raises(InputError, match="unlike in training"):
        read(text(pd.concat([frame, frame.assign(heat=0)])), trained=trained)
