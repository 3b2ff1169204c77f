"""Work that takes many runs: grids, backtests, tuning, and their reports."""
