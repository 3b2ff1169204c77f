"""From a file to a clean panel, to scaled splits, to batches of windows."""
