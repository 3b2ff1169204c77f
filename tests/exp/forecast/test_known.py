"""Inputs that are known ahead, static inputs and holidays."""

import holidays
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CUTOFF = "2023-01-23"


@pytest.fixture
def parts(shops):
    """The history, and its next two weeks."""
    return shops[shops.day <= CUTOFF], shops[shops.day > CUTOFF].reset_index(drop=True)


def error(forecast, truth):
    return np.abs(forecast.sales / truth.sales - 1).mean()


@pytest.mark.parametrize("spelling", [{0: 0, 1: 1}, {0: "", 1: "flyer"}, {0: False, 1: True}])
def test_a_planned_promotion_is_forecast(forecaster, parts, spelling):
    history, truth = (part.assign(promo=part.promo.map(spelling)) for part in parts)
    future = truth.drop(columns="sales")
    forecast = forecaster(known="promo").fit(history).predict(history, future=future)
    assert error(forecast, truth) < 0.035
    assert error(forecaster().fit(history).predict(history, future=future), truth) > 0.07


def test_last_rows_with_an_empty_target_are_the_future(cli, parts):
    history, truth = parts
    pd.concat([history, truth.assign(sales=np.nan)]).to_csv("whole.csv", index=False)
    history.to_csv("history.csv", index=False)
    truth[::-1].to_csv("plan.csv", index=False, sep=";", date_format="%d.%m.%Y")
    flags = ("--model", "Ridge", "--target", "sales", "--known", "PROMO", "--pred_len", 14)
    assert cli("--data_path", "whole.csv", *flags, "--no_plots").record["data"]["missing"] == 0
    forecasts = []
    for inputs in (["whole.csv"], ["history.csv", "--future", "plan.csv"]):
        assert cli("predict", "--checkpoint", "checkpoints", "--input", *inputs).status == 0
        forecasts.append(pd.read_csv("forecast.csv", parse_dates=["day"]))
    assert_frame_equal(*forecasts)
    assert list(forecasts[0].day) == list(truth.day) and error(forecasts[0], truth) < 0.035


@pytest.mark.parametrize("model", ["Ridge", "GraphPatchTST"])
def test_nothing_after_the_cutoff_reaches_a_forecast_but_the_known_inputs(forecaster, shops, model):
    shops["visits"] = shops.sales * 3
    options = {"known": "promo", "holidays": "US", "model": model, "train_epochs": 1}
    is_later = shops.day > CUTOFF

    def forecasts(rows):
        table = forecaster(**options).backtest(rows, cutoffs=CUTOFF).forecasts
        return table.drop(columns="actual")

    rewritten = shops.copy()
    rewritten.loc[is_later, ["sales", "visits"]] *= -np.arange(is_later.sum())[:, None]
    assert_frame_equal(forecasts(rewritten), expected := forecasts(shops), check_exact=True)
    rewritten.loc[is_later, "promo"] = 1
    assert forecasts(rewritten).equals(expected) == (model not in ("Ridge", "GraphPatchTST"))

    fitted = forecaster(**options).fit(shops[~is_later])
    plain, other = (
        fitted.predict(rows.assign(sales=rows.sales.mask(is_later), promo=shops.promo))
        for rows in (shops, rewritten)
    )
    assert_frame_equal(plain, other, check_exact=True)
    assert_allclose(plain.sales, expected.forecast, rtol=1e-6)


def test_a_value_that_is_lacking_is_named(forecaster, parts):
    history, future = parts
    model = forecaster(known="promo").fit(history)
    with pytest.raises(ValueError, match=r"promo has no value for s2 at 2023-01-26. Give"):
        model.predict(history, future=future.drop(index=30))
    with pytest.raises(ValueError, match=r"for s0 at 2023-01-24, .* 5 other series"):
        model.predict(history)
    with pytest.raises(ValueError, match="no column promo"):
        model.predict(history, future=future.drop(columns="promo"))


def test_a_discontinued_series_without_a_plan_fails_no_other(forecaster, parts):
    history, future = parts
    history = history.query("shop != 's0' or day < '2022-08-01'")
    with pytest.warns(UserWarning, match="have ended and lack known inputs .*: s0"):
        forecast = forecaster(known="promo").fit(history).predict(history, future=future[14:])
    assert error(forecast, future[14:].reset_index(drop=True)) < 0.035


def test_a_future_without_ids_holds_for_every_series(forecaster, parts):
    history, future = parts
    model, plan = forecaster(known="promo").fit(history), future[:14][["day", "promo"]]
    expected = model.predict(history, future=future[["shop", "day"]].merge(plan))
    assert_frame_equal(model.predict(history, future=plan), expected)


def test_a_word_that_training_never_saw_is_named_and_counts_as_the_rarer_ones(forecaster, parts):
    history, truth = parts
    history = history.assign(promo=history.promo.map({0: "no", 1: "flyer"}))
    future = truth.assign(promo=truth.promo.map({0: "No", 1: "radio"}))
    with pytest.warns(UserWarning, match="training never saw promo 'radio'"):
        forecast = forecaster(known="promo").fit(history).predict(history, future=future)
    assert error(forecast, truth) < 0.07


def test_holidays_come_from_the_dates():
    days, off = pd.date_range("2020-01-01", "2024-06-30"), holidays.US(years=range(2020, 2025))
    noise = np.random.RandomState(0).randn(len(days))
    rows = pd.DataFrame({"day": days, "calls": 100 + noise - [60 * (day in off) for day in days]})
    forecast = Forecaster(model="Ridge", pred_len=7, holidays="us").fit(rows).predict(rows)
    assert_allclose(forecast.calls, 100 - 60 * (forecast.day == "2024-07-04"), atol=4)


def test_a_static_input_gives_a_new_series_its_groups_effect(forecaster, shops):
    shops["kind"] = np.where(shops.shop.isin(["s0", "s2", "s4"]), "outlet", "mall")
    shops["sales"] /= 1 + 0.4 * shops.promo * (shops.kind == "mall")
    model = forecaster(known="promo", static="kind").fit(shops)
    new = shops.query("shop == 's2'")[-120:].assign(shop="new")
    future = pd.DataFrame({"day": pd.date_range("2023-02-07", periods=14)})

    def lift(kind):
        on, off = (
            model.predict(new.assign(kind=kind), future=future.assign(promo=p)) for p in (1, 0)
        )
        return on.sales.mean() / off.sales.mean() - 1

    assert lift("outlet") > 0.25 > 0.1 > abs(lift("mall"))


def test_merged_rows_add_up_the_target_and_not_the_price(forecaster, parts):
    history, truth = parts
    twice = pd.concat([history, history]).assign(sales=lambda rows: rows.sales / 2)
    model = forecaster(known="promo", repeats="sum").fit(twice)
    assert error(model.predict(twice, future=truth), truth) < 0.035


def test_a_model_says_which_inputs_it_cannot_use(forecaster, shops):
    with pytest.warns(UserWarning, match=r"Naive does not use the known input\(s\) promo, holiday"):
        model = forecaster(model="Naive", known="promo", holidays="DE-BY").fit(shops)
    assert len(model.predict(shops.drop(columns="promo"), future="absent.csv")) == 84
    with pytest.warns(UserWarning, match=r"Ridge does not use the past input\(s\) promo"):
        forecaster().fit(shops)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": "prom"}, "Did you mean promo"),
        ({"known": "sales"}, "two roles"),
        ({"static": "promo"}, "changes within s0"),
        ({"holidays": "Germany"}, "a country's code"),
        ({"holidays": "DE-XX"}, "no region 'XX'"),
        ({"known": "promo", "task_name": "long_term_forecast"}, "Use --task_name forecast"),
        ({"holidays": "US", "time_column": "none"}, "needs dates"),
    ],
)
def test_a_role_that_cannot_be_is_refused(forecaster, shops, options, message):
    with pytest.raises(ValueError, match=message):
        forecaster(**options).fit(shops)


def test_a_series_whose_rows_go_on_empty_fails_no_other(forecaster, parts):
    history, future = parts
    history = history.assign(
        sales=history.sales.mask((history.shop == "s0") & (history.day > "2022-08"))
    )
    with pytest.warns(UserWarning, match=r"have ended and lack known inputs .*: s0"):
        forecast = forecaster(known="promo").fit(history).predict(history, future=future[14:])
    assert forecast.shop.nunique() == 5


def test_an_event_that_came_once_and_lately_is_learned(forecaster, parts):
    history, future = parts
    is_event = history.day == "2023-01-20"
    history = history.assign(promo=1 * is_event, sales=100 + 300 * is_event + history.promo)
    forecast = forecaster(known="promo").fit(history).predict(history, future=future)
    assert forecast.sales.groupby(future.promo).mean().diff()[1] > 200


def test_words_among_codes_are_categories(forecaster, parts):
    history, truth = (part.assign(promo=part.promo.map({0: "0", 1: "a"})) for part in parts)
    model = forecaster(known="promo").fit(history)
    assert error(model.predict(history, future=truth), truth) < 0.035


@pytest.mark.parametrize("stamp", ["W-MON", "W-SUN"])
def test_a_weeks_holiday_counts_whichever_end_stamps_it(stamp):
    days, off = pd.date_range("2014-01-06", "2019-12-29"), holidays.US(years=range(2014, 2020))
    calls = pd.Series([100 - 80 * (day in off) for day in days], days, name="calls")
    side = "left" if stamp == "W-MON" else "right"
    weeks = calls.resample(stamp, closed=side, label=side).sum()
    forecast = (
        Forecaster(model="Ridge", pred_len=8, holidays="US").fit(weeks[:-8]).predict(weeks[:-8])
    )
    assert_allclose(forecast.calls, weeks[-8:], atol=30)  # of the 80 that a holiday costs


def test_days_without_a_sale_do_not_turn_a_price_effect_round():
    random, days = np.random.default_rng(1), pd.date_range("2023-01-02", periods=714)
    is_on = (random.random(102) < 0.2).repeat(7)
    rows = pd.DataFrame({"day": days, "promo": np.where(is_on, "yes", "no"), "price": 5.0 - is_on})
    history = rows.assign(sold=random.poisson(3 + 3 * is_on))[:700].query("sold > 0")
    model = Forecaster(model="Ridge", pred_len=14, known=["promo", "price"], absent="zero")
    model.fit(history)
    plans = (rows[700:].assign(promo="no", price=price) for price in (4.0, 5.0))
    cheap, dear = (model.predict(history, future=plan).sold.mean() for plan in plans)
    assert cheap > dear


def test_a_gap_in_the_plan_of_a_series_without_a_sale_yesterday_is_an_error(forecaster, parts):
    history, plan = parts[0].query("shop != 's0' or day < @CUTOFF"), parts[1]
    model = forecaster(known="promo", absent="zero").fit(history)
    with pytest.raises(ValueError, match="promo has no value for s0"):
        model.predict(history, future=plan.drop(plan.query("shop == 's0'").index[3]))
    with pytest.raises(ValueError, match=r"no id .* it has 0, 1, and the history s0, s1"):
        model.predict(history, future=plan.assign(shop=plan.shop.str[1:]))


def test_a_plan_that_lacks_one_id_column_is_told_so(forecaster, parts):
    history, plan = (part.assign(item="tea") for part in parts)
    model = forecaster(known="promo", id_column=["shop", "item"]).fit(history)
    with pytest.raises(ValueError, match="the id column shop is missing"):
        model.predict(history, future=plan.drop(columns="shop"))


def test_one_step_ahead_of_series_that_end_apart(forecaster, parts):
    history = parts[0].query("shop != 's0' or day < '2022-08-01'")
    future = history.groupby("shop").tail(1).assign(day=lambda f: f.day + pd.Timedelta("1D"))
    model = forecaster(known="promo", pred_len=1).fit(history)
    assert list(model.predict(history, future=future).day) == list(future.day)
