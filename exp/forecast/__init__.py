"""A fitted model and its forecasts: `fit` gives a `Predictor`, which gives a `Forecast`."""
