"""A trained model in use: forecasts past a file's end, their intervals, the Python API and ONNX."""
