"""Torch building blocks. They import only torch and each other.

Axis letters: B batch, C channels, N patches, D width, K neighbours, L lookback, H horizon,
T time steps, S series, Q quantiles.
"""
