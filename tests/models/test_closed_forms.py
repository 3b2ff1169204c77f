import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from layers.Normalization import window_statistics
from layers.Reversion import Reversion
from models.closed_form import window_ridge
from models.closed_form.candidates import shortlist
from models.closed_form.correlations import delays, lagged_correlation, partial_correlation
from models.closed_form.cycle import phase_means
from models.closed_form.least_squares import ridge_forecast, solve_ridge
from models.closed_form.levels import fit_reversion
from models.closed_form.neighbours import neighbours_help


def autoregression(rows, channels, persistence):
    series = torch.randn(rows, channels, dtype=torch.float64)
    for t in range(1, rows):
        series[t] += persistence * series[t - 1]
    return series


@given(rows=st.integers(3, 90), channels=st.integers(1, 40), max_lag=st.integers(1, 30))
def test_lagged_correlation_is_the_largest_of_the_changes(rows, channels, max_lag):
    series = torch.randn(rows, channels, dtype=torch.float64)
    x = series.diff(dim=0) - series.diff(dim=0).mean(0)
    x = x / x.norm(dim=0)
    by_lag = [x[lag:].T @ x[:-lag] for lag in range(1, max_lag + 1)]
    expected = torch.stack(by_lag).abs().amax(0).fill_diagonal_(0)
    assert_close(lagged_correlation(series, max_lag).strength, expected)


def test_a_leader_is_found_with_its_lag_and_gain():
    series = torch.randn(2000, 40).cumsum(0)
    series[:, 35] = -3 * series[:, 2].roll(17)
    source, lag, gain = (part[35].item() for part in lagged_correlation(series[20:], 24).leaders())
    assert (source, lag, gain) == (2, 17, pytest.approx(-3, rel=0.02))


def test_partial_correlation_is_that_of_the_regressions():
    series, L, H = autoregression(200, 3, 0.8), 16, 8
    windows = series.unfold(0, L + H, 1)
    past = torch.stack([windows[..., L - n : L].mean(-1) for n in (1, 2, 8, 16)], -1)
    future = torch.stack([windows[..., L : L + n].mean(-1) for n in (2, 8)], -1)
    past, future = past - past.mean(0), future - future.mean(0)

    def missed(x, y):
        return y - x @ torch.linalg.lstsq(x, y).solution

    own = missed(past[:, 0], future[:, 0])
    explained = 1 - missed(past[:, 2], own).square().sum(0) / own.square().sum(0)
    assert_close(partial_correlation(series, L, H)[0, 2], explained.mean().sqrt())


def test_a_constant_channel_foretells_nothing():
    series = torch.cat([torch.randn(50, 1), torch.ones(50, 1)], dim=1)
    assert lagged_correlation(series, 5).strength[:, 1].tolist() == [0, 0]
    assert partial_correlation(series, 5, 3)[:, 1].tolist() == [0, 0]


@pytest.mark.parametrize("use_norm", [False, True])
def test_the_ridge_states_its_validation_error_and_has_the_least_train_error(use_norm):
    rows, L, H = autoregression(300, 3, 0.7) + 2, 10, 4
    weight, penalty, val_mse = solve_ridge(rows[:200], rows[200:], L, H, use_norm=use_norm)
    weight = weight.double().requires_grad_()

    def error(part):
        x, y = part.unfold(0, L + H, 1).split([L, H], -1)
        return (ridge_forecast(x, weight, use_norm=use_norm) - y).square().mean()

    assert error(rows[200 - L :]).item() == pytest.approx(val_mse, rel=1e-5)
    (H * error(rows[:200]) + penalty * weight.square().sum()).backward()
    assert weight.grad.abs().max() < 1e-5


def test_a_trend_leaves_the_phase_means_alone():
    clock, pattern = torch.arange(5, 1205), torch.tensor([[1.0], [-2.0], [1.0]])
    assert_close(
        phase_means(pattern[clock % 3] + 0.1 * clock[:, None], clock, 3), pattern, atol=0.01, rtol=0
    )


def test_levels_are_pulled_back_only_where_they_return():
    noise, walk = torch.randn(6000, 2), autoregression(6000, 2, 1).float()
    rows, reversion = (
        torch.cat([noise, (walk - walk.mean(0)) / walk.std(0) / 9], 1),
        Reversion(4, 5),
    )
    fit_reversion(reversion, rows[:5000], rows[5000:], 4, slice(None))
    assert_close(reversion.share[:2], torch.full((2, 5), 0.5), atol=0.06, rtol=0)
    assert reversion.share[2:].max() < 0.01
    assert_close(reversion(torch.ones(1, 4, 5), torch.ones(1, 4, 1))[0], 1 - reversion.share)

    rows[5000:, 0] += 3  # for good
    fit_reversion(reversion, rows[:5000], rows[5000:], 4, slice(None))
    assert not reversion.share.any()


def plain_ridge(rows, observed, L, H, use_norm, penalty):
    """One regression for each step, on the windows whose target at that step is there."""
    x, y = rows.unfold(0, L + H, 1).flatten(0, 1).split([L, H], dim=1)
    mean, std = window_statistics(x) if use_norm else (0, torch.ones(len(x), 1))
    x, y = torch.cat([x - mean, std], dim=1), y - mean
    ridge = len(x) * penalty * torch.eye(L + 1)
    steps = zip(y.T, observed[L:].unfold(0, H, 1).flatten(0, 1).T, strict=True)
    return torch.stack([torch.linalg.solve(x[m].T @ x[m] + ridge, x[m].T @ t[m]) for t, m in steps])


@pytest.mark.parametrize("use_norm", [False, True])
def test_missing_targets_have_no_say_in_the_ridge(use_norm):
    rows, observed = autoregression(600, 3, 0.8).float(), torch.rand(600, 3) > 0.2
    rows[~observed] = 3
    found = solve_ridge(rows[:500], rows[500:], 8, 4, use_norm=use_norm, observed=observed)
    expected = plain_ridge(rows[:500], observed[:500], 8, 4, use_norm, found.penalty.float())
    assert_close(found.weight, expected, atol=1e-3, rtol=0)
    naive = solve_ridge(rows[:500], rows[500:], 8, 4, use_norm=use_norm)
    assert not torch.allclose(naive.weight, expected, atol=0.05)


def test_a_refitted_ridge_is_that_of_all_rows_at_the_penalty_that_validation_chose():
    rows = torch.cat([autoregression(300, 3, 0.8), autoregression(300, 3, -0.5)]).float()
    found = solve_ridge(rows[:300], rows[300:], 8, 1, use_norm=True, refit=True)
    assert found.penalty == solve_ridge(rows[:300], rows[300:], 8, 1, use_norm=True).penalty
    penalty = found.penalty.float() * 292 / 592  # the same in all, over more windows
    assert_close(
        found.weight, plain_ridge(rows, rows == rows, 8, 1, True, penalty), atol=1e-4, rtol=0
    )


def test_the_ridge_from_windows_is_that_of_each_steps_own_targets(monkeypatch):
    monkeypatch.setattr(window_ridge, "PENALTIES", [1, 0.3, 0.1])
    monkeypatch.setattr(window_ridge, "_blend_of_rules", lambda *_: torch.zeros(4, 9))
    rows, observed = autoregression(600, 3, 0.8).float(), torch.rand(600, 3) > 0.2
    x = rows.unfold(0, 12, 1)[..., :8]
    pairs = window_ridge.Pairs.of(
        x, rows.masked_fill(~observed, torch.nan).unfold(0, 12, 1)[..., 8:]
    )
    weight, penalty = window_ridge.solve_windows(pairs, pairs, 0, use_norm=True, refit=False)
    assert penalty == 0.1
    assert_close(weight, plain_ridge(rows, observed, 8, 4, True, penalty), atol=1e-4, rtol=0)


def test_among_a_thousand_channels_each_leader_is_on_its_followers_short_list():
    leaders, lags = torch.randn(1300, 500).cumsum(0), torch.randint(1, 97, (500,))
    followers = leaders.gather(0, torch.arange(100, 1300)[:, None] - lags)
    rows = torch.cat([leaders[100:], 0.5 * torch.randn(1200, 500) - followers], dim=1)
    candidates = shortlist(rows, 8)
    assert (candidates != torch.arange(1000)[:, None]).all()
    source, lag, _ = lagged_correlation(rows, 96, candidates).leaders()
    assert source[500:].tolist() == [*range(500)] and lag[500:].tolist() == lags.tolist()
    few = rows[:, :20]
    assert_close(
        partial_correlation(few, 24, 12, candidates := shortlist(few, 6)),
        partial_correlation(few, 24, 12).gather(1, candidates),
    )


@pytest.mark.parametrize(("use_norm", "n_candidate"), [(False, None), (True, None), (True, 10)])
def test_one_follower_among_many_keeps_the_neighbours_if_it_is_a_target(use_norm, n_candidate):
    rows = autoregression(3000, 60, 0.9).float()

    def helps(targets):
        return neighbours_help(rows, 2400, 48, 12, targets, n_candidate, use_norm=use_norm)

    assert not helps(slice(None))
    rows[:, 7] = 0.3 * torch.randn(3000) - 2 * rows[:, 40].roll(19)
    assert helps(slice(None)) and not helps(slice(8, None))


def test_a_source_that_acts_by_its_magnitude_keeps_the_neighbours_and_has_its_lag():
    rows = autoregression(3000, 4, 0.9).float()
    rows[:, 3] = rows[:, 1].roll(10).abs() + 0.2 * torch.randn(3000)
    assert neighbours_help(rows, 2400, 48, 6, slice(-1, None), None, use_norm=True)
    assert delays(rows, torch.tensor([[1]]), 48).item() == 10
