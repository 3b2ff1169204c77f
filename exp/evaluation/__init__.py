"""Errors of forecasts: under TSlib's protocol, and in a backtest."""
